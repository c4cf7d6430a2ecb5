package telegram_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/internal/adaptertest"
	"github.com/openclawd/openclawd/plugins/telegram"
	platform "github.com/openclawd/openclawd/plugins/telegram/sim"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/sim"
)

var action = adaptertest.Action

func start(t *testing.T, settings ...string) *adaptertest.Rig {
	t.Parallel()
	return adaptertest.Start(t, platform.New(), "polling", settings...)
}

func TestBasics(t *testing.T) { adaptertest.Basics(t, platform.New) }

func TestMentionsAndCommandsAddressTheBot(t *testing.T) {
	r := start(t)
	r.Connect()
	for _, test := range []struct {
		written, text string
		addressed     bool
	}{
		{"😀 hey @SIM_bot how are you", "😀 hey how are you", true},
		{"/stop@sim_bot now", "/stop now", true},
		{"/stop", "/stop", false},
		{"ask @sim_bot_two", "ask @sim_bot_two", false},
		{"mail me@sim_bot", "mail me@sim_bot", false},
		{"@sim_bot", "", true},
	} {
		r.Write(sim.Post{Where: sim.Where{Group: 1}, Text: "/stop@other_bot"}) // yields nothing
		post := r.Hear(sim.Post{Where: sim.Where{Group: 1}, Text: test.written}).GetPost()
		adaptertest.Equal(t, test.written, []any{post.Text, post.Addressed}, []any{test.text, test.addressed})
	}
}

func TestAQuoteOfTheBotAddressesItAndCanBeAnswered(t *testing.T) {
	r := start(t)
	r.Connect()
	group := r.Open(sim.Where{Group: 1})
	id := r.Must(action(abi.Action_KIND_SEND, group, ""), "one two three")
	event := r.Hear(sim.Post{Where: sim.Where{Group: 1}, Text: "why?", ReplyTo: id, Quote: "two"})
	post := event.GetPost()
	adaptertest.Equal(t, "the post", []any{adaptertest.PlaceOf(event), post.Addressed, post.Quote, post.QuoteId},
		[]any{group, true, "two", id})

	answer := action(abi.Action_KIND_SEND, group, "")
	answer.ReplyTo, answer.Quote, answer.Silent = id, "two", true
	r.Must(answer, "because")
	adaptertest.Equal(t, "the answer", []any{r.Last().ReplyTo, r.Last().Quote, r.Last().Silent}, []any{id, "two", true})

	r.Inject(sim.Fault{Kind: sim.DeleteMessage, Message: id})
	r.Must(answer, "to a message that has gone")
}

func TestPollingResumesFromItsCursorAndKeepsWhatWaited(t *testing.T) {
	r := start(t)
	stop := r.Connect()
	r.Hear(sim.Post{Text: "first"})
	stop()
	r.Write(sim.Post{Text: "second"})
	r.Listen()
	adaptertest.Equal(t, "after the restart", r.Next().GetPost().Text, "second")
}

func TestAStaleWebhookIsRemovedWithoutDroppingUpdates(t *testing.T) {
	t.Parallel()
	p := adaptertest.Simulate(t, platform.New())
	gone := httptest.NewServer(http.NotFoundHandler())
	defer gone.Close()
	p.Call(method(p, "setWebhook"), `{"url":"`+gone.URL+`"}`)
	p.Write(sim.Post{Text: "sent while nobody listened"})
	r := p.Account("polling")
	r.Listen()
	adaptertest.Equal(t, "the message", r.Next().GetPost().Text, "sent while nobody listened")
	adaptertest.Equal(t, "the polls that met the webhook", len(p.Earned()), 1)
}

func TestAWebhookNeedsAPublicAddress(t *testing.T) {
	r := start(t, "inbound", "webhook")
	r.Listen()
	adaptertest.Equal(t, "the reason", r.AwaitHealth(channel.Failed), `inbound = "webhook" needs a public address for webhooks`)
}

func TestSpansBecomeEntities(t *testing.T) {
	r := start(t)
	send := action(abi.Action_KIND_SEND, r.Open(sim.Where{}), "")
	for style := abi.Span_STYLE_BOLD; style <= abi.Span_STYLE_QUOTE; style++ {
		send.Content.Spans = append(send.Content.Spans, &abi.Span{Style: style, Start: uint32(style-1) * 2, Length: 2})
	}
	send.Content.Spans[abi.Span_STYLE_LINK-1].Value = "https://example.com"
	r.Must(send, strings.Repeat("😀", 7))
	adaptertest.Equal(t, "unfurled", r.Last().Unfurled, false)

	r.Inject(sim.Fault{Kind: sim.RefuseMarkup})
	r.Expect(r.Do(send, strings.Repeat("😀", 7)), abi.Outcome_OUTCOME_BAD_MARKUP)
}

func TestADraftGrowsUntilTheUserStopsItOrAMessageComes(t *testing.T) {
	r := start(t)
	r.Connect()
	topic := r.Open(sim.Where{Thread: 1})
	id := r.Must(action(abi.Action_KIND_STREAM_START, topic, ""), "one")
	r.Must(action(abi.Action_KIND_STREAM_UPDATE, topic, id), "one two")
	adaptertest.Equal(t, "the draft", r.State().Drafts[0].Frames, []string{"one", "one two"})
	r.Stop(topic)
	event := r.Next()
	adaptertest.Equal(t, "the stop", []any{event.GetStop(), adaptertest.PlaceOf(event), event.Sender.Id}, []any{true, topic, topic.Chat})

	r.Must(action(abi.Action_KIND_STREAM_START, topic, ""), "three")
	r.Must(action(abi.Action_KIND_SEND, topic, ""), "three four")
	adaptertest.Equal(t, "showing", r.State().Drafts[1].Showing, false)
}

func TestRichMessagesAreHTMLAndFallBackOnPlainText(t *testing.T) {
	r := start(t, "richMessages", "true")
	chat := r.Open(sim.Where{})
	r.Must(action(abi.Action_KIND_STREAM_START, chat, ""), "<h1>Title</h1>")
	id := r.Must(action(abi.Action_KIND_SEND, chat, ""), "<h1>Title</h1><p>ask @someone</p>")
	r.Must(action(abi.Action_KIND_EDIT, chat, id), "<p>1 &lt; 2</p>")
	r.Inject(sim.Fault{Kind: sim.RefuseMarkup})
	edit := action(abi.Action_KIND_EDIT, chat, id)
	r.Expect(r.Do(edit, "<p>three</p>"), abi.Outcome_OUTCOME_BAD_MARKUP)
	edit.Content.Format = abi.PlainFormat
	r.Must(edit, "<three>")
	adaptertest.Equal(t, "the message", []any{r.Last().Frames, r.Last().Pinged},
		[]any{[]string{"Title\n\nask @someone", "1 < 2", "<three>"}, false})
}

func TestAPictureThatIsRefusedGoesAsADocument(t *testing.T) {
	r := start(t)
	odd := sim.File{Name: "odd.png", ContentType: "image/png", Data: []byte("no picture")}
	r.Expect(r.Upload(action(abi.Action_KIND_MEDIA, r.Open(sim.Where{}), ""), odd, ""), abi.Outcome_OUTCOME_DONE)
	adaptertest.Equal(t, "calls", []int{r.Count("sendPhoto"), r.Count("sendDocument")}, []int{1, 1})
}

func TestEveryErrorIsClassified(t *testing.T) {
	r := start(t)
	said := func(status int, description string, outcome abi.Outcome) adaptertest.Refusal {
		return adaptertest.Refusal{Status: status, Body: fmt.Sprintf(`{"ok":false,"description":%q}`, description), Outcome: outcome}
	}
	r.Classifies([]adaptertest.Refusal{
		said(400, "Bad Request: message is too long", abi.Outcome_OUTCOME_TOO_LONG),
		said(400, "Bad Request: MESSAGE_TOO_LONG", abi.Outcome_OUTCOME_TOO_LONG),
		said(400, "Bad Request: ENTITIES_TOO_LONG", abi.Outcome_OUTCOME_BAD_MARKUP),
		said(400, "Bad Request: entity URL 'http://x' is invalid: Wrong HTTP URL", abi.Outcome_OUTCOME_BAD_MARKUP),
		said(400, "Bad Request: RICH_MESSAGE_DEPTH_INVALID", abi.Outcome_OUTCOME_BAD_MARKUP),
		said(400, "Bad Request: MESSAGE_ID_INVALID", abi.Outcome_OUTCOME_GONE),
		said(400, "Bad Request: message can't be edited", abi.Outcome_OUTCOME_REFUSED),
		said(400, "Bad Request: message thread not found", abi.Outcome_OUTCOME_REFUSED),
		said(400, "Bad Request: QUOTE_TEXT_INVALID", abi.Outcome_OUTCOME_REFUSED),
		said(403, "Forbidden: bot was blocked by the user", abi.Outcome_OUTCOME_REFUSED),
		said(404, "Not Found", abi.Outcome_OUTCOME_UNAUTHORIZED),
		said(409, "Conflict: terminated by other getUpdates request", abi.Outcome_OUTCOME_UNAVAILABLE),
		{Status: 429, Body: "slow down", Outcome: abi.Outcome_OUTCOME_RETRY_AFTER},
		{Status: 502, Body: "<html>Bad Gateway</html>", Outcome: abi.Outcome_OUTCOME_UNKNOWN},
	})

	r.Answer(400, `{"ok":false,"description":"Bad Request: group chat was upgraded","parameters":{"migrate_to_chat_id":-1009}}`)
	moved := r.Expect(r.Do(action(abi.Action_KIND_SEND, sim.Place{Chat: "-9"}, ""), "hello"), abi.Outcome_OUTCOME_MOVED)
	adaptertest.Equal(t, "the new chat", moved.MovedTo.Chat, "-1009")
}

// receive gives data to a bot that has never connected.
func receive(received *abi.Receive) abi.Outcome {
	return sdk.Run(telegram.New(nil), &abi.Operation{Kind: &abi.Operation_Receive{Receive: received}}, nil).Outcome
}

func TestAWebPageIsNoAnswerToAPoll(t *testing.T) {
	adaptertest.Equal(t, "the outcome", receive(&abi.Receive{Status: 200, Data: []byte("<h1>Sign in</h1>")}), abi.Outcome_OUTCOME_UNAVAILABLE)
}

func TestAnUpdateWaitsUntilTheBotKnowsItsName(t *testing.T) {
	adaptertest.Equal(t, "the outcome", receive(&abi.Receive{Webhook: true, Data: []byte(`{"update_id":1}`)}), abi.Outcome_OUTCOME_UNAVAILABLE)
}

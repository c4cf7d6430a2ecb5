package discord_test

import (
	"strings"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/internal/adaptertest"
	"github.com/openclawd/openclawd/plugins/discord"
	platform "github.com/openclawd/openclawd/plugins/discord/sim"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/sim"
)

var action = adaptertest.Action

func start(t *testing.T, settings ...string) *adaptertest.Rig {
	t.Parallel()
	return adaptertest.Start(t, platform.New(), "gateway", settings...)
}

func TestBasics(t *testing.T) { adaptertest.Basics(t, platform.New) }

func TestADroppedSocketAndARestartResumeTheSession(t *testing.T) {
	r := start(t)
	stop := r.Connect()
	r.Hear(sim.Post{Text: "before"})
	r.Inject(sim.Fault{Kind: sim.DropSockets})
	adaptertest.Equal(t, "after the drop", r.Hear(sim.Post{Text: "missed"}).GetPost().Text, "missed")
	stop()
	r.Await("the socket closes", func(s sim.State) bool { return s.SocketsOpen == 0 })
	r.Write(sim.Post{Text: "missed too"})
	r.Listen()
	adaptertest.Equal(t, "after the restart", r.Next().GetPost().Text, "missed too")
	adaptertest.Equal(t, "identifies", r.Count("op 2"), 1)
}

func TestTheHostBeatsAndKeepsTheSocketWhenTheGuestDies(t *testing.T) {
	r := start(t)
	r.Connect()
	r.Hear(sim.Post{Text: "before"})
	r.Plugin.Kill()
	r.Await("a heartbeat comes", func(sim.State) bool { return r.Count("op 1") > 0 })
	adaptertest.Equal(t, "the message", r.Hear(sim.Post{Text: "after"}).GetPost().Text, "after")
	adaptertest.Equal(t, "sockets", r.State().SocketsOpened, 1)
}

func TestWithoutTheContentIntentOnlyMentionsAndRepliesAreHeard(t *testing.T) {
	r := start(t, "messageContent", "false")
	r.Connect()
	group := sim.Where{Group: 1}
	id := r.Must(action(abi.Action_KIND_SEND, r.Open(group), ""), "hello")
	for _, post := range []sim.Post{{Where: group, Text: "you", Mention: true}, {Where: group, Text: "and you", ReplyTo: id}} {
		r.Write(sim.Post{Where: group, Text: "among ourselves"})
		heard := r.Hear(post).GetPost()
		adaptertest.Equal(t, "the post", []any{heard.Text, heard.Addressed}, []any{post.Text, true})
	}
}

func TestAThreadsChannelIsAskedForOnce(t *testing.T) {
	r := start(t)
	r.Connect()
	for _, thread := range []int{0, 1, 1} {
		r.Hear(sim.Post{Where: sim.Where{Group: 1, Thread: thread}, Text: "hello"})
	}
	adaptertest.Equal(t, "calls", r.Count("GET /channels/{channel}"), 1)
}

func TestNeitherASendNorAnEditPings(t *testing.T) {
	r := start(t)
	group := r.Open(sim.Where{Group: 1})
	question := r.Write(sim.Post{Where: sim.Where{Group: 1}, Text: "who is here?"})
	send := action(abi.Action_KIND_SEND, group, "")
	send.ReplyTo, send.Silent = question.ID, true
	r.Must(action(abi.Action_KIND_EDIT, group, r.Must(send, "@everyone")), "@here <@123>")
	m := r.Last()
	adaptertest.Equal(t, "the message", []any{m.Pinged, m.ReplyTo, m.Silent}, []any{false, question.ID, true})
}

func TestARepeatedSendMakesOneMessage(t *testing.T) {
	r := start(t)
	chat := r.Open(sim.Where{})
	send := action(abi.Action_KIND_SEND, chat, "")
	adaptertest.Equal(t, "the id", r.Must(send, "once"), r.Must(send, "once"))
	adaptertest.Equal(t, "messages", len(r.State().Replies(chat)), 1)
}

func TestALookUpSaysOnlyWhatHistoryProves(t *testing.T) {
	r := start(t)
	chat := r.Open(sim.Where{})
	r.Write(sim.Post{Text: "hello"})
	lookUp := action(abi.Action_KIND_LOOK_UP, chat, "")
	r.Expect(r.Do(lookUp, ""), abi.Outcome_OUTCOME_GONE)

	r.Must(action(abi.Action_KIND_SEND, chat, ""), "perhaps the one")
	r.Expect(r.Do(lookUp, ""), abi.Outcome_OUTCOME_REFUSED)

	r.Answer(200, `[{"id":"8","author":{"bot":true}},{"id":"7","author":{"bot":true},"nonce":"`+lookUp.Key+`"}]`)
	adaptertest.Equal(t, "the id", r.Must(lookUp, ""), "7")

	lookUp.SinceMs = time.Now().Add(time.Minute).UnixMilli()
	r.Expect(r.Do(lookUp, ""), abi.Outcome_OUTCOME_GONE)
}

func TestAnEmptyBucketPausesBeforeDiscordRefuses(t *testing.T) {
	r := start(t)
	r.Configure(sim.Options{Speed: 0.001})
	chat := r.Open(sim.Where{})
	for call := 1; call <= 5; call++ {
		result := r.Expect(r.Do(action(abi.Action_KIND_SEND, chat, ""), "hello"), abi.Outcome_OUTCOME_DONE)
		adaptertest.Equal(t, "a pause", result.Pause.GetMs() > 0, call == 5)
	}
	r.Expect(r.Do(action(abi.Action_KIND_SEND, chat, ""), "hello"), abi.Outcome_OUTCOME_RETRY_AFTER)
	r.Refuses("rate limited")
}

func TestEveryErrorIsClassified(t *testing.T) {
	r := start(t)
	r.Classifies([]adaptertest.Refusal{
		{Status: 404, Body: `{"code":10003}`, Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 403, Body: `{"code":50013}`, Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 400, Body: `{"code":50083}`, Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 400, Body: `{"code":200000}`, Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 413, Body: `{"code":40005}`, Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 400, Body: `{"code":130000}`, Outcome: abi.Outcome_OUTCOME_UNAVAILABLE},
		{Status: 502, Body: "Bad Gateway", Outcome: abi.Outcome_OUTCOME_UNKNOWN},
	})
	send := action(abi.Action_KIND_SEND, r.Open(sim.Where{}), "")
	r.Expect(r.Do(send, strings.Repeat("x", 2001)), abi.Outcome_OUTCOME_TOO_LONG)
	r.Refuses("content")

	for _, body := range []string{`{"retry_after":3,"global":true}`, "error code: 1015"} {
		r.Answer(429, body, "Retry-After", "3")
		adaptertest.Equal(t, body, r.Do(send, "hello").Pause, &abi.Pause{Scope: abi.Pause_SCOPE_ACCOUNT, Ms: 3000})
	}
}

// connect runs Connect for an account that has a session, and whose gateway has these limits.
func connect(code uint32, limits string) *abi.Result {
	op := &abi.Operation{
		Checkpoint: []byte(`{"id":"s","url":"resume","intents":4608}`),
		Kind:       &abi.Operation_Connect{Connect: &abi.Connect{Again: true, Code: code}},
	}
	return sdk.Run(discord.New(nil), op, func(request *abi.Request) *abi.Response {
		answer := map[string]string{"url": "afresh", "session_start_limit": limits}
		response := &abi.Response{Status: 200}
		for _, path := range request.Pick {
			response.Picked = append(response.Picked, answer[path])
		}
		return response
	})
}

func TestEveryCloseCodeResumesStartsAfreshOrStops(t *testing.T) {
	for want, codes := range map[string][]uint32{
		"resume":               {0, 1001, 4000, 4001, 4002, 4005, 4008},
		"afresh":               {4003, 4007, 4009},
		"OUTCOME_UNAUTHORIZED": {4004},
		"OUTCOME_REFUSED":      {4010, 4011, 4012, 4013, 4014},
	} {
		for _, code := range codes {
			result := connect(code, `{"remaining":9}`)
			if got := result.GetListening().GetSubscription().GetRequest().GetUrl(); got != want && result.Outcome.String() != want {
				t.Errorf("close code %d gave %v, want %s", code, result, want)
			}
		}
	}
}

func TestNoSessionStartsWhenDiscordAllowsNoMore(t *testing.T) {
	result := connect(4009, `{"remaining":0,"reset_after":90000}`)
	adaptertest.Equal(t, "the result", []any{result.Outcome, result.Pause.GetMs()}, []any{abi.Outcome_OUTCOME_RETRY_AFTER, uint32(90000)})
}

package slack_test

import (
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/internal/adaptertest"
	"github.com/openclawd/openclawd/plugins/slack"
	platform "github.com/openclawd/openclawd/plugins/slack/sim"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/sim"
)

var action = adaptertest.Action

func start(t *testing.T, settings ...string) *adaptertest.Rig {
	t.Parallel()
	return adaptertest.Start(t, platform.New(), "socket", settings...)
}

func streamed(kind abi.Action_Kind, place sim.Place, id string, tasks ...*abi.Task) *abi.Action {
	a := action(kind, place, id)
	a.Content.Format, a.Content.Tasks = "markdown", tasks
	return a
}

func TestBasics(t *testing.T) { adaptertest.Basics(t, platform.New) }

func TestAStreamInAChannelGrowsWithItsTasksAndCanThenBeEdited(t *testing.T) {
	r := start(t)
	r.Connect()
	question := r.Hear(sim.Post{Where: sim.Where{Group: 1, Thread: 1}, Text: "hello"})
	thread := adaptertest.PlaceOf(question)
	first := streamed(abi.Action_KIND_STREAM_START, thread, "", &abi.Task{Id: "1", Title: strings.Repeat("é", 300)})
	r.Expect(r.Do(first, ""), abi.Outcome_OUTCOME_REFUSED) // it answers nobody
	first.Conversation = question.Conversation
	id := r.Must(first, "")

	r.Must(streamed(abi.Action_KIND_STREAM_UPDATE, thread, id, &abi.Task{Id: "1", Title: "Search", State: abi.Task_STATE_DONE}), "**one**")
	r.Must(streamed(abi.Action_KIND_STREAM_UPDATE, thread, id), "")
	r.Must(streamed(abi.Action_KIND_STREAM_STOP, thread, id), " two")
	m := r.Last()
	adaptertest.Equal(t, "the stream", []any{m.Frames, m.Tasks, m.Stream},
		[]any{[]string{"one", "one two"}, []sim.Task{{ID: "1", Title: "Search", State: "done"}}, sim.StreamEnded})

	r.Must(streamed(abi.Action_KIND_EDIT, thread, id), "# three")
	r.Must(action(abi.Action_KIND_EDIT, thread, id), "*four* @here")
	adaptertest.Equal(t, "the edits", []any{r.Last().Frames[2:], r.Last().Pinged}, []any{[]string{"three", "four @here"}, false})
}

func TestAStreamEndsByExpiryOrTheUsersStop(t *testing.T) {
	r := start(t)
	r.Connect()
	thread := r.Open(sim.Where{Thread: 1})
	id := r.Must(streamed(abi.Action_KIND_STREAM_START, thread, ""), "one")
	r.Inject(sim.Fault{Kind: sim.ExpireStreams})
	r.Expect(r.Do(streamed(abi.Action_KIND_STREAM_STOP, thread, id), ""), abi.Outcome_OUTCOME_STREAM_EXPIRED)

	id = r.Must(streamed(abi.Action_KIND_STREAM_START, thread, ""), "two")
	r.Stop(thread)
	event := r.Next()
	adaptertest.Equal(t, "the event", []any{event.GetStop(), adaptertest.PlaceOf(event)}, []any{true, thread})
	r.Expect(r.Do(streamed(abi.Action_KIND_STREAM_UPDATE, thread, id), "more"), abi.Outcome_OUTCOME_STOPPED)
}

func TestTheStatusCanBeCleared(t *testing.T) {
	r := start(t)
	typing := action(abi.Action_KIND_TYPING, r.Open(sim.Where{Thread: 1}), "")
	r.Must(typing, "")
	typing.Last = true
	r.Must(typing, "")
	adaptertest.Equal(t, "places with a status", len(r.State().Typing), 0)
}

func TestALookUpFindsPostsAndOpenStreams(t *testing.T) {
	r := start(t)
	r.Connect()
	lookUp := func(sent *abi.Action) *abi.Result {
		sent.Kind = abi.Action_KIND_LOOK_UP
		return r.Do(sent, "")
	}
	for _, where := range []sim.Where{{}, {Thread: 1}} {
		sent, lost := action(abi.Action_KIND_SEND, r.Open(where), ""), action(abi.Action_KIND_SEND, r.Open(where), "")
		id := r.Must(sent, "hello")
		adaptertest.Equal(t, "the post", lookUp(sent).GetMessage().GetId(), id)
		r.Expect(lookUp(lost), abi.Outcome_OUTCOME_GONE)
	}

	stream := streamed(abi.Action_KIND_STREAM_START, r.Open(sim.Where{Thread: 2}), "")
	id := r.Must(stream, "hello")
	adaptertest.Equal(t, "the stream", lookUp(stream).GetMessage().GetId(), id)

	upload := action(abi.Action_KIND_MEDIA, r.Open(sim.Where{Thread: 3}), "")
	r.Expect(r.Upload(upload, adaptertest.Picture, ""), abi.Outcome_OUTCOME_DONE)
	r.Expect(lookUp(upload), abi.Outcome_OUTCOME_REFUSED)
}

func TestAnEventMissedByADroppedSocketComesOnTheNext(t *testing.T) {
	r := start(t)
	r.Connect()
	r.Inject(sim.Fault{Kind: sim.DropSockets})
	adaptertest.Equal(t, "the message", r.Hear(sim.Post{Text: "missed"}).GetPost().Text, "missed")
}

func TestAThreadUnderTheBotsMessageAddressesIt(t *testing.T) {
	data := `{"envelope_id":"e","payload":{"event":{"type":"message","user":"U2","channel":"C1","ts":"2.0","parent_user_id":"U1"}}}`
	adaptertest.Equal(t, "addressed", receive(&abi.Receive{Data: []byte(data)}).Events[0].GetPost().Addressed, true)
}

func TestAWarningOpensTheNextSocket(t *testing.T) {
	heard := receive(&abi.Receive{Data: []byte(`{"type":"disconnect","reason":"refresh_requested"}`)})
	adaptertest.Equal(t, "the address", heard.Subscription.Request.Url, "next")
}

func TestTheWebhooksChallengeIsEchoed(t *testing.T) {
	heard := receive(&abi.Receive{Webhook: true, Data: []byte(`{"type":"url_verification","challenge":"abc"}`)})
	adaptertest.Equal(t, "the reply", string(heard.WebhookReply), "abc")
}

// receive gives the bot U1 data that the simulator does not make.
func receive(received *abi.Receive) *abi.Listening {
	op := &abi.Operation{Checkpoint: []byte(`{"user":"U1"}`), Kind: &abi.Operation_Receive{Receive: received}}
	return sdk.Run(slack.New(nil), op, func(*abi.Request) *abi.Response {
		return &abi.Response{Status: 200, Picked: []string{"true", "", "", "next"}}
	}).Listening
}

func TestCheckNamesMissingScopesAndAWrongAppToken(t *testing.T) {
	for want, scopes := range map[string]string{
		"give the app the scopes app_mentions:read, im:history and install it again": "chat:write,files:read",
		"invalid_auth": "app_mentions:read, chat:write, im:history",
	} {
		check := &abi.Operation{Kind: &abi.Operation_Check{Check: &abi.Check{}}}
		result := sdk.Run(slack.New(sdk.Settings{"appToken": "set"}), check, func(r *abi.Request) *abi.Response {
			if r.Endpoint == "app" {
				return &abi.Response{Status: 200, Picked: []string{"false", "invalid_auth"}}
			}
			return &abi.Response{Status: 200, Picked: []string{"true"}, Headers: []string{"", scopes}}
		})
		adaptertest.Equal(t, "detail", result.Detail, want)
	}
}

func TestAMissingSecretIsNamed(t *testing.T) {
	for setting, settings := range map[string][]string{"appToken": {"appToken", ""}, "signingSecret": {"inbound", "webhook"}} {
		t.Run(setting, func(t *testing.T) {
			r := start(t, settings...)
			r.Listen()
			adaptertest.Equal(t, "named", strings.Contains(r.AwaitHealth(channel.Failed), setting), true)
		})
	}
}

func TestEveryErrorIsClassified(t *testing.T) {
	r := start(t)
	said := func(code string, outcome abi.Outcome) adaptertest.Refusal {
		return adaptertest.Refusal{Status: 200, Body: `{"ok":false,"error":"` + code + `"}`, Outcome: outcome}
	}
	r.Classifies([]adaptertest.Refusal{
		said("msg_too_long", abi.Outcome_OUTCOME_TOO_LONG),
		said("rate_limited", abi.Outcome_OUTCOME_RETRY_AFTER),
		said("token_revoked", abi.Outcome_OUTCOME_UNAUTHORIZED),
		said("service_unavailable", abi.Outcome_OUTCOME_UNAVAILABLE),
		said("internal_error", abi.Outcome_OUTCOME_UNKNOWN),
		said("not_in_channel", abi.Outcome_OUTCOME_REFUSED),
		said("invalid_blocks", abi.Outcome_OUTCOME_REFUSED),
		said("missing_scope", abi.Outcome_OUTCOME_REFUSED),
		{Status: 500, Outcome: abi.Outcome_OUTCOME_UNKNOWN},
	})
	chat := r.Open(sim.Where{})
	send := action(abi.Action_KIND_SEND, chat, "")
	r.Inject(sim.Fault{Kind: sim.RateLimit})
	adaptertest.Equal(t, "who waits", r.Do(send, "hello").Pause.Scope, abi.Pause_SCOPE_ACTION)

	send.Content.Buttons = []*abi.Button{{Label: "Approve", Data: "yes"}}
	r.Expect(r.Do(send, strings.Repeat("x", 3001)), abi.Outcome_OUTCOME_TOO_LONG)
}

func TestALostUploadHasShownNothing(t *testing.T) { start(t).LosesUpload() }

func TestAnEventWaitsUntilTheBotKnowsItsID(t *testing.T) {
	received := &abi.Receive{Webhook: true, Data: []byte(`{"event":{"type":"message","user":"U2","channel":"C1","ts":"2.0"}}`)}
	result := sdk.Run(slack.New(nil), &abi.Operation{Kind: &abi.Operation_Receive{Receive: received}}, nil)
	adaptertest.Equal(t, "the outcome", result.Outcome, abi.Outcome_OUTCOME_UNAVAILABLE)
}

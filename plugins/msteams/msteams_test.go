package msteams_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/internal/adaptertest"
	"github.com/openclawd/openclawd/plugins/msteams"
	platform "github.com/openclawd/openclawd/plugins/msteams/sim"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/sim"
)

func receive(activity string) []*abi.Event {
	op := &abi.Operation{Kind: &abi.Operation_Receive{Receive: &abi.Receive{Data: []byte(activity), Webhook: true}}}
	return sdk.Run(msteams.New(nil), op, nil).GetListening().GetEvents()
}

func TestOnlyMessagesFromTeamsAreHeard(t *testing.T) {
	for activity, want := range map[string]int{
		`{"channelId":"msteams","type":"message","text":"hi"}`: 1,
		`{"channelId":"webchat","type":"message","text":"hi"}`: 0,
		`{"channelId":"msteams","type":"conversationUpdate"}`:  0,
	} {
		adaptertest.Equal(t, activity, len(receive(activity)), want)
	}
}

func TestAMentionOfSomebodyElseStaysInTheText(t *testing.T) {
	post := receive(`{"channelId":"msteams","type":"message","text":"ask <at>Other</at>","recipient":{"id":"28:bot"},
		"entities":[{"type":"mention","text":"<at>Other</at>","mentioned":{"id":"29:other"}}]}`)[0].GetPost()
	adaptertest.Equal(t, "the post", []any{post.Text, post.Addressed}, []any{"ask <at>Other</at>", false})
}

func TestWithoutAPublicAddressTheAccountSaysWhatToSet(t *testing.T) {
	result := sdk.Run(msteams.New(nil), &abi.Operation{Kind: &abi.Operation_Connect{Connect: &abi.Connect{}}}, nil)
	adaptertest.Equal(t, result.Detail, strings.Contains(result.Detail, "webhooks.publicUrl"), true)
}

func TestTheTokenGoesOnlyToAServiceThatTeamsHasNamed(t *testing.T) {
	r := adaptertest.Start(t, platform.New(), "")
	send := adaptertest.Action(abi.Action_KIND_SEND, r.Open(sim.Where{}), "")
	r.Expect(r.Do(send, "nobody has written"), abi.Outcome_OUTCOME_REFUSED)
	send.Conversation.Checkpoint = []byte(r.Client.URL + "/amer/")
	r.Expect(r.Do(send, "not a handle"), abi.Outcome_OUTCOME_REFUSED)
	adaptertest.Equal(t, "sends", r.Count("send"), 0)

	r.Connect()
	r.Hear(sim.Post{Text: "hello"})
	r.Await("the call is answered", func(s sim.State) bool { return len(s.Unacknowledged) == 0 })
	r.Must(adaptertest.Action(abi.Action_KIND_SEND, r.Open(sim.Where{Group: 1}), ""), "to a chat that has never written")
	r.Classifies([]adaptertest.Refusal{
		{Status: 202, Body: `{"error":{"code":"ContentStreamSequenceOrderPreConditionFailed"}}`, Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 403, Body: streamError("Content stream is not allowed"), Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 403, Body: streamError("Message size too large"), Outcome: abi.Outcome_OUTCOME_TOO_LONG},
		{Status: 403, Body: streamError("not allowed on an already completed streamed message"), Outcome: abi.Outcome_OUTCOME_STREAM_EXPIRED},
		{Status: 412, Body: `{}`, Outcome: abi.Outcome_OUTCOME_UNAVAILABLE},
		{Status: 413, Body: `{"error":{"code":"MessageSizeTooBig"}}`, Outcome: abi.Outcome_OUTCOME_TOO_LONG},
	})
}

func streamError(message string) string {
	return `{"error":{"code":"ContentStreamNotAllowed","message":"` + message + `"}}`
}

func TestTheSimulatorRefusesWhatTeamsWould(t *testing.T) {
	p := adaptertest.Simulate(t, platform.New())
	p.Configure(sim.Options{Speed: 1e9})
	settings := p.Profile.Variants[0].Settings
	form := "grant_type=client_credentials&scope=https://api.botframework.com/.default" +
		"&client_id=" + settings["appId"] + "&client_secret=" + settings["appPassword"]
	granted := p.Call("POST /"+settings["tenantId"]+"/oauth2/v2.0/token", form, "Content-Type", "application/x-www-form-urlencoded")
	bearer := "Bearer " + gjson.Get(granted, "access_token").Str
	step := func(where sim.Where, text, info string) {
		body := `{"type":"typing","text":"` + text + `","entities":[{"type":"streaminfo",` + info + `}]}`
		p.Call("POST /amer/v3/conversations/"+p.Open(where).Chat+"/activities", body, "Authorization", bearer)
	}
	const first = `"streamType":"streaming","streamSequence":1`
	step(sim.Where{Group: 1}, "one", first)
	p.Refuses("not allowed")
	step(sim.Where{}, "one", first)
	stream := `"streamId":"` + p.Last().ID + `",`
	for _, test := range []struct{ text, info, refusal string }{
		{"one", first, "has another"},
		{"one two", stream + first, "PreCondition"},
		{"two", stream + `"streamType":"streaming","streamSequence":2`, "previously streamed"},
		{"busy", stream + `"streamType":"informative","streamSequence":2`, "cannot follow"},
		{"one two", stream + `"streamType":"final"`, "final step"},
	} {
		step(sim.Where{}, test.text, test.info)
		p.Refuses(test.refusal)
	}
}

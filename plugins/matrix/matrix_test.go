package matrix_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/internal/adaptertest"
	"github.com/openclawd/openclawd/plugins/matrix"
	platform "github.com/openclawd/openclawd/plugins/matrix/sim"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/sim"
)

var action = adaptertest.Action

func start(t *testing.T) *adaptertest.Rig {
	t.Parallel()
	return adaptertest.Start(t, platform.New(), "")
}

// hear returns the texts of the next events, without repeats.
func hear(r *adaptertest.Rig, count int) (texts []string) {
	for seen := map[string]bool{}; len(texts) < count; {
		if event := r.Next(); !seen[event.Id] {
			seen[event.Id], texts = true, append(texts, event.GetPost().Text)
		}
	}
	return texts
}

func TestOnlyWhatCameAfterTheFirstStartIsHeardAndAGapIsFilled(t *testing.T) {
	const rooms, missedInFirst = 40, 120 // more calls than one operation has, and more events than one page
	r := start(t)
	for n := range rooms {
		r.Must(action(abi.Action_KIND_SEND, r.Open(sim.Where{Group: 10 + n}), ""), "I am here")
	}
	r.Write(sim.Post{Where: sim.Where{Group: 10}, Text: "before the first start"})
	r.Connect()()
	var want []string
	for n := range missedInFirst + 2*(rooms-1) {
		want = append(want, fmt.Sprint(n))
		r.Write(sim.Post{Where: sim.Where{Group: 10 + max(0, (n-missedInFirst+2)/2)}, Text: want[n]})
	}
	r.Listen()
	adaptertest.Equal(t, "the messages", hear(r, len(want)), want)
}

func TestTheLongestEditFitsAnEventAndNoLongerOneDoes(t *testing.T) {
	r := start(t)
	chat := r.Open(sim.Where{})
	id, limit := r.Must(action(abi.Action_KIND_SEND, chat, ""), "short"), r.Manifest.Formats["html"].Limit
	r.Must(action(abi.Action_KIND_EDIT, chat, id), strings.Repeat("x", limit))
	r.Expect(r.Do(action(abi.Action_KIND_EDIT, chat, id), strings.Repeat("x", 22000)), abi.Outcome_OUTCOME_TOO_LONG)
	r.Refuses("M_TOO_LARGE")
	r.Do(action(abi.Action_KIND_SEND, chat, ""), "<script>x</script>")
	r.Refuses("script")
}

// receive gives a sync to a bot whose rooms have these members, and returns its events and calls.
func receive(invitations, members, rooms string) (events []*abi.Event, calls []string) {
	op := &abi.Operation{
		Checkpoint: []byte(`{"bot":"@bot:here","since":"s1"}`),
		Kind:       &abi.Operation_Receive{Receive: &abi.Receive{Status: 200, Data: []byte(`{"next_batch":"s2","rooms":` + rooms + `}`)}},
	}
	result := sdk.Run(matrix.New(sdk.Settings{"invitations": invitations}), op, func(request *abi.Request) *abi.Response {
		calls = append(calls, request.Path)
		return &abi.Response{Status: 200, Picked: []string{"", "", "", members}}
	})
	return result.Listening.Events, calls
}

func TestInvitationsAreAcceptedAsTheSettingSays(t *testing.T) {
	from := func(server string) string {
		return `"` + server + `":{"invite_state":{"events":[{"type":"m.room.member","state_key":"@bot:here","sender":"@a:` + server +
			`","content":{"membership":"invite"}}]}}`
	}
	joins := map[string][]string{"none": nil, "local": {"/rooms/here/join"}, "all": {"/rooms/far/join", "/rooms/here/join"}}
	for setting, want := range joins {
		_, calls := receive(setting, "", `{"invite":{`+from("here")+`,`+from("far")+`}}`)
		adaptertest.Equal(t, setting, calls, want)
	}
}

func timeline(events ...string) string {
	return `{"join":{"room":{"timeline":{"events":[` + strings.Join(events, ",") + `]}}}}`
}

func TestEachClientsMentionIsRead(t *testing.T) {
	for content, want := range map[string]string{
		`"body":"@bot:here: hi"`:                                                                        "hi true",
		`"body":"hi","m.mentions":{"user_ids":["@bot:here"]}`:                                           "hi true",
		`"body":"> <@bot:here> earlier\n> more\n\nhi"`:                                                  "hi true",
		`"body":"> <@ann:here> ask @bot:here\n\nhi"`:                                                    "hi false",
		`"body":"ask @bot:here.example"`:                                                                "ask @bot:here.example false",
		`"body":"Bot: hi","formatted_body":"<a href=\"https://matrix.to/#/%40bot%3Ahere\">Bot</a>: hi"`: "hi true",
	} {
		events, _ := receive("", "{}", timeline(`{"type":"m.room.message","content":{"msgtype":"m.text",`+content+`}}`))
		adaptertest.Equal(t, content, fmt.Sprintf("%s %t", events[0].GetPost().Text, events[0].GetPost().Addressed), want)
	}
	events, _ := receive("", "{}", timeline(
		`{"type":"m.room.message","content":{"msgtype":"m.notice","body":"from a bot"}}`,
		`{"type":"m.room.message","content":{"msgtype":"m.text","body":"* an edit","m.relates_to":{"rel_type":"m.replace"}}}`,
		`{"type":"m.room.message","content":{}}`))
	adaptertest.Equal(t, "events of a notice, an edit and a redacted message", len(events), 0)
}

func TestAnEncryptedGroupIsToldOnceADayAndAPersonEachTime(t *testing.T) {
	const encrypted = `{"type":"m.room.encrypted","content":{"algorithm":"m.megolm.v1.aes-sha2"},"event_id":`
	for members, once := range map[string]bool{`{"a":{},"b":{}}`: false, `{"a":{},"b":{},"c":{}}`: true} {
		events, _ := receive("", members, timeline(encrypted+`"$1"}`, encrypted+`"$2"}`))
		post := events[1].GetPost()
		adaptertest.Equal(t, members, []bool{post.Addressed, post.Unreadable != "", events[0].Id == events[1].Id}, []bool{true, true, once})
	}
}

func TestALostUploadHasShownNothing(t *testing.T) { start(t).LosesUpload() }

func TestAThrottledSyncWaitsAsLongAsItIsTold(t *testing.T) {
	received := &abi.Receive{Status: 429, Data: []byte(`{"errcode":"M_LIMIT_EXCEEDED","retry_after_ms":45000}`)}
	result := sdk.Run(matrix.New(nil), &abi.Operation{Kind: &abi.Operation_Receive{Receive: received}}, nil)
	adaptertest.Equal(t, "the wait", result.Pause.GetMs(), 45000)
}

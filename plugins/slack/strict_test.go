package slack_test

import (
	"strings"
	"testing"

	"github.com/openclawd/openclawd/internal/adaptertest"
	platform "github.com/openclawd/openclawd/plugins/slack/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func TestTheSimulatorRefusesWhatSlackWould(t *testing.T) {
	p := adaptertest.Simulate(t, platform.New())
	call := func(method, body string) {
		p.Call("POST /api/"+method, body, "Authorization", "Bearer "+p.Profile.Variants[0].Settings["botToken"])
	}
	direct, group := p.Open(sim.Where{Thread: 1}), p.Open(sim.Where{Group: 1, Thread: 1})
	chat := `{"channel":"` + direct.Chat + `",`
	call("chat.startStream", chat+`"thread_ts":"`+direct.Thread+`","markdown_text":"<"}`)
	stream := chat + `"ts":"` + p.Last().ID + `",`
	for _, test := range []struct{ method, body, refusal string }{
		{"apps.connections.open", `{}`, "invalid_auth"},
		{"chat.postMessage", `{"channel":"C1","text":"x"}`, "channel_not_found"},
		{"chat.postMessage", chat + `"text":""}`, "no_text"},
		{"chat.postMessage", chat + `"text":"` + strings.Repeat("é", 2001) + `"}`, "msg_too_long"},
		{"chat.postMessage", chat + `"text":"x","markdown_text":"x"}`, "markdown_text_conflict"},
		{"chat.postMessage", chat + `"blocks":[{"type":"actions","elements":[]}]}`, "invalid_blocks"},
		{"chat.postMessage", chat + `"text":"x","metadata":{"event_type":"t"}}`, "invalid_metadata_format"},
		{"chat.startStream", chat + `"markdown_text":"x"}`, "invalid_thread_ts"},
		{"chat.startStream", `{"channel":"` + group.Chat + `","thread_ts":"` + group.Thread + `"}`, "missing_recipient_user_id"},
		{"chat.update", stream + `"text":"x"}`, "streaming_state_conflict"},
		{"chat.appendStream", stream + `"chunks":[{"type":"markdown_text","text":"x"}]}`, "streaming_mode_mismatch"},
		{"chat.appendStream", stream + `"chunks":[{"type":"task_update","id":"1","title":"x","status":"busy"}]}`, "invalid_chunks"},
		{"assistant.threads.setStatus", `{"channel_id":"` + direct.Chat + `","status":"x"}`, "invalid_arguments"},
		{"conversations.replies", chat + `"ts":"` + direct.Thread + `"}`, "invalid_arguments"},
		{"files.completeUploadExternal", `{"channel_id":"` + direct.Chat + `","files":[{"id":"F9"}]}`, "file_not_found"},
	} {
		call(test.method, test.body)
		p.Refuses(test.refusal)
	}

	call("chat.appendStream", stream+`"markdown_text":"!channel>"}`)
	adaptertest.Equal(t, "a token across two appends pings", p.Last().Pinged, true)
	call("chat.postMessage", chat+`"text":"*a* &lt;b&gt; <https://example.com|c> @here"}`)
	adaptertest.Equal(t, "a post", []any{p.Last().Text, p.Last().Unfurled, p.Last().Pinged}, []any{"a <b> c @here", true, false})
	call("chat.update", chat+`"ts":"`+p.Last().ID+`","text":"@here"}`)
	adaptertest.Equal(t, "an update without parse pings", p.Last().Pinged, true)
}

func TestTheSimulatorSharesAMethodsLimitAmongChannels(t *testing.T) {
	p := adaptertest.Simulate(t, platform.New())
	p.Configure(sim.Options{Speed: 0.001})
	for user := 1; user <= 21; user++ {
		thread := p.Open(sim.Where{User: user, Thread: 1})
		body := `{"channel":"` + thread.Chat + `","thread_ts":"` + thread.Thread + `"}`
		p.Call("POST /api/chat.startStream", body, "Authorization", "Bearer "+p.Profile.Variants[0].Settings["botToken"])
	}
	p.Refuses("ratelimited")
}

package replay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/replay"
	"github.com/openclawd/openclawd/plugins"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// stage is a direct chat on a bundled plugin, whose channel has these keys.
func stage(name, keys string) replay.Stage {
	plugin := config.Plugin{Manifest: must(manifest.Parse(plugins.Manifest(name))), Bundled: true}
	cfg := must(config.Parse([]byte("[channels."+name+"]\n"+keys), "test.toml", config.Options{
		Offline: true,
		Plugins: func(config.Plugins) map[string]config.Plugin { return map[string]config.Plugin{name: plugin} },
	}))
	account := must(cfg.Preview(name, plugin))
	return replay.Stage{Manifest: account.Manifest, Settings: account.Settings("", "")}
}

func play(on replay.Stage, lines string) replay.Result {
	return replay.Play(on, slices.Values(must(replay.FromEvents(lines, 60))))
}

func texts(r replay.Result) (all []string) {
	for _, m := range r.Messages {
		all = append(all, m.Text)
	}
	return all
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestMarkdownIsCutIntoWholeCharactersAtTheRate(t *testing.T) {
	var got []string
	for e := range replay.FromMarkdown("aé日😀b", 2, 10) {
		got = append(got, fmt.Sprint(e.At, " ", e.Type, " ", e.Text))
	}
	want := []string{"0s text_delta aé", "100ms text_delta 日😀", "200ms text_delta b", "200ms text_end ", "200ms message_end ", "200ms final "}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestEventsFollowAtTheRateAndNeverOvertake(t *testing.T) {
	events := must(replay.FromEvents(`{"type": "text_delta", "text": "a", "seq": 1}
{"type": "text_delta", "text": "b", "atMs": 1000}`+"\r\n\r\n"+`{"type": "text_delta", "text": "c", "atMs": 5}`+"\r"+`{"type": "stop"}`, 10))
	var times []time.Duration
	for _, e := range events {
		times = append(times, e.At)
	}
	if want := []time.Duration{0, time.Second, time.Second, 1100 * time.Millisecond}; !slices.Equal(times, want) {
		t.Errorf("the times are %v", times)
	}
}

func TestABadEventIsRefusedWithItsLine(t *testing.T) {
	for line, want := range map[string]string{
		`[`:                                    "each line is one whole JSON object",
		`{`:                                    "each line is one whole JSON object",
		`{"type": "final", "atMs": "5"}`:       "atMs cannot be this string",
		`{"type": "final", "text": 5}`:         ": text cannot be this number",
		`hello`:                                "not an event",
		`{"type": "text_delta", "txt": "a"}`:   `unknown field "txt"`,
		`{"type": "text_end"}{"type":"final"}`: "more after the event",
		`{"type": "text_end"}}`:                "more after the event",
		`{"type": "text_end"},`:                "more after the event",
		`{"type": "tool_start"}`:               "needs an id and a name",
		`{"type": "decision", "id": "1"}`:      "unknown event type",
		`{"type": "final", "atMs": -1}`:        "atMs must be",
		`{"type": "final", "atMs": 1e30}`:      "atMs must be",
	} {
		_, err := replay.FromEvents("\n"+line, 60)
		if err == nil || !strings.HasPrefix(err.Error(), "line 2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
	if _, err := replay.FromEvents(`{"type": "final"}`+"\n"+`{"type": "text_end"}`, 60); err == nil {
		t.Error("an event was accepted after the end")
	}
}

func TestEveryChannelAndModeIsLeftWithTheWholeReplyOnce(t *testing.T) {
	var reply strings.Builder
	for i := range 300 {
		fmt.Fprintf(&reply, "Sentence number %d is here.\n\n", i)
	}
	settings := []string{
		"", `streaming.mode = "off"`, `streaming.mode = "block"`, `streaming.mode = "progress"`,
		"streaming.block.enabled = true", "streaming.nativeTransport = true\nreplyToMode = 'first'",
	}
	for name := range plugins.Adapters {
		for _, keys := range settings {
			result := replay.Play(stage(name, keys), replay.FromMarkdown(reply.String(), 40, 20))
			// Some channels also keep a line about the progress.
			left := oneLine(strings.Join(texts(result), " "))
			if !strings.Contains(left, oneLine(reply.String())) || strings.Count(left, "Sentence") != 300 {
				t.Errorf("%s with %q is left with %.200q", name, keys, texts(result))
			}
			if !slices.IsSortedFunc(result.Calls, func(a, b replay.Call) int { return int(a.AtMs - b.AtMs) }) {
				t.Errorf("%s with %q: the clock went back", name, keys)
			}
		}
	}
}

func TestHowAReplyEndsDecidesWhatTheChatIsLeftWith(t *testing.T) {
	const shown = `{"type": "text_delta", "text": "This much is long enough to be shown at once. "}` + "\n"
	for _, c := range []struct{ name, events, want string }{
		{"without an ending", shown, "This much is long enough to be shown at once."},
		{"a final text", shown + `{"type": "final", "text": "Other.", "atMs": 3000}`, "Other."},
		{"an error", `{"type": "error", "text": "It broke."}`, "It broke."},
		{"no events", "", ""},
	} {
		if got := strings.Join(texts(play(stage("discord", ""), c.events)), "|"); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAnUnansweredApprovalDoesNotHoldUpTheEnd(t *testing.T) {
	result := play(stage("telegram", ""), `{"type": "approval", "id": "1", "text": "Run it?"}
{"type": "final", "text": "Done.", "atMs": 5000}`)
	if got := texts(result); len(got) != 2 || !strings.Contains(got[0], "Run it?") || got[1] != "Done." {
		t.Errorf("the chat is left with %q", got)
	}
}

func TestASecretIsRedactedAsItWouldBeInAChat(t *testing.T) {
	on := stage("telegram", "")
	on.Secrets = []string{"a-secret-of-ours"}
	result := replay.Play(on, replay.FromMarkdown("The key that you asked me for is a-secret-of-ours, or was.", 1, 1))
	if all := fmt.Sprint(result); strings.Contains(all, "a-secret-of") || !strings.Contains(all, "or was") {
		t.Errorf("the chat saw %s", all)
	}
}

func TestTheTimelineCannotSteerTheTerminal(t *testing.T) {
	const text = "red \x1b[31m\r" + "alert"
	result := replay.Result{
		Calls:    []replay.Call{{Op: "send", Message: 1, Text: text}},
		Messages: []replay.Message{{Number: 1, Text: text, Media: []string{text}}},
	}
	var out strings.Builder
	err := result.WriteTimeline(&out)
	if err != nil || strings.ContainsAny(out.String(), "\x1b\r") || strings.Count(out.String(), "alert") != 3 {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

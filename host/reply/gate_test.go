package reply

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/openclawd/openclawd/host/redact"
)

// throughGate returns the text and the thinking that come out for deltas of size characters.
func throughGate(secrets *redact.Set, source string, size int) (text, thought string) {
	g := newGate(secrets, func(part string) { text += part }, func(part string) { thought += part })
	for rest := []rune(source); len(rest) > 0; rest = rest[min(size, len(rest)):] {
		g.write(string(rest[:min(size, len(rest))]))
	}
	g.end()
	return text, thought
}

func TestGateKnowsWhereCodeIs(t *testing.T) {
	for source, isCode := range map[string]bool{
		"``a ` <think>x``":                  true,
		"`a\n<think>x`":                     true,
		"````\n```\n<think>x":               true,
		"~~~\r\n<think>x":                   true,
		"> ```\n> <think>x":                 true,
		"1. a\n   ```\n   <think>x":         true,
		"# a\n    <think>x":                 true,
		"`a` <think>x`":                     false,
		"\\` <think>x`":                     false,
		"`a\n\n<think>x`":                   false,
		"`a <think>x\n\n`":                  false,
		"```a``` b\n<think>x":               false,
		"```\r\na\r\n```\r\n<think>x":       false,
		"> ```\n> a\n\n<think>x":            false,
		"- a\n\n    <think>x":               false,
		"a\n    <think>x":                   false,
		"- ```\n  a\nb\n\n  b <thinking>x`": false,
	} {
		if _, thought := throughGate(nil, source, 1); (thought == "") != isCode {
			t.Errorf("%q gives the thought %q", source, thought)
		}
	}
}

func FuzzGate(f *testing.F) {
	const secret = "sk-Xq7w-0123456789"
	for _, seed := range []string{
		"a <think>b</think> c", "`<think>` ` <thinking>", "```\n<think>\n```\n</think>", " \r\nNO_REPLY\r\n", "NO_REPLY!",
		"sk-Xq<think>b</think>7w-0123456789", `&#115;k\-Xq7w-**0123456789`, "<think>`</think>`</think>",
	} {
		f.Add(seed, uint8(0))
	}
	secrets := redact.New(secret)
	f.Fuzz(func(t *testing.T, source string, size uint8) {
		text, thought := throughGate(secrets, source, int(size)+1)
		wholeText, wholeThought := throughGate(secrets, source, len(source))
		prose := !strings.ContainsAny(source, "`~\t") && !strings.Contains(source, "    ")
		switch {
		case text != wholeText || thought != wholeThought:
			t.Errorf("in deltas %q and %q, whole %q and %q", text, thought, wholeText, wholeThought)
		case strings.Contains(text, secret), strings.Contains(text, "\r"), !utf8.ValidString(text):
			t.Errorf("the gate passed %q", text)
		case prose && (strings.TrimSpace(text) == silentWord || strings.Count(source, "<") == 1 && strings.Contains(text, "<think>")):
			t.Errorf("the gate passed the control word in %q", text)
		}
	})
}

func TestANulNeverReachesAPlatform(t *testing.T) {
	if got := gated(nil, "a\x00b"); got != "a\uFFFDb" {
		t.Errorf("got %q", got)
	}
}

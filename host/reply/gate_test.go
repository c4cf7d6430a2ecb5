package reply

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/openclawd/openclawd/host/redact"
)

// throughGate returns the text and the thinking that come out for deltas of size characters.
func throughGate(secrets *redact.Set, source string, size int) (text, thought string) {
	var out strings.Builder
	g := newGate(secrets, collect(&out, func(part string) { thought += part }))
	for rest := []rune(source); len(rest) > 0; rest = rest[min(size, len(rest)):] {
		g.write(string(rest[:min(size, len(rest))]))
	}
	g.end()
	return out.String(), thought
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
		"sk-Xq<think>b</think>7w-0123456789", `&#115;k\-Xq7w-**0123456789`, "<think>`</think>`</think>", "a.</think> \n    b",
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

func TestOnlyALoneClosingTagBetweenTwoTextsEndsAThought(t *testing.T) {
	for source, want := range map[string]string{
		"Hmm\n</think>\n\nSow.":                 "Sow.",
		"Hmm.</thinking>Sow.":                   "Sow.",
		"嗯。</think>播种。":                         "播种。",
		"Hmm.</think>NO_REPLY":                  "",
		"Sow.</think>\n":                        "Sow.\n",
		"End with </think> and go on.":          "End with  and go on.",
		"```\n</think>\nSow.":                   "```\n</think>\nSow.",
		"<think>Hmm.</think>Sow.</think> Rake.": "Sow. Rake.",
		"Hmm.</think>Sow.</think> Rake.":        "Sow. Rake.",
	} {
		for _, size := range []int{1, len(source)} {
			if got, _ := throughGate(nil, source, size); got != want {
				t.Errorf("%q in deltas of %d gives %q", source, size, got)
			}
		}
	}
}

func TestAnErrorShowsNoInternalDetail(t *testing.T) {
	for text, want := range map[string]string{
		"I was interrupted at 10:30. Send /retry to ask again.": "I was interrupted at 10:30. Send /retry to ask again.",
		"The search failed.\n  at search (/srv/app.js:3)":       "The search failed.",
		"dial tcp 10.0.0.5: refused":                            generalError,
		"no route to db:5432":                                   generalError,
		"POST http://models.internal failed":                    generalError,
		`cannot open C:\Users\bot`:                              generalError,
		"KeyError: 'user'":                                      generalError,
		`500 {"trace": 1}`:                                      generalError,
		"\x1b[31mfailed":                                        generalError,
	} {
		if got := forReaders(nil, text); got != want {
			t.Errorf("%q shows as %q", text, got)
		}
	}
}

func TestANulNeverReachesAPlatform(t *testing.T) {
	if got := gated(nil, "a\x00b"); got != "a\uFFFDb" {
		t.Errorf("got %q", got)
	}
}

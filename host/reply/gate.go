package reply

import (
	"strings"
	"unicode"

	"github.com/openclawd/openclawd/host/redact"
)

// silentWord is the whole text of a message that should not be sent.
const silentWord = "NO_REPLY"

// gate is what all of an agent's text passes before anything else sees it. It takes out thinking,
// the silent word and secrets, and holds back what may become one of them, so that its output does
// not depend on how the text is divided. What comes out has no blank start and only LF line ends.
type gate struct {
	tags    tagSplitter
	opening opening
	secrets redact.Filter
	afterCR bool
	used    bool // since the last end

	to listener
}

// newGate takes a listener that may lack thought, in which case thinking passes as text, or retract.
func newGate(secrets *redact.Set, to listener) *gate { return &gate{secrets: secrets.Filter(), to: to} }

func (g *gate) write(text string) {
	g.used = true
	g.split(text, false)
}

// flush lets go of all that is held back. The text may go on.
func (g *gate) flush() {
	g.split("", true)
	g.emit(g.secrets.Write(g.opening.flush()))
	g.flushSecrets()
}

// flushSecrets lets go of the last characters, which were held because a secret starts like them.
func (g *gate) flushSecrets() { g.emit(g.secrets.Flush()) }

// end finishes one text and gets ready for the next.
func (g *gate) end() {
	g.flush()
	g.tags, g.opening, g.afterCR, g.used = tagSplitter{}, opening{}, false, false
}

func (g *gate) split(text string, last bool) {
	parts := listener{g.screen, g.to.thought, g.retract}
	if parts.thought == nil {
		parts.thought = g.screen
	}
	g.tags.write(text, last, parts)
}

func (g *gate) screen(text string) { g.emit(g.secrets.Write(g.opening.write(text))) }

func (g *gate) retract() {
	if g.to.retract != nil {
		g.flushSecrets()
		g.opening = opening{}
		g.to.retract()
	}
}

func (g *gate) emit(text string) {
	if text == "" {
		return
	}
	endsInCR := text[len(text)-1] == '\r'
	if g.afterCR {
		text = strings.TrimPrefix(text, "\n")
	}
	g.afterCR = endsInCR
	if strings.ContainsFunc(text, func(r rune) bool { return r == '\r' || r == 0 }) {
		text = cleaner.Replace(text)
	}
	if text != "" {
		g.to.text(text)
	}
}

// cleaner treats a NUL as CommonMark does. Servers refuse one, or cut the text there.
var cleaner = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD")

// opening holds the start of a text for as long as it is blank or may be only the silent word.
type opening struct {
	indent []byte // of the first line that is not blank
	word   []byte // as much of the silent word as has come, and then any white space
	over   bool
}

func (o *opening) write(text string) string {
	if o.over {
		return text
	}
	for i, r := range text {
		n := len(o.word)
		switch {
		case n == 0 && (r == ' ' || r == '\t'):
			o.indent = append(o.indent, byte(r))
		case n == 0 && (unicode.IsSpace(r) || r == '\ufeff'):
			o.indent = o.indent[:0]
		case n < len(silentWord) && r == rune(silentWord[n]) && !o.code(), n >= len(silentWord) && unicode.IsSpace(r):
			o.word = append(o.word, string(r)...)
		default:
			return o.release() + text[i:]
		}
	}
	return ""
}

func (o *opening) code() bool { return indented(string(o.indent)) }

func (o *opening) release() string {
	held := string(o.indent) + string(o.word)
	*o = opening{over: true}
	return held
}

func (o *opening) flush() string {
	if n := len(o.word); n > 0 && n < len(silentWord) {
		return o.release()
	}
	o.indent, o.word = nil, nil
	return ""
}

// collect is a listener that keeps the text in out.
func collect(out *strings.Builder, thought func(string)) listener {
	return listener{
		text:    func(part string) { out.WriteString(part) },
		thought: thought,
		retract: func() {
			thought(strings.TrimSpace(out.String()))
			out.Reset()
		},
	}
}

// gated returns a whole Markdown text as the gate passes it.
func gated(secrets *redact.Set, text string) string {
	var out strings.Builder
	g := newGate(secrets, collect(&out, func(string) {}))
	g.write(text)
	g.end()
	return strings.TrimRightFunc(out.String(), unicode.IsSpace)
}

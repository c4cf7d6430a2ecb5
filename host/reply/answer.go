package reply

import (
	"strings"
	"unicode"

	"github.com/openclawd/openclawd/host/turn"
)

// answer is the turn's gated text: its assistant messages, with a paragraph break between them.
// Writers read it, and refer to it by position.
type answer struct {
	text    []byte
	last    int // where the last message starts
	flushed int // what comes before has its place in the chat, and is never dropped
	stage   messageStage
}

// messageStage says how far the answer's last message has come.
type messageStage int

const (
	passed  messageStage = iota // there is none, or the agent has moved on: other text is another message
	writing                     // more deltas may come
	ended                       // only a revision can change it
)

func (a *answer) since(position int) string { return string(a.text[position:]) }

// begin starts a message.
func (a *answer) begin() {
	if end := len(a.text); end > a.last {
		a.text = append(a.text, paragraphBreak(a.since(a.last))...)
		if a.flushed == end {
			a.flushed = len(a.text)
		}
	}
	a.last, a.stage = len(a.text), writing
}

// dropUnflushed removes the text that has no place in the chat yet.
func (a *answer) dropUnflushed() {
	a.text, a.stage = a.text[:a.flushed], passed
	a.last = min(a.last, a.flushed)
}

// hear takes answer text as the agent wrote it.
func (m *Machine) hear(text string) {
	if m.answer.stage == ended && !isBlank(text) {
		m.answer.stage = passed // another message has begun, even if the gate passes none of it
	}
	m.gate.write(text)
}

func (m *Machine) listener() listener { return listener{m.say, m.think, m.retract} }

// retract moves the message's text so far from the answer to the thinking.
func (m *Machine) retract() {
	if a := &m.answer; a.stage == writing {
		thought := strings.TrimSpace(a.since(a.last))
		m.reviseFrom(a.last, "")
		m.think(thought)
	}
}

// say takes answer text from the gate.
func (m *Machine) say(text string) {
	m.endThought()
	if m.answer.stage != writing {
		m.keepThoughts()
		m.answer.begin()
	}
	m.answer.text = append(m.answer.text, text...)
	m.writer.grew()
}

func (m *Machine) endMessage() {
	m.gate.end()
	m.endThought()
	if m.answer.stage == writing {
		m.answer.stage = ended
		m.writer.endMessage()
	}
}

// interrupt ends the message that a tool call follows, and drops its text if that is the setting.
func (m *Machine) interrupt() {
	m.gate.end()
	if a := &m.answer; m.dropsInterim() && len(a.text) > a.flushed {
		if m.path.Mode == turn.ModeProgress {
			m.comment(a.since(max(a.flushed, a.last)))
		}
		a.dropUnflushed()
		m.writer.drop()
	}
	m.endMessage()
	m.answer.stage = passed
	m.keepThoughts()
}

func (m *Machine) dropsInterim() bool {
	return m.Settings.Preview.DropInterim || m.path.Mode == turn.ModeProgress
}

// makeWay gives the text so far its place in the chat, so that something else can follow it.
func (m *Machine) makeWay() {
	m.writer.flush()
	m.answer.flushed = len(m.answer.text)
}

// restate takes the last message's text in full, and applies how it differs from what was streamed.
func (m *Machine) restate(source string) {
	a := &m.answer
	old := a.since(a.last)
	text := m.regate(source, old)
	rest, longer := continuation(old, text)
	switch {
	case longer && (rest == "" || a.stage != writing && isBlank(rest)):
	case longer && a.stage == ended:
		m.reviseFrom(len(a.text), rest)
	case longer && a.stage == passed && old != "":
		m.say(strings.TrimLeftFunc(rest, unicode.IsSpace))
	case longer:
		m.say(rest)
	case a.stage != passed:
		m.reviseFrom(a.last, text)
	case text != "":
		m.say(text)
	}
	if a.stage == ended || a.stage == passed && text != "" {
		m.gate = newGate(m.Secrets, m.listener())
	}
}

// regate passes a message's whole text through a new gate, which takes the old one's place.
// Thinking in it counts only if none was streamed.
func (m *Machine) regate(source, old string) string {
	var out strings.Builder
	think := func(string) {}
	if m.thinking.runs == 0 {
		think = m.think
	}
	m.gate = newGate(m.Secrets, collect(&out, think))
	m.gate.write(source)
	complete := m.ending != "" || m.answer.stage == ended
	if complete || strings.TrimSpace(gated(m.Secrets, source)) == strings.TrimSpace(old) {
		m.gate.flush() // nothing more can come of what it holds, or that was let go before
	}
	m.gate.to = m.listener()
	return out.String()
}

func (m *Machine) reviseFrom(at int, text string) {
	a := &m.answer
	a.text, a.flushed = append(a.text[:at], text...), min(a.flushed, at)
	if m.ending != "" {
		a.stage = ended
	}
	m.writer.revise(at)
	if len(a.text) == a.last {
		a.stage = passed
	}
}

// continuation returns what text adds to old, if it starts with it. Outer white space is ignored.
func continuation(old, text string) (rest string, ok bool) {
	if rest, ok = strings.CutPrefix(text, old); ok {
		return rest, true
	}
	rest, ok = strings.CutPrefix(strings.TrimLeftFunc(text, unicode.IsSpace), strings.TrimSpace(old))
	if strings.TrimRightFunc(old, unicode.IsSpace) != old {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
	}
	return rest, ok
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

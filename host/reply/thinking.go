package reply

import (
	"strings"

	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/turn"
)

const (
	thinkingHeading = "> *Thinking*\n>\n> "
	// passingLimit is how much passing thinking is in view at once.
	passingLimit = 1000
)

// thinking is the agent's reasoning, from its own events and from tags in its text.
type thinking struct {
	gate    *gate
	runs    int
	run     *thoughts  // nil between runs
	kept    []*message // finished, and waiting for a place between two messages
	passing *message   // the temporary preview, where it has a message of its own
	shown   *thoughts  // in passing
}

// thoughts are one unbroken run of reasoning, set apart as a quote.
type thoughts struct {
	cutter *markdown.Cutter // nil if the conversation does not see reasoning
	size   int
}

func (t *thoughts) view() string { return t.cutter.Tail().Text }

// think takes reasoning as the agent wrote it.
func (m *Machine) think(text string) { m.thinking.gate.write(text) }

// ponder takes reasoning from the gate.
func (m *Machine) ponder(text string) {
	if m.thinking.run == nil {
		m.startThought()
	}
	run := m.thinking.run
	if run.cutter == nil {
		return
	}
	run.size += units(text)
	run.cutter.Write(strings.ReplaceAll(text, "\n", "\n> "))
	drain(run.cutter, m.finishThought)
	if m.Settings.Reasoning == turn.ReasoningStream {
		m.showPassing(run)
	}
}

func (m *Machine) startThought() {
	m.thinking.runs++
	m.thinking.run = &thoughts{}
	rules := m.hardRules()
	switch {
	case m.Settings.Reasoning == turn.ReasoningOn:
	case m.Settings.Reasoning == turn.ReasoningStream && m.transport != None:
		rules.Max = min(rules.Max, passingLimit)
		rules.Min = rules.Max / 2
	default:
		return
	}
	m.thinking.run.cutter = markdown.NewCutter(rules)
	m.thinking.run.cutter.Write(thinkingHeading)
}

func (m *Machine) finishThought(piece markdown.Piece) {
	if m.Settings.Reasoning == turn.ReasoningOn {
		m.thinking.kept = append(m.thinking.kept, sealed(Aside, piece.Text))
	}
}

// showPassing shows thinking for now: among the tool lines where those are in a draft or stay
// beside the text, and else in a message of its own.
func (m *Machine) showPassing(run *thoughts) {
	t := &m.thinking
	inDraft := m.path.Mode == turn.ModeProgress || m.transport == Stream && m.Manifest.Stream.Draft
	if (inDraft || m.Manifest.Presentation.ToolLinesStay && m.path.Mode != turn.ModeBlock) && !m.onlyGrows(m.transport) {
		m.activity.thought = run
		m.writer.refresh()
		return
	}
	if t.passing == nil {
		if m.transport < Edit || !m.offers(Edit) || !m.removes(Edit) || m.quota() > 0 {
			return
		}
		t.passing = m.begin(Activity, Edit, func() view { return view{thought: t.shown.view()} })
	}
	t.shown = run
	m.offer(t.passing, func() int { return run.size })
}

// endThought ends the run of reasoning, if there is one.
func (m *Machine) endThought() {
	t := &m.thinking
	if !t.gate.used {
		return
	}
	t.gate.end()
	if t.run != nil && m.Settings.Reasoning == turn.ReasoningOn {
		t.run.cutter.Flush()
		drain(t.run.cutter, m.finishThought)
	}
	if t.passing != nil && !t.passing.listed() {
		m.endPassing() // too late to be worth showing
	}
	t.run = nil
}

func (m *Machine) endPassing() {
	if m.thinking.passing != nil {
		m.withdraw(m.thinking.passing)
		m.thinking.passing = nil
	}
}

// keepThoughts posts the thinking that stays. It is called only between two assistant messages.
func (m *Machine) keepThoughts() {
	if len(m.thinking.kept) > 0 {
		m.makeWay()
		m.post(m.thinking.kept...)
		m.thinking.kept = nil
	}
}

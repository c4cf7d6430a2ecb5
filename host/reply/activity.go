package reply

import (
	"slices"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/turn"
)

// maxCards is the most task cards that one message shows.
const maxCards = 50

// activity is what the agent does besides answering.
type activity struct {
	lines      []*line          // since answer text last replaced them
	running    map[string]*tool // by id
	calls      int
	commentary string    // the latest
	thought    *thoughts // thinking that is shown among the lines; nil for none
}

// line is one line of literal text about a tool call, or of commentary.
type line struct {
	text  string
	tool  bool
	state abi.Task_State
}

type tool struct {
	line
	name, title string
	discreet    bool     // it runs a command, of which only that may be said
	notes       []*timer // progress that is not yet due
}

var stateMarks = map[abi.Task_State]string{abi.Task_STATE_RUNNING: "▸ ", abi.Task_STATE_DONE: "✓ ", abi.Task_STATE_FAILED: "✗ "}

func (l *line) String() string {
	if !l.tool {
		return l.text
	}
	return stateMarks[l.state] + l.text
}

func (a *activity) clear() { a.lines, a.thought = nil, nil }

// size says how much there is to show, counting no further than holdChars.
func (a *activity) size() int {
	size := 0
	if a.thought != nil {
		size = a.thought.size
	}
	for i := 0; i < len(a.lines) && size < holdChars; i++ {
		size += units(a.lines[i].String())
	}
	return size
}

// oneLine gates literal text, and then cuts it to the length of a line.
func (m *Machine) oneLine(text string) string {
	return markdown.Truncate(gated(m.Secrets, text), m.Settings.Progress.MaxLineChars)
}

func (m *Machine) startTool(e turn.Event) {
	t, again := m.activity.running[e.ID]
	if !again {
		t = &tool{}
		m.activity.running[e.ID] = t
		m.activity.calls++
	}
	t.name, t.discreet = m.oneLine(e.Name), e.Command != "" && !m.Settings.RawCommands
	switch {
	case t.discreet:
		t.title = m.describe(t, "running a command")
	case e.Command != "":
		t.title = m.describe(t, e.Command)
	default:
		t.title = m.describe(t, e.Detail)
	}
	t.line = line{text: t.title, tool: true}
	if !again && m.Settings.ToolProgress {
		m.activity.lines = append(m.activity.lines, &t.line)
	}
	m.writer.refresh()
}

func (m *Machine) describe(t *tool, detail string) string {
	if detail = m.oneLine(detail); detail == "" {
		return t.name
	}
	return t.name + ": " + detail
}

func (m *Machine) noteProgress(e turn.Event) {
	t := m.activity.running[e.ID]
	if t == nil || t.discreet || len(t.notes) >= maxNotes {
		return
	}
	text := m.describe(t, e.Text)
	var note *timer
	note = m.after(time.Duration(min(max(e.AfterMs, 0), maxAfterMs))*time.Millisecond, func() {
		t.notes = slices.DeleteFunc(t.notes, func(other *timer) bool { return other == note })
		t.text = text
		m.writer.refresh()
	})
	t.notes = append(t.notes, note)
}

func (m *Machine) endTool(e turn.Event) {
	t := m.activity.running[e.ID]
	if t == nil {
		return
	}
	delete(m.activity.running, e.ID)
	m.cancelNotes(t)
	t.text, t.state = t.title, abi.Task_STATE_DONE
	if e.Failed {
		t.state = abi.Task_STATE_FAILED
	}
	m.writer.refresh()
}

func (m *Machine) cancelNotes(t *tool) {
	for _, note := range t.notes {
		m.cancel(note)
	}
}

func (m *Machine) comment(text string) {
	if text = m.oneLine(text); text == "" {
		return
	}
	m.activity.commentary = text
	listed := m.Settings.ToolProgress
	if m.path.Mode == turn.ModeProgress {
		listed = m.Settings.Progress.Commentary
	}
	if listed {
		m.activity.lines = append(m.activity.lines, &line{text: text})
	}
	m.writer.refresh()
}

// activityView shows the newest lines.
func (m *Machine) activityView() view {
	var v view
	limits, lines := m.Settings.Progress, m.activity.lines
	for _, l := range lines[max(len(lines)-limits.MaxLines, 0):] {
		v.lines = append(v.lines, markdown.Truncate(l.String(), limits.MaxLineChars))
	}
	if m.activity.thought != nil {
		v.thought = m.activity.thought.view()
	}
	return v
}

// cards returns the lines that a message shows as task cards.
func (m *Machine) cards(msg *message) []*line {
	if msg.Transport != Stream || !m.onlyGrows(Stream) || !m.Manifest.Stream.TaskCards {
		return nil
	}
	return m.activity.lines[:min(len(m.activity.lines), maxCards)]
}

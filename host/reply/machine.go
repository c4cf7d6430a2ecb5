// Package reply decides what a chat should show while an agent answers. It is pure: events and time
// go in, and desired messages come out.
//
//	events ─► gate ─► answer ─► writer ─► board ─► Plan
//	   └────► activity, thinking ─┘
//
// The gate takes out what must never be shown. The answer is the text that is left. A writer, one
// for each path, cuts it into messages, and the board decides when each enters the plan.
//
// The messages depend only on the calls of [Machine.Apply] and [Machine.Setback] and their times,
// so replaying those rebuilds a turn.
package reply

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/turn"
)

// Config is everything that is fixed for a turn.
type Config struct {
	Settings    turn.Settings
	Manifest    *manifest.Manifest
	Destination turn.Destination
	Secrets     *redact.Set
	Seed        uint64 // the only source of randomness
}

// Machine turns one turn's events into plans. The times that it is given must not go back.
// It is not safe for concurrent use.
type Machine struct {
	board
	path      Path
	transport Transport // the path's, until it fails
	writer    writer
	random    *rand.Rand

	gate     *gate
	answer   answer
	activity activity
	thinking thinking
	captions map[string]string // by the URL of each attachment so far
	awaited  []string          // the ids of open approvals

	spent  [resources]int
	ending turn.EventType
}

// New returns the machine for a turn that starts now.
func New(cfg Config, now time.Time) *Machine {
	path := Choose(cfg.Settings, cfg.Manifest, cfg.Destination)
	m := &Machine{
		board: board{
			config: config(cfg), clock: clock{now: now},
			limit: cfg.Settings.TextChunkLimit, silent: path.Mode == turn.ModeQuiet,
			renderers: map[string]*markdown.Renderer{},
		},
		path:      path,
		transport: path.Transport,
		random:    rand.New(rand.NewPCG(cfg.Seed, 0)),
		activity:  activity{running: map[string]*tool{}},
		captions:  map[string]string{},
	}
	_, ordinary := m.renderer(None)
	_, first := m.renderer(path.Transport)
	m.fitted, m.dialect = slices.Compact([]*markdown.Renderer{ordinary, first}), m.dialectFrom(path.Transport)
	m.gate = newGate(cfg.Secrets, m.listener())
	m.thinking.gate = newGate(cfg.Secrets, listener{text: m.ponder})
	switch base := (finalOnly{Machine: m}); {
	case path.Kind == FinalOnly:
		m.writer = &base
	case path.Kind == Blocks:
		m.writer = &blocks{finalOnly: base}
	case path.Mode == turn.ModeProgress:
		m.writer = newProgress(base)
	default:
		m.writer = &preview{finalOnly: base}
	}
	return m
}

// Apply takes the turn's next event, at a cost proportional to its size. Events after the last are
// ignored, except a Stop while blocks are still delayed.
func (m *Machine) Apply(e turn.Event, now time.Time) {
	m.advance(now)
	switch {
	case m.over():
	case e.Type == turn.Stop:
		m.stop()
	case m.ending != "":
	case e.Ends():
		m.finish(e)
	default:
		m.step(e)
		if m.overrun() != "" {
			m.finish(turn.Event{Type: turn.Error})
		}
	}
}

func (m *Machine) step(e turn.Event) {
	isStep := e.Type == turn.ToolStart || e.Type == turn.Commentary || e.Type == turn.Approval
	if isStep && !m.spend(steps, 1) {
		return
	}
	switch e.Type {
	case turn.TextDelta:
		m.hear(m.afford(replyBytes, e.Text))
	case turn.Revise:
		m.restate(m.affordAgain(e.Text))
	case turn.TextEnd:
		m.writer.endRun()
	case turn.MessageEnd:
		m.endMessage()
	case turn.ReasoningDelta:
		m.think(m.afford(reasoningBytes, e.Text))
	case turn.Commentary:
		m.endThought()
		m.comment(e.Text)
	case turn.ToolStart:
		m.interrupt()
		m.startTool(e)
	case turn.ToolProgress:
		m.noteProgress(e)
	case turn.ToolEnd:
		m.endTool(e)
	case turn.Media:
		e.Text = m.afford(replyBytes, e.Text)
		m.sendMedia(e)
	case turn.Approval:
		if m.spend(replyBytes, len(e.Text)) { // half a question must not be asked
			m.ask(e)
		}
	case turn.Decision:
		m.decide(e)
	}
}

// finish ends the turn with a Final or an Error.
func (m *Machine) finish(e turn.Event) {
	m.ending = e.Type
	var files []*message
	if e.Type == turn.Final {
		m.target = e.ReplyTo
		if !isBlank(e.Text) && !m.repeatsCaption(e) {
			m.restate(m.affordAgain(e.Text))
		}
		files = m.attach(e)
	}
	m.endMessage()
	m.writer.end()
	m.post(files...)
	m.keepThoughts()

	m.endPassing()
	m.expireQuestions()
	for _, t := range m.activity.running {
		m.cancelNotes(t)
	}
	if notice := m.overrun(); notice != "" {
		m.ending, e.Text = turn.Error, notice
	}
	switch {
	case m.ending == turn.Error:
		m.tellError(e.Text)
	case m.Answer() == "":
		m.withdrawActivity()
	}
	m.unpark()
}

// stop leaves what is shown, and drops what is not.
func (m *Machine) stop() {
	m.ending = turn.Stop
	m.timers, m.delayed, m.parked = nil, nil, nil
	for _, msg := range slices.Clone(m.changing) {
		if msg.Kind != Answer || !msg.listed() || !m.freeze(msg) {
			m.withdraw(msg)
		}
	}
	m.withdrawActivity()
}

func (m *Machine) withdrawActivity() {
	for _, msg := range m.order {
		if msg.Kind == Activity && msg.State != Withdrawn {
			m.withdraw(msg)
		}
	}
}

// over reports whether no event or timer will change the plan again.
func (m *Machine) over() bool { return m.ending != "" && len(m.delayed) == 0 }

// Desired returns what the chat should show now. It is cheap enough to call after every event.
func (m *Machine) Desired(now time.Time) Plan {
	m.advance(now)
	var plan Plan
	plan.Messages, plan.Changed = m.publish()
	if m.over() {
		plan.Ending = m.ending
		return plan
	}
	live := slices.ContainsFunc(m.changing, func(msg *message) bool { return msg.listed() && msg.State == Live })
	plan.Typing = !live && (len(m.awaited) == 0 || m.ending != "")
	plan.Deadline = m.deadline()
	return plan
}

// Answer returns the answer's Markdown so far, as the gate passed it.
func (m *Machine) Answer() string { return strings.TrimRight(m.answer.since(0), " \t\n") }

func (m *Machine) message(id int) *message {
	if id < 1 || id > len(m.byID) {
		return nil
	}
	return m.byID[id-1]
}

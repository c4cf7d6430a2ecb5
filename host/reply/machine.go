// Package reply decides what a chat should show while an agent answers. It is pure: events and
// time go in, desired messages come out.
package reply

import (
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/turn"
)

// MaxReplyBytes bounds the answer text of one turn.
const MaxReplyBytes = 2 << 20

// Config is everything that is fixed for a turn.
type Config struct {
	Settings    turn.Settings
	Manifest    *manifest.Manifest
	Destination turn.Destination
	Secrets     *redact.Set
	Seed        uint64 // the only source of randomness
}

// Machine turns one turn's events into plans.
type Machine struct {
	cfg    Config
	path   Path
	text   strings.Builder
	ending turn.EventType
	plan   []Message
}

// New returns the machine for a turn that starts now.
func New(cfg Config, _ time.Time) *Machine {
	return &Machine{cfg: cfg, path: Choose(cfg.Settings, cfg.Manifest, cfg.Destination)}
}

// Apply takes the turn's next event.
func (m *Machine) Apply(e turn.Event, _ time.Time) {
	switch {
	case m.ending != "":
	case e.Type == turn.TextDelta, e.Type == turn.Final && m.text.Len() == 0:
		m.text.WriteString(e.Text)
	}
	if m.ending == "" && e.Ends() {
		m.ending = e.Type
	}
}

// Setback takes news from the platform about a message.
func (m *Machine) Setback(_ int, s Setback, _ time.Time) {
	if s == TransportFailed {
		m.path.Transport = below(m.path.Transport, m.cfg.Manifest)
	}
}

// Desired returns what the chat should show now.
func (m *Machine) Desired(_ time.Time) Plan {
	msg := Message{ID: 1, State: Live, Transport: m.path.Transport, Revision: m.text.Len()}
	if m.ending != "" {
		msg.State = Sealed
	}
	if m.text.Len() > 0 && (m.ending != "" || msg.Transport != None) {
		m.plan = append(m.plan[:0], msg)
	}
	return Plan{Messages: m.plan, Ending: m.ending, Typing: m.ending == "" && len(m.plan) == 0}
}

// Render returns a message's content for a call on the given transport.
func (m *Machine) Render(_ int, _ Transport, _ bool) Frame {
	return Frame{Format: abi.PlainFormat, Text: m.Answer(), Plain: m.Answer()}
}

// Answer returns the answer's Markdown so far.
func (m *Machine) Answer() string { return m.cfg.Secrets.String(m.text.String()) }

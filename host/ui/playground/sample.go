package playground

import (
	_ "embed"
	"time"

	"github.com/openclawd/openclawd/host/replay"
	"github.com/openclawd/openclawd/host/turn"
)

// The pace of a model: so many characters a delta, and deltas a second.
const (
	deltaSize = 4
	deltaRate = 30
)

// Sample is a turn to try.
type Sample struct {
	ID    string `json:"id"`
	Title string `json:"title"`

	write func(*script)
}

var (
	//go:embed samples/prose.md
	prose string
	//go:embed samples/long.md
	long string
)

// Samples are the turns that come with the playground.
var Samples = []Sample{
	{"prose", "Prose, code and a table", func(s *script) { s.say(prose) }},
	{"long", "A long reply", func(s *script) { s.say(long) }},
	{"tools", "Tools, reasoning and an approval", useTools},
}

func useTools(s *script) {
	const thought = "The disk filled overnight, so something grows by itself. Logs are the usual cause. I should measure before I delete."
	s.stream(turn.ReasoningDelta, thought)
	s.after(time.Second, turn.Event{Type: turn.ToolStart, ID: "1", Name: "exec", Detail: "Measure /var", Command: "du -sh /var/*"})
	s.after(3*time.Second, turn.Event{Type: turn.ToolEnd, ID: "1"})
	s.after(time.Second/2, turn.Event{Type: turn.ToolStart, ID: "2", Name: "read", Detail: "/etc/logrotate.d/shop"})
	s.after(2*time.Second, turn.Event{Type: turn.ToolEnd, ID: "2"})
	s.after(time.Second/2, turn.Event{Type: turn.Approval, ID: "a", Text: "Delete 41 GB of logs that are older than 30 days?"})
	s.after(4*time.Second, turn.Event{Type: turn.Decision, ID: "a"})
	s.after(0, turn.Event{Type: turn.ToolStart, ID: "3", Name: "exec", Command: "find /var/log/shop -mtime +30 -delete"})
	s.after(3*time.Second, turn.Event{Type: turn.ToolEnd, ID: "3"})
	s.say("The disk is down to **38%** from 97%.\n\nThe logs were never rotated, because the rule names a folder that has moved:\n\n" +
		"- The rule says `/var/log/store`.\n- The service writes to `/var/log/shop`.\n\nCorrect that path, or it will fill up again.")
}

// script is the events of a turn, as they are being written.
type script struct {
	events []replay.Timed
	now    time.Duration
}

func (s *script) after(pause time.Duration, e turn.Event) {
	s.now += pause
	s.events = append(s.events, replay.Timed{At: s.now, Event: e})
}

func (s *script) stream(as turn.EventType, text string) {
	for e := range replay.FromMarkdown(text, deltaSize, deltaRate) {
		if e.Type == turn.TextDelta {
			s.after(time.Second/deltaRate, turn.Event{Type: as, Text: e.Text})
		}
	}
}

func (s *script) say(text string) {
	s.stream(turn.TextDelta, text)
	s.after(0, turn.Event{Type: turn.TextEnd})
	s.after(0, turn.Event{Type: turn.MessageEnd})
}

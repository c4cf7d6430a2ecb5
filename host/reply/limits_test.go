package reply_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

func TestATurnPastABoundEndsAsAnErrorAfterWhatFitted(t *testing.T) {
	paragraph := strings.Repeat("word ", 700) + "\n\n"
	for limit, event := range map[string]func(n int) turn.Event{
		"2 MiB of text":      func(int) turn.Event { return turn.Event{Type: turn.TextDelta, Text: paragraph} },
		"8 MiB of reasoning": func(int) turn.Event { return turn.Event{Type: turn.ReasoningDelta, Text: paragraph} },
		"10000 steps":        func(n int) turn.Event { return turn.Event{Type: turn.ToolStart, ID: fmt.Sprint(n), Name: "read"} },
		"100 attachments":    func(n int) turn.Event { return turn.Event{Type: turn.Media, MediaURL: fmt.Sprint(n)} },
		"10000 messages": func(n int) turn.Event {
			return turn.Event{Type: []turn.EventType{turn.TextDelta, turn.MessageEnd}[n%2], Text: "word"}
		},
	} {
		t.Run(limit, func(t *testing.T) {
			m := reply.New(baseConfig(), epoch)
			m.Apply(turn.Event{Type: turn.TextDelta, Text: "First.\n\n"}, epoch)
			var plan reply.Plan
			for n := 0; plan.Ending == "" && n < 3*reply.MaxMessages; n++ {
				m.Apply(event(n), epoch)
				plan = m.Desired(epoch)
			}
			first := m.Render(plan.Messages[0].ID, reply.None, false).Plain
			last := m.Render(plan.Messages[len(plan.Messages)-1].ID, reply.None, false).Plain
			if plan.Ending != turn.Error || !strings.HasPrefix(first, "First.") || !strings.Contains(last, "the limit of "+limit) {
				t.Errorf("the turn ends as %q, from %.20q to %.80q", plan.Ending, first, last)
			}
		})
	}
}

func TestAFinalPastTheBoundKeepsWhatFitted(t *testing.T) {
	cfg := baseConfig()
	cfg.Settings.Mode = turn.ModeOff
	m := reply.New(cfg, epoch)
	m.Apply(turn.Event{Type: turn.Final, Text: strings.Repeat("€€€ ", reply.MaxReplyBytes/8)}, epoch)
	if size, ending := len(m.Answer()), m.Desired(epoch).Ending; ending != turn.Error || size != reply.MaxReplyBytes-3 {
		t.Errorf("the turn ends as %q after %d bytes", ending, size)
	}
}

func TestAFinalThatRepeatsALongAnswerIsNotCountedTwice(t *testing.T) {
	text := strings.Repeat(strings.Repeat("word ", 700)+"\n\n", 400)
	m := reply.New(baseConfig(), epoch)
	m.Apply(turn.Event{Type: turn.TextDelta, Text: text}, epoch)
	m.Apply(turn.Event{Type: turn.Final, Text: text}, epoch)
	if ending := m.Desired(epoch).Ending; ending != turn.Final {
		t.Errorf("the turn ends as %q", ending)
	}
}

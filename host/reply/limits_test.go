package reply_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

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

// BenchmarkTurn reads the plan after every delta. Its MB/s should not fall as the size grows.
func BenchmarkTurn(b *testing.B) {
	const unit = "Sow the **peas** in March, and `cover` them at night. They sprout in a week or so.\n\n"
	paths := []struct {
		name string
		set  func(*reply.Config)
	}{
		{"final", func(c *reply.Config) { c.Settings.Mode = turn.ModeOff }},
		{"blocks", func(c *reply.Config) { c.Settings.Blocks.Enabled = new(true) }},
		{"partial", func(*reply.Config) {}},
		{"block", func(c *reply.Config) { c.Settings.Mode = turn.ModeBlock }},
		{"append", func(c *reply.Config) { c.Manifest.Messages.Edit, c.Manifest.Messages.Append = false, true }},
	}
	for _, path := range paths {
		cfg := baseConfig()
		path.set(&cfg)
		for _, size := range []int{100_000, 1_000_000} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%s/%dKB/characters", path.name, size/1000), func(b *testing.B) { benchmarkTurn(b, cfg, text, 1) })
			b.Run(fmt.Sprintf("%s/%dKB/whole", path.name, size/1000), func(b *testing.B) { benchmarkTurn(b, cfg, text, len(text)) })
		}
	}
}

func benchmarkTurn(b *testing.B, cfg reply.Config, text string, delta int) {
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		m, now := reply.New(cfg, epoch), epoch
		for at := 0; at < len(text); at += delta {
			now = now.Add(time.Millisecond)
			m.Apply(turn.Event{Type: turn.TextDelta, Text: text[at : at+delta]}, now)
			m.Desired(now)
		}
		m.Apply(turn.Event{Type: turn.Final}, now)
		if m.Desired(now).Ending != turn.Final {
			b.Fatal("the turn did not end well")
		}
	}
}

// BenchmarkTypicalReply streams 2,500 characters in tokens for ten seconds, with a frame each second.
func BenchmarkTypicalReply(b *testing.B) {
	const token, tokensPerFrame = 4, 60
	text := strings.Repeat("Sow the **peas** in March, and `cover` them at night. They sprout in a week or so, sooner in a mild year. "+
		"Thin them to a hand apart.\n\n- Water them early.\n- Net them against the pigeons, who know.\n\n", 13)[:2500]
	cfg := baseConfig()
	b.ReportAllocs()
	for b.Loop() {
		m, now := reply.New(cfg, epoch), epoch
		for at := 0; at < len(text); at += token {
			now = now.Add(time.Second / tokensPerFrame)
			m.Apply(turn.Event{Type: turn.TextDelta, Text: text[at : at+token]}, now)
			if m.Desired(now); at/token%tokensPerFrame == tokensPerFrame-1 {
				m.Render(1, reply.Edit, false)
			}
		}
		m.Apply(turn.Event{Type: turn.Final}, now)
		m.Render(1, reply.Edit, false)
	}
}

package reply_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
	"github.com/openclawd/openclawd/plugins"
)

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

// typicalText is about so many bytes of the Markdown that models write, with a span in most sentences.
func typicalText(seed uint64, size int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	several := func(between string, one func() string) string {
		parts := make([]string, 2+random.IntN(3))
		for i := range parts {
			parts[i] = one()
		}
		return strings.Join(parts, between)
	}
	sentence := func() string {
		return pick("The north bed ", "Each **new seedling** ", "A cold frame ", "*Most* of the plot ", "That hedge ") + pick(
			"wants water **before the sun is high**.", "is logged as `soil_moisture` once a day.", "dries out in 2.5 days (or less)!",
			"follows [the sowing chart](https://example.com/sowing_chart?zone=8).", "needs ~~daily~~ weekly care. 🌱",
			"does well while rain > 20 mm & the wind is low.", "可以在三月播种，一周左右就会发芽。")
	}
	blocks := []func() string{
		func() string { return several(" ", sentence) },
		func() string { return "## What to sow\n\n" + several(" ", sentence) },
		func() string { return "> " + sentence() },
		func() string { return several("\n", func() string { return "- **Spring**: " + sentence() }) },
		func() string { return several("\n", func() string { return "1. " + sentence() }) },
		func() string {
			row := func() string { return "| north | 12 kg | " + pick("**net it**", "豌豆") + " |" }
			return "| Bed | Yield | Note |\n|---|--:|---|\n" + several("\n", row)
		},
		func() string {
			return "```go\n" + several("\n", func() string { return "if rain[i] < 20 {\n\twater(&beds[i])\n}" }) + "\n```"
		},
	}
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(blocks[random.IntN(len(blocks))]() + "\n\n")
	}
	return text.String()
}

// BenchmarkTypicalReply streams 60 tokens a second, with a frame after every 50.
func BenchmarkTypicalReply(b *testing.B) {
	for _, channel := range []string{"telegram", "discord", "slack"} {
		platform, err := manifest.Parse(plugins.Manifest(channel))
		if err != nil {
			b.Fatal(err)
		}
		cfg := baseConfig()
		cfg.Manifest, cfg.Destination.Thread = platform, "thread"
		cfg.Settings.NativeTransport = channel == "slack"
		if channel == "discord" {
			cfg.Settings.TextChunkLimit, cfg.Settings.MaxLinesPerMessage = 2000, 17
		}
		for _, cfg.Settings.Mode = range []turn.Mode{turn.ModePartial, turn.ModeBlock, turn.ModeProgress} {
			for _, size := range []int{2500, 12500} {
				b.Run(fmt.Sprintf("%s/%s/%d", channel, cfg.Settings.Mode, size), func(b *testing.B) { benchmarkReplies(b, cfg, size) })
			}
		}
	}
}

func benchmarkReplies(b *testing.B, cfg reply.Config, size int) {
	replies := make([][]string, 16)
	for i := range replies {
		for token := range slices.Chunk([]rune(typicalText(uint64(i), size)), 4) {
			replies[i] = append(replies[i], string(token))
		}
	}
	b.ReportAllocs()
	for n := 0; b.Loop(); n++ {
		m, now, revisions := reply.New(cfg, epoch), epoch, map[int]int{}
		frame := func() {
			for _, msg := range m.Desired(now).Messages {
				if revision, seen := revisions[msg.ID]; !seen || revision != msg.Revision {
					revisions[msg.ID] = msg.Revision
					m.Render(msg.ID, msg.Transport, false)
				}
			}
		}
		for i, token := range replies[n%len(replies)] {
			now = now.Add(time.Second / 60)
			if m.Apply(turn.Event{Type: turn.TextDelta, Text: token}, now); i%50 == 10 {
				frame()
			}
		}
		m.Apply(turn.Event{Type: turn.Final}, now)
		frame()
	}
}

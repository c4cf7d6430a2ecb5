package reply_test

import (
	"flag"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

// TestMain gives the properties a fixed seed. -rapid.seed=0 draws a new one.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "250", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func TestNoTextIsLostOrDoubled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg := drawConfig(t)
		s := drawScript(t, cfg, allSetbacks, turn.Final, turn.Error)
		var text string
		for _, msg := range s.play(t, cfg, nil) {
			if msg.State == reply.Live || msg.State == reply.Held {
				t.Fatalf("%+v is left open", msg)
			}
			if msg.Kind == reply.Answer {
				text += msg.Plain
			}
		}
		got := wordPattern.FindAllString(text, -1)
		if s.maybe {
			got = slices.DeleteFunc(got, func(word string) bool { return !slices.Contains(s.want, word) })
		}
		if !slices.Equal(got, s.want) {
			t.Fatalf("the chat has\n%v, want\n%v", got, s.want)
		}
	})
}

func TestEveryFrameKeepsItsLimitsAndShowsNothingHidden(t *testing.T) {
	hidden := regexp.MustCompile(`sk-|Xq|HID|<t|</|NO|_RE`)
	rapid.Check(t, func(t *rapid.T) {
		cfg := drawConfig(t)
		drawScript(t, cfg, allSetbacks, turn.Final, turn.Error, turn.Stop).play(t, cfg, func(_, msg shown) {
			if msg.State == reply.Withdrawn {
				return
			}
			if cfg.Settings.Reasoning != turn.ReasoningOff {
				msg.Plain = regexp.MustCompile(`H(I(D+(EN?)?)?)?`).ReplaceAllString(msg.Plain, "")
			}
			rendered := markdown.Rendered{Text: msg.Text, Plain: msg.Plain}
			switch {
			case hidden.MatchString(msg.Plain + fmt.Sprint(msg.Tasks)):
				t.Fatalf("%+v shows what should be hidden", msg)
			case !rendered.Fits(cfg.Manifest.Formats[msg.Format]), markdown.Length(msg.Plain, manifest.UTF16) > cfg.Settings.TextChunkLimit:
				t.Fatalf("%+v is too long", msg)
			case msg.State == reply.Sealed && msg.Kind != reply.Attachment && strings.TrimSpace(msg.Text) == "":
				t.Fatalf("%+v is empty", msg)
			}
		})
	})
}

func TestATransportThatOnlyGrowsNeverTakesTextBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg := drawConfig(t)
		cfg.Settings.Blocks.Enabled, cfg.Manifest.Messages.Append = nil, true
		if stream := cfg.Manifest.Stream; stream != nil {
			stream.Update, stream.Draft = manifest.Delta, false
		} else {
			cfg.Manifest.Messages.Edit = false
		}
		setbacks := []reply.Setback{reply.StreamEnding, reply.TransportFailed}
		drawScript(t, cfg, setbacks, turn.Final, turn.Error, turn.Stop).play(t, cfg, func(before, after shown) {
			grows := before.Transport == after.Transport && (after.Transport == reply.Stream || after.Transport == reply.Append)
			if grows && before.State == reply.Live && !before.Status && after.State != reply.Withdrawn &&
				!strings.HasPrefix(after.Text, before.Text) {
				t.Fatalf("%q became %q", before.Text, after.Text)
			}
		})
	})
}

func TestNothingShownIsWithdrawnWhereThePlatformCannotDelete(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg := drawConfig(t)
		cfg.Manifest.Messages.Delete = false
		setbacks := []reply.Setback{reply.TransportFailed, reply.MediaFailed}
		drawScript(t, cfg, setbacks, turn.Final, turn.Error, turn.Stop).play(t, cfg, func(before, after shown) {
			if after.State == reply.Withdrawn && before.Text != "" {
				t.Fatalf("%+v is withdrawn", before)
			}
		})
	})
}

func TestAReplayGivesTheSameMessagesHoweverOftenThePlanIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg := drawConfig(t)
		s := drawScript(t, cfg, allSetbacks, turn.Final, turn.Error, turn.Stop)
		watched := s.play(t, cfg, func(_, _ shown) {})
		endedAt := s.endedAt
		if replayed := s.play(t, cfg, nil); !reflect.DeepEqual(watched, replayed) || !s.endedAt.Equal(endedAt) {
			t.Fatalf("watched until %v:\n%+v\nreplayed until %v:\n%+v", endedAt, watched, s.endedAt, replayed)
		}
	})
}

func TestCutsDependOnTheTextAloneWhereATransportOnlyGrows(t *testing.T) {
	parts := rapid.SampledFrom([]string{"Sow the peas. ", "water ", "**net** ", "2*3 ", "\n", "\n\n", "\n- ", "豌豆。"})
	rapid.Check(t, func(t *rapid.T) {
		cfg := baseConfig()
		cfg.Settings.TextChunkLimit = 200
		cfg.Manifest.Messages.Edit, cfg.Manifest.Messages.Append = false, true
		text := []rune(strings.Join(rapid.SliceOfN(parts, 40, 120).Draw(t, "text"), ""))
		messages := func(size int) (texts []string) {
			m := reply.New(cfg, epoch)
			for delta := range slices.Chunk(text, size) {
				m.Apply(turn.Event{Type: turn.TextDelta, Text: string(delta)}, epoch)
			}
			m.Apply(turn.Event{Type: turn.Final}, epoch)
			for _, msg := range m.Desired(epoch).Messages {
				texts = append(texts, m.Render(msg.ID, reply.Append, false).Text)
			}
			return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
		}
		if parted, whole := messages(rapid.IntRange(1, 50).Draw(t, "delta")), messages(len(text)); !slices.Equal(parted, whole) {
			t.Fatalf("in deltas %q, whole %q", parted, whole)
		}
	})
}

package markdown

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi/manifest"
)

const typicalReply = "## Watering\n\nWater the beds **early**, before the sun is high, and check `soil_moisture` " +
	"against [the chart](https://example.com/chart). Seedlings need less than you think. " +
	"Established plants do better with a long soak twice a week than with a little every day.\n\n" +
	"- Peas want *steady* moisture.\n- Kale forgives a dry spell.\n\n```go\nfor _, bed := range beds {\n\twater(bed)\n}\n```\n\n"

// shapes are texts that go on for ever: an opening, and then one part again and again.
var shapes = []struct{ name, opening, part string }{
	{"prose", "", typicalReply},
	{"paragraph", "", "The beds drain toward the pond, and the path stays dry. "},
	{"code", "```go\n", "total += rain[i] * 2\n\n"},
	{"table", "| Bed | Yield |\n|---|--:|\n", "| north | 12 kg |\n"},
	{"word", "", "abcdefghij"},
	{"quotes", "", "> "},
	{"lists", "", "- "},
	{"nesting", "", "> - > 1. > - > 1. > - deep\n"},
	{"stars", "", "*"},
	{"openers", "", "**a _b "},
	{"brackets", "", "["},
	{"links", "", "[a]("},
	{"blank", "a", "\n"},
}

func endless(opening, part string, size int) string {
	return opening + strings.Repeat(part, size/len(part))
}

var (
	packedRules = Rules{Min: 2000, Max: 4000, Renderers: fitting(entities)}
	eagerRules  = Rules{Min: 800, Max: 1200, Eager: true, MaxLines: 17, Renderers: fitting(chatMarkdown)}
)

func BenchmarkCutter(b *testing.B) {
	for _, shape := range shapes {
		for _, size := range []int{100_000, 1_000_000} {
			text := endless(shape.opening, shape.part, size)
			run := func(name string, rules Rules, delta int) {
				b.Run(fmt.Sprintf("%s/%dKB/%s", shape.name, size/1000, name), func(b *testing.B) {
					b.SetBytes(int64(len(text)))
					b.ReportAllocs()
					for b.Loop() {
						stream(text, rules, delta)
					}
				})
			}
			run("packed/characters", packedRules, 1)
			run("packed/whole", packedRules, len(text))
			run("eager/characters", eagerRules, 1)
			run("eager/whole", eagerRules, len(text))
		}
	}
}

func BenchmarkRenderWhole(b *testing.B) {
	for _, shape := range shapes {
		for _, size := range []int{100_000, 1_000_000} {
			text := endless(shape.opening, shape.part, size)
			b.Run(fmt.Sprintf("%s/%dKB", shape.name, size/1000), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					Render(text, commonMark, Complete)
				}
			})
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	frame := endless("", typicalReply, 2200)[:1800] + " and **half a [link](https://exa"
	for name, format := range map[string]manifest.Format{"ranges": entities, "markdown": chatMarkdown, "html": htmlSubset} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Render(frame, format, Healed)
			}
		})
	}
	b.Run("tail", func(b *testing.B) {
		c := NewCutter(packedRules)
		c.Write(frame)
		drain(c)
		b.ReportAllocs()
		for b.Loop() {
			c.Tail()
		}
	})
}

// Every parse allocates in proportion to what it reads, so allocation shows growth without a clock.
func TestCuttingCostsInProportionToTheText(t *testing.T) {
	allocated := func(text string) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		stream(text, Rules{Min: 200, Max: 400, Eager: true, Renderers: fitting(entities)}, 1)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	for _, shape := range shapes {
		small, large := allocated(endless(shape.opening, shape.part, 6000)), allocated(endless(shape.opening, shape.part, 24000))
		if large > 6*small {
			t.Errorf("%s: four times the text allocates %d bytes after %d", shape.name, large, small)
		}
	}
}

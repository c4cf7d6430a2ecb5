package markdown

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/turn"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line is parsed later, and overrides these
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

// author writes well-formed Markdown. Its words are numbered, so that a lost or doubled one shows.
type author struct {
	t     *rapid.T
	words int
}

func (a *author) upTo(n int) int { return rapid.IntRange(0, n).Draw(a.t, "n") }

func (a *author) pick(options ...string) string { return options[a.upTo(len(options)-1)] }

func (a *author) several(most int, between string, one func() string) string {
	parts := make([]string, 1+a.upTo(most-1))
	for i := range parts {
		parts[i] = one()
	}
	return strings.Join(parts, between)
}

func (a *author) word() string {
	a.words++
	return fmt.Sprintf(a.pick("w%d", "W%d", "word%d", "W%d.", "w%d,", "字%d。", "é%d", "w%d👩🏽‍🌾x", "a_%d", "<w%d>"), a.words)
}

func (a *author) inline(markers ...string) string {
	return a.several(6, " ", func() string {
		switch choice := a.upTo(11); {
		case choice == 7:
			return "`" + a.several(3, " ", a.word) + "`"
		case choice == 8:
			return "[" + a.several(3, " ", a.word) + "](https://x.io/a_b)"
		case choice == 9:
			return a.word() + a.pick(" - ", " 1. ", " # ", " > ", " * ", " @everyone ") + a.word()
		case choice > 9 && len(markers) > 0:
			return markers[0] + a.word() + " " + a.inline(markers[1:]...) + " " + a.word() + markers[0]
		}
		return a.word()
	})
}

func (a *author) line() string { return a.inline("**", a.pick("*", "_"), "~~") }

func prefixed(text, first, rest string) string {
	return first + strings.ReplaceAll(text, "\n", "\n"+rest)
}

func (a *author) blocks(depth int) string {
	return a.several(2+depth, "\n\n", func() string { return a.block(depth) })
}

func (a *author) block(depth int) string {
	codeLine := func() string { return a.pick("", "  ", "# ", "- ") + a.several(4, " ", a.word) }
	row := func() string { return "| " + a.word() + " | " + a.inline() + " |" }
	switch choice := a.upTo(7); {
	case choice == 2:
		return "## " + a.several(3, " ", a.word) + "\n" + a.line()
	case choice == 3:
		fence := a.pick("```", "````", "~~~")
		return fence + a.pick("", "go") + "\n" + a.several(12, a.pick("\n", "\n\n"), codeLine) + "\n" + fence
	case choice == 4:
		return "| H | K |\n|---|--:|\n" + a.several(8, "\n", row)
	case choice == 5 && depth > 0:
		return prefixed(a.blocks(depth-1), "> ", "> ")
	case choice > 5 && depth > 0:
		marker := a.pick("- ", "1. ", "* ")
		return a.several(3, a.pick("\n", "\n\n"), func() string {
			item := a.line()
			if a.upTo(2) == 2 {
				item += "\n\n" + a.blocks(depth-1)
			}
			return prefixed(item, marker, strings.Repeat(" ", len(marker)))
		})
	}
	return a.several(3, "\n", a.line)
}

func wellFormed(t *rapid.T) string { return (&author{t: t}).blocks(2) }

var fragments = []string{
	" ", " ", " ", "\n", "\n", "\n\n", "a", "word", "Two words", "3", ".", ". ", "好", "。", "：", "👩🏽‍🌾", "\t", "    ", "  ",
	"*", "**", "***", "_", "__", "~", "~~", "`", "``", "```", "~~~", "\\", "[", "]", "(", ")", "![", "](", "](https://x.io)", "\"",
	"[r]", "[r]: https://r.io", "|", "| a | b |\n", "|---|---|\n", "-", "- ", "1. ", "7. ", "> ", "# ", "-# ", "---", "=",
	"===", "$", "$$", `\(`, `\)`, `\[`, `\]`, "<br>",
	"<", ">", "<at ", "@", "@all", "everyone", "&", "&amp;", "https://x.io/", "main.py", "!", ":", "\r\n", guard,
}

// soup is markup in no order at all.
func soup(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 60).Draw(t, "soup"), "")
}

func anyText(t *rapid.T) string {
	if rapid.Bool().Draw(t, "well formed") {
		return wellFormed(t)
	}
	return strings.Repeat(soup(t), rapid.IntRange(1, 4).Draw(t, "repeats"))
}

func anyRules(t *rapid.T, smallest int) Rules {
	most := rapid.IntRange(smallest, 600).Draw(t, "max")
	format := limited(
		rapid.SampledFrom(allFormats).Draw(t, "format"),
		rapid.IntRange(2*smallest, 1200).Draw(t, "limit"),
		rapid.SampledFrom([]manifest.Unit{manifest.UTF16, manifest.CodePoints, manifest.Bytes, manifest.JSONBytes}).Draw(t, "unit"),
	)
	return Rules{
		Min: rapid.IntRange(0, most*3/4).Draw(t, "min"), Max: most,
		Prefer:        rapid.SampledFrom([]turn.Break{turn.BreakParagraph, turn.BreakNewline, turn.BreakSentence}).Draw(t, "prefer"),
		Eager:         rapid.Bool().Draw(t, "eager"),
		EachParagraph: rapid.IntRange(0, 5).Draw(t, "each paragraph") == 5,
		MaxLines:      rapid.SampledFrom([]int{0, 0, 5, 17}).Draw(t, "lines"),
		Renderers:     fitting(format),
	}
}

package markdown

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/openclawd/openclawd/abi/manifest"
)

func addSeeds(f *testing.F) {
	for i, seed := range []string{
		"# Title\n\nSome **bold _and_ more** with `code` and [a link](https://x.io/a_(b) \"title\").",
		"1. one\n1. two\n  - nested\n\n     ```go\n     code\n     ```\n> quote\n> > deeper",
		"| a | b |\n|:-:|--:|\n| `x|y` | z \\| w | extra |\n\nname | value\n--- | ---\n1 | 2",
		"See [this][ref] and ![that](<a b>) at <https://x.io> &amp; @all\r\n\r\n[ref]: https://r.io",
		"\tcode\n-\t~~~\n\t```\n**好：**好 2*3*4 __init__.py ~~gone~~\n-# small\n***",
	} {
		f.Add(seed, uint8(i))
	}
}

func formatFor(choice uint8) manifest.Format { return allFormats[int(choice)%len(allFormats)] }

func FuzzRender(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		for _, stage := range []Stage{Complete, Healed, Settled} {
			checkRanges(t, Render(text, entities, stage))
			if r := Render(text, formatFor(choice), stage); !utf8.ValidString(r.Text) {
				t.Fatalf("invalid UTF-8: %q", r.Text)
			}
		}
		if r := Render(text, Unstyled(chatMarkdown), Complete); strings.Contains(strings.ToLower(r.Text), "@here") {
			t.Fatalf("a ping got through: %q", r.Text)
		}
	})
}

func FuzzSettled(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		checkSettled(t, text, formatFor(choice), 1+len(text)/200)
	})
}

func FuzzCutter(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		most := 12 + int(choice)/4
		format := limited(formatFor(choice), 60, manifest.Bytes)
		checkPieces(t, text, Rules{Min: most / 2, Max: most, Eager: choice%3 == 0, Renderers: fitting(format)})
	})
}

func FuzzEscape(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, literal string, _ uint8) { checkEscape(t, string([]rune(literal))) })
}

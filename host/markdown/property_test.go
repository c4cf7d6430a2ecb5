package markdown

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"pgregory.net/rapid"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

// styledText lists every character that the reader sees with its styles, without what a piece may
// repeat: the headers of tables and the markers of lists.
func styledText(source string) string {
	var out strings.Builder
	l := newLayout(Standard.parse(source, Complete), &htmlSubset.Markup)
	l.layOut(l.doc.leaves)
	for _, b := range l.blocks {
		lines := b.lines
		if b.kind == tableLeaf {
			lines = slices.Concat(b.rows[1:]...)
		}
		quotes := len(slices.DeleteFunc(slices.Clone(b.path), func(c level) bool { return !c.isQuote() }))
		for _, c := range b.path {
			if c.opens && !c.carried {
				fmt.Fprintf(&out, "item%d ", c.number)
			}
		}
		for _, g := range slices.Concat(lines...) {
			if !unicode.IsSpace(g.char) && g.char != '…' {
				fmt.Fprintf(&out, "%c/%d/%d/%d%s ", g.char, g.style, b.kind, quotes, b.language)
			}
		}
	}
	return out.String()
}

func mustMatch(t rapid.TB, what, got, want string, pieces []Piece) {
	if got == want {
		return
	}
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	around := func(s string) string { return s[max(0, i-60):min(len(s), i+60)] }
	t.Fatalf("%s:\n got %q\nwant %q\npieces %q", what, around(got), around(want), texts(pieces))
}

func texts(pieces []Piece) []string {
	list := make([]string, len(pieces))
	for i, piece := range pieces {
		list[i] = piece.Text
	}
	return list
}

func TestPiecesShowEveryCharacterOnceAndInItsStyle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := wellFormed(t)
		rules := anyRules(t, 200)
		pieces := rules.Split(text)
		var shown strings.Builder
		for _, piece := range pieces {
			shown.WriteString(styledText(piece.Text))
		}
		mustMatch(t, "the pieces differ from the whole", shown.String(), styledText(text), pieces)
	})
}

// checkPieces holds for any text at all.
func checkPieces(t rapid.TB, text string, rules Rules) {
	pieces := rules.Split(text)
	text = withLF(text)
	end := 0
	for _, piece := range pieces {
		rendered := Render(piece.Text, rules.Renderers[0].format, Complete)
		switch {
		case units(piece.Text) > rules.Max, !rendered.Fits(rules.Renderers[0].format):
			t.Fatalf("too long: %q", piece.Text)
		case strings.TrimSpace(rendered.Plain) == "":
			t.Fatalf("empty: %q", piece.Text)
		case piece.Start < end || !strings.Contains(piece.Text, text[piece.Start:piece.End]):
			t.Fatalf("%q is not the text from %d to %d", piece.Text, piece.Start, piece.End)
		}
		end = piece.End
	}
	if len(pieces) == 0 {
		return
	}
	whole := pieces[0]
	for _, piece := range pieces[1:] {
		whole = Join(whole, piece)
	}
	joined := whole.Text[whole.supplied+whole.opened : len(whole.Text)-whole.closed]
	mustMatch(t, "joined pieces differ from the text", joined, text[whole.Start:whole.End], pieces)
}

func TestEveryPieceFitsAndShowsSomethingAndJoinsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkPieces(t, anyText(t), anyRules(t, 30)) })
}

func TestCutsDependOnTheTextAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, rules := anyText(t), anyRules(t, 30)
		c := NewCutter(rules)
		var pieces []Piece
		for rest := strings.ReplaceAll(withLF(text), "\n", "\r\n"); rest != ""; {
			n := rapid.IntRange(1, min(len(rest), 40)).Draw(t, "delta")
			c.Write(rest[:n])
			if rest = rest[n:]; n%3 == 0 {
				pieces = append(pieces, drain(c)...)
			}
		}
		c.Flush()
		bodies := func(pieces []Piece) (all string) {
			for _, piece := range pieces {
				all += fmt.Sprint(piece.Start, piece.End, piece.Text[piece.supplied:], "\x00")
			}
			return all
		}
		pieces = append(pieces, drain(c)...)
		mustMatch(t, "deltas changed the cuts", bodies(pieces), bodies(rules.Split(text)), pieces)
	})
}

func TestNoCutFallsInsideAGraphemeCluster(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		clusters := rapid.SampledFrom([]string{"👩🏽‍🌾", "🇯🇵", "e\u0301", "각", "1\ufe0f\u20e3", "x", "𠮷"})
		text := strings.Join(rapid.SliceOfN(clusters, 50, 400).Draw(t, "clusters"), "")
		boundaries := map[int]bool{}
		for found := graphemes.FromString(text); found.Next(); {
			boundaries[found.End()] = true
		}
		pieces := anyRules(t, 30).Split(text)
		var shown strings.Builder
		for _, piece := range pieces {
			if !boundaries[piece.End] {
				t.Fatalf("cut inside a cluster: %q", piece.Text)
			}
			shown.WriteString(Render(piece.Text, plainText, Complete).Text)
		}
		mustMatch(t, "text changed", shown.String(), text, pieces)
	})
}

func checkSettled(t rapid.TB, text string, format manifest.Format, step int) {
	shown := ""
	for end := 0; end <= len(text); end += step {
		next := Render(text[:end], format, Settled).Text
		if !strings.HasPrefix(next, shown) {
			t.Fatalf("%q took text back:\nbefore %q\n after %q", text[:end], shown, next)
		}
		shown = next
		if whole := GrowOnly.Render(text[:end], format, Complete).Text; !strings.HasPrefix(whole, shown) {
			t.Fatalf("the end of %q took text back:\nbefore %q\n after %q", text[:end], shown, whole)
		}
	}
}

func TestSettledNeverTakesTextBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := anyText(t)
		checkSettled(t, text, rapid.SampledFrom(allFormats).Draw(t, "format"), 1+len(text)/150)
	})
}

func TestAPinnedMessageOnlyGrows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, rules := wellFormed(t), anyRules(t, 200)
		rules.Eager, rules.Dialect = false, GrowOnly
		format, c, shown := rules.Renderers[0].format, NewCutter(rules), ""
		show := func(source string, stage Stage) {
			next := GrowOnly.Render(source, format, stage)
			if !strings.HasPrefix(next.Text, shown) || !next.Fits(format) || units(source) > rules.Max {
				t.Fatalf("%q does not fit or extend:\nbefore %q\n after %q", source, shown, next.Text)
			}
			if shown = next.Text; stage == Complete {
				shown = ""
			}
		}
		for text != "" {
			n := rapid.IntRange(1, min(len(text), 80)).Draw(t, "delta")
			c.Write(text[:n])
			if text = text[n:]; text == "" {
				c.Flush()
			}
			for _, piece := range drain(c) {
				show(piece.Text, Complete)
			}
			if n%16 == 15 {
				if piece, ok := c.Cut(); ok {
					show(piece.Text, Complete)
				}
			}
			tail := c.Tail()
			show(tail.Text, Settled)
			c.Pin(tail.End + n%2*1000) // a caller may pin all that it wrote
		}
	})
}

func TestARendererGivesWhatANewOneWouldWhateverItRenderedBefore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.Custom(anyText), 1, 4).Draw(t, "parts"), "\n\n")
		format := rapid.SampledFrom(allFormats).Draw(t, "format")
		r, dialect, end := NewRenderer(format), Standard, 0
		for range 40 {
			end = min(max(end+rapid.IntRange(-20, 10+len(text)/8).Draw(t, "step"), 0), len(text))
			source, stage := text[:end], rapid.SampledFrom([]Stage{Healed, Healed, Complete, Settled, overdue}).Draw(t, "stage")
			switch rapid.IntRange(0, 9).Draw(t, "change") {
			case 8:
				source += rapid.SampledFrom(fragments).Draw(t, "other end")
			case 9:
				dialect = Standard + GrowOnly - dialect
			}
			got, want := r.Render(source, dialect, stage), dialect.Render(source, format, stage)
			if got.awaited, want.awaited = nil, nil; !reflect.DeepEqual(got, want) {
				t.Fatalf("%q gives\n%+v, want\n%+v", source, got, want)
			}
		}
	})
}

func TestHealedFramesShowNoMarkup(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := wellFormed(t)
		for end := 0; end < len(text); end += 1 + len(text)/100 {
			frame := Render(text[:end], htmlSubset, Healed).Plain
			for _, markup := range []string{"**", "~", "`", "[", "]", "http", "--", "##"} {
				if strings.Contains(frame, markup) {
					t.Fatalf("%q shows %q:\n%q", text[:end], markup, frame)
				}
			}
		}
	})
}

// checkRanges holds a rendering to the strictest platform's rules for spans.
func checkRanges(t rapid.TB, r Rendered) {
	if !utf8.ValidString(r.Text) {
		t.Fatalf("invalid UTF-8: %q", r.Text)
	}
	isCode := func(s *abi.Span) bool { return s.Style == abi.Span_STYLE_CODE || s.Style == abi.Span_STYLE_PRE }
	for i, s := range r.Spans {
		if s.Length == 0 || int(s.Start+s.Length) > units(r.Text) {
			t.Fatalf("span %v is empty or outside %q", s, r.Text)
		}
		for _, outer := range r.Spans[:i] {
			if outerEnd := outer.Start + outer.Length; s.Start < outerEnd &&
				(s.Start+s.Length > outerEnd || s.Style == outer.Style || isCode(outer) || isCode(s) && outer.Style != abi.Span_STYLE_QUOTE) {
				t.Fatalf("span %v clashes with %v in %q", s, outer, r.Text)
			}
		}
	}
}

func TestRangesNestAndNeverOverlapCode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := anyText(t)
		checkRanges(t, Render(text, entities, Complete))
		checkRanges(t, Render(text[:rapid.IntRange(0, len(text)).Draw(t, "end")], entities, Healed))
	})
}

func checkEscape(t rapid.TB, literal string) {
	visible := func(text string) string {
		return strings.Join(strings.Fields(strings.ReplaceAll(text, guard, "")), " ")
	}
	if got := Render(Escape(literal), plainText, Complete).Text; visible(got) != visible(literal) && !isInvisible(literal) {
		t.Fatalf("%q, escaped as %q, shows %q", literal, Escape(literal), got)
	}
}

func TestEscapedTextShowsAsItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkEscape(t, soup(t)) })
}

package markdown

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/turn"
)

// expectPieces checks the pieces of a text, written all at once and byte by byte.
func expectPieces(t *testing.T, rules Rules, text string, want ...string) {
	t.Helper()
	for _, delta := range []int{len(text), 1} {
		if got := texts(stream(text, rules, delta)); !slices.Equal(got, want) {
			t.Errorf("in deltas of %d:\n got %q\nwant %q", delta, got, want)
		}
	}
}

// expectMessages checks what the pieces of a text look like in a format.
func expectMessages(t *testing.T, rules Rules, format manifest.Format, text string, want ...string) {
	t.Helper()
	rules.Renderers = fitting(format)
	var got []string
	for _, piece := range stream(text, rules, 1) {
		got = append(got, Render(piece.Text, format, Complete).Text)
	}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func numbered(pattern string, from, to int) string {
	var text strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintf(&text, pattern, i)
	}
	return text.String()
}

func TestTextThatFitsIsNotCut(t *testing.T) {
	expectPieces(t, Rules{Min: 1, Max: 14}, "\n\nOne.\n\nTwo two.\n", "One.\n\nTwo two.")
}

func TestPackedPiecesEndAtTheLastBreakOfTheBestKind(t *testing.T) {
	rules := Rules{Min: 5, Max: 24}
	expectPieces(t, rules, "aaaaa\n\nbbb\n\ncc\ndd. Ee ff gg", "aaaaa\n\nbbb", "cc\ndd. Ee ff gg")
	expectPieces(t, rules, "aaaaa\nbbb\ncc dd. Ee ff gg hh", "aaaaa\nbbb", "cc dd. Ee ff gg hh")
	expectPieces(t, rules, "Aaaaa. Bbb. Cc dd ee ff gg hh", "Aaaaa. Bbb.", "Cc dd ee ff gg hh")
	expectPieces(t, rules, "aaaaa bbb cc dd ee ff gggg hh", "aaaaa bbb cc dd ee ff", "gggg hh")
	expectPieces(t, rules, "abcdefghijklmnopqrstuvwxyz", "abcdefghijklmnopqrstuvwx", "yz")
}

func TestABreakBelowTheMinimumIsPassedOver(t *testing.T) {
	expectPieces(t, Rules{Min: 10, Max: 20}, "Hi.\n\none two three four five", "Hi.\n\none two three", "four five")
}

func TestABetterBreakCountsAsThePreferredOne(t *testing.T) {
	text := "Aaaaa.\n\nBbb. Cc\ndd ee ff gg hh"
	expectPieces(t, Rules{Min: 5, Max: 24, Prefer: turn.BreakNewline}, text, "Aaaaa.\n\nBbb. Cc", "dd ee ff gg hh")
	expectPieces(t, Rules{Min: 4, Max: 24, Prefer: turn.BreakSentence, Eager: true}, text, "Aaaaa.", "Bbb.", "Cc\ndd ee ff gg hh")
}

func TestEagerPiecesLeaveAtTheFirstPreferredBreakPastTheMinimum(t *testing.T) {
	c := NewCutter(Rules{Min: 8, Max: 500, Eager: true})
	c.Write("One.\n\nTwo two.\n")
	if pieces := drain(c); len(pieces) > 0 {
		t.Fatalf("cut before the paragraph ended: %q", texts(pieces))
	}
	c.Write("\n")
	if got := texts(drain(c)); !slices.Equal(got, []string{"One.\n\nTwo two."}) {
		t.Errorf("after the blank line: %q", got)
	}
}

func TestSentencesEndByUnicodeRules(t *testing.T) {
	rules := Rules{Min: 1, Max: 100, Prefer: turn.BreakSentence, Eager: true}
	expectPieces(t, rules, "Pi is 3.14, e.g. here. **Yes!** See x.io/?a=B now.", "Pi is 3.14, e.g. here.", "**Yes!**", "See x.io/?a=B now.")
	expectPieces(t, rules, "下雨了。浇水吗？不用！", "下雨了。", "浇水吗？", "不用！")
}

func TestCRLFGivesThePiecesOfLF(t *testing.T) {
	expectPieces(t, Rules{Min: 1, Max: 12}, "one\r\n\r\n```\r\ntwo\r\n```\r\n", "one", "```\ntwo\n```")
}

func TestACodeBlockThatFitsAPieceIsKeptWhole(t *testing.T) {
	block := "```go\none()\ntwo()\nthree()\n```"
	expectPieces(t, Rules{Min: 20, Max: 32}, "Like so:\n"+block, "Like so:", block)
}

func TestALongCodeBlockIsCutBetweenLinesAndReopensInItsLanguage(t *testing.T) {
	expectPieces(t, Rules{Min: 10, Max: 36}, "````py title=x\nif a:\n    b()\n    ```\n    c()\n````",
		"````py title=x\nif a:\n    b()\n````", "````py\n    ```\n    c()\n````")
}

func TestCodeReopensInsideItsQuoteAndItsItem(t *testing.T) {
	expectMessages(t, Rules{Max: 36}, commonMark, "> ```sh\n> first line\n> second line\n> ```",
		"> ```sh\n> first line\n> ```", "> ```sh\n> second line\n> ```")
	expectMessages(t, Rules{Max: 44}, commonMark, "1. ```sh\n   first line\n     second line\n   ```",
		"1. ```sh\n   first line\n   ```", "```sh\n  second line\n```")
}

func TestIndentedCodeStaysCode(t *testing.T) {
	expectMessages(t, Rules{Max: 20}, chatMarkdown, "    if *a*:\n        b()", "```\nif *a*:\n```", "```\n    b()\n```")
}

func TestAnUnfinishedCodeBlockIsClosedAtTheEnd(t *testing.T) {
	expectPieces(t, Rules{Max: 50}, "```go\nx := ", "```go\nx :=\n```")
}

func TestAnOversizedInfoStringIsLeftOut(t *testing.T) {
	expectMessages(t, Rules{Min: 50, Max: 100}, chatMarkdown, "Look:\n```ini"+numbered(" key%d=on", 1, 200)+"\nbody\n```",
		"Look:", "```ini\nbody\n```")
}

func TestEmphasisAndQuotesReopen(t *testing.T) {
	expectPieces(t, Rules{Max: 24}, "> **one _two three four_ five**", "> **one _two three_**", "> **_four_ five**")
}

func TestBoldLongerThanManyPiecesStaysBold(t *testing.T) {
	for _, piece := range stream("**"+numbered("word%d ", 1, 200)+"end**", Rules{Min: 25, Max: 50}, 1) {
		if shown := Render(piece.Text, chatMarkdown, Complete); shown.Text != "**"+shown.Plain+"**" || strings.Contains(shown.Plain, "*") {
			t.Fatalf("%q is not bold", piece.Text)
		}
	}
}

func TestALinkStaysWhole(t *testing.T) {
	link := "[the full plan](https://x.io/p)"
	expectPieces(t, Rules{Min: 20, Max: 36}, "Please read "+link+" soon", "Please read", link+" soon")
}

func TestALabelTooLongForAPieceIsLinkedInEach(t *testing.T) {
	expectPieces(t, Rules{Max: 28}, "[one two three four](https://x.io)", "[one two](https://x.io)", "[three four](https://x.io)")
}

func TestTextAtACutDoesNotTurnIntoMarkup(t *testing.T) {
	expectMessages(t, Rules{Max: 12}, plainText, "the total is - 5 or even # 6", "the total is", "- 5 or even", "# 6")
	expectMessages(t, Rules{Max: 12}, plainText, strings.Repeat("*", 18)+"!", "***********", "*******!")
	expectMessages(t, Rules{Max: 12}, chatMarkdown, "the total is 1. Or so", "the total is", `1\. Or so`)
	expectMessages(t, Rules{Max: 20}, plainText, "run ```one two three four five``` now", "run one two", "three four", "five now")
}

func TestAnOrderedListKeepsItsNumbers(t *testing.T) {
	rules := Rules{Max: 22}
	expectMessages(t, rules, plainText, "8. eight\n9. nine\n10. ten\n11. eleven", "8. eight\n9. nine", "10. ten\n11. eleven")
	expectMessages(t, rules, plainText, "1. first\n1. second\n1. third\n1. last", "1. first\n2. second", "3. third\n4. last")
}

func TestSubitemsStayNested(t *testing.T) {
	expectMessages(t, Rules{Max: 32}, commonMark, "1. one\n2. two\n   - gate\n   - hinge", "1. one", "2. two\n   - gate\n   - hinge")
	expectMessages(t, Rules{Max: 32}, commonMark, "1. one\n   - gate\n   - hinge\n   - latch\n2. two",
		"1. one\n   - gate\n   - hinge", "- …\n  - latch\n2. two")
}

func TestAnItemCutInTwoShowsItsNumberOnce(t *testing.T) {
	expectMessages(t, Rules{Max: 30}, commonMark, "7. Dig the whole bed over. Rake it.\n8. Sow.",
		"7. Dig the whole bed over.", "Rake it.\n\n8. Sow.")
}

func TestATableIsCutBetweenRowsAndRepeatsItsHeader(t *testing.T) {
	head := "| a | b |\n|---|---|\n"
	expectPieces(t, Rules{Max: 44}, head+"| 1 | 2 |\n| 3 | 4 |\n| 5 | 6 |", head+"| 1 | 2 |\n| 3 | 4 |", head+"| 5 | 6 |")
}

func TestARowTooLongForAPieceGoesOnInItsColumn(t *testing.T) {
	head := "| a | b |\n|---|---|\n"
	expectMessages(t, Rules{Max: 40}, commonMark, head+"| 1 | one two three four five |",
		head+"| 1 | one two three |", head+"|  | four five |")
}

func TestAHeadingStaysWithWhatFollows(t *testing.T) {
	expectPieces(t, Rules{Min: 1, Max: 100, Eager: true}, "Intro.\n\n# Title\n\nBody.", "Intro.", "# Title\n\nBody.")
	expectPieces(t, Rules{Min: 12, Max: 20}, "Intro.\n\n# A title\n\nBodies follow.", "Intro.", "# A title\n\nBodies", "follow.")
}

func TestEachParagraphIsAPieceButCodeIsNotParted(t *testing.T) {
	expectPieces(t, Rules{Min: 15, Max: 20, EachParagraph: true}, "a\nb\n\n```\nc\n\nd\n```\n\none two three four five",
		"a\nb", "```\nc\n\nd\n```", "one two three four", "five")
}

func TestTheLineCapOverridesTheMinimumButSparesCodeAndTables(t *testing.T) {
	rules := Rules{Min: 100, Max: 200, MaxLines: 3}
	expectPieces(t, rules, "a\nb\nc\nd\ne", "a\nb\nc", "d\ne")
	block, table := "```\n1\n2\n3\n```", "| a |\n|---|\n| 1 |\n| 2 |"
	expectPieces(t, rules, "a\n"+block+"\n"+table+"\nz", "a", block, table, "z")
	if !rules.Fits(block) || rules.Fits("a\nb\nc\nd") {
		t.Error("Fits disagrees with the cutter about the line cap")
	}
}

func TestNoPieceIsEmpty(t *testing.T) {
	expectPieces(t, Rules{Max: 10, EachParagraph: true}, " \n\n>\n\n```\n\n```\n\n\u00a0\n"+strings.Repeat(" ", 99))
	expectPieces(t, Rules{Max: 10}, "a"+strings.Repeat("\n", 99)+"b", "a", "b")
}

func TestPiecesFitEachFormatInItsOwnUnit(t *testing.T) {
	rules := Rules{Min: 50, Max: 100}
	expectMessages(t, rules, limited(plainText, 9, manifest.Bytes), "一二三四", "一二三", "四")
	expectMessages(t, rules, limited(plainText, 3, manifest.CodePoints), "🌱🌱🌱🌱", "🌱🌱🌱", "🌱")
	expectMessages(t, rules, limited(plainText, 5, manifest.UTF16), "🌱🌱🌱", "🌱🌱", "🌱")
	expectMessages(t, rules, limited(mrkdwn, 14, manifest.Bytes), "a&b c&d e&f", "a&amp;b", "c&amp;d", "e&amp;f")
}

func TestACapOnSpansOrTablesCutsRatherThanLosesStyle(t *testing.T) {
	fewSpans, oneTable := chatMarkdown, commonMark
	fewSpans.Markup.MaxSpans, oneTable.Markup.MaxTables = 2, 1
	expectMessages(t, Rules{Min: 50, Max: 100}, fewSpans, "**a** **b** **c**", "**a** **b**", "**c**")
	table := "| a |\n|---|\n| 1 |"
	expectMessages(t, Rules{Min: 50, Max: 100}, oneTable, table+"\n\n"+table, table, table)
}

func TestAPreviewRollsOverSoonAfterARenderedCap(t *testing.T) {
	c := NewCutter(Rules{Min: 2000, Max: 4000, Renderers: fitting(mrkdwn)})
	written := 0
	for ; len(drain(c)) == 0; written++ {
		c.Write("天气很好。")
		if tail := c.Tail(); !Render(tail.Text, mrkdwn, Healed).Fits(mrkdwn) {
			t.Fatalf("a tail of %d bytes does not fit", len(tail.Text))
		}
	}
	if bytes := written * len("天气很好。"); bytes > mrkdwn.Limit+250 {
		t.Errorf("the first piece came only after %d bytes", bytes)
	}
}

func TestTheTailIsRightOnItsOwn(t *testing.T) {
	c := NewCutter(Rules{Max: 60})
	c.Write("```go\n" + numbered("line(%d)\n", 1, 11))
	drain(c)
	if got := Render(c.Tail().Text, chatMarkdown, Healed).Text; got != "```go\n"+numbered("line(%d)\n", 7, 11)+"```" {
		t.Errorf("the tail shows %q", got)
	}
}

func TestAForcedCutTakesTheLastGoodBreak(t *testing.T) {
	c := NewCutter(Rules{Min: 500, Max: 1000})
	c.Write("The first sentence ends here. The next **is not")
	if piece, ok := c.Cut(); !ok || piece.Text != "The first sentence ends here." || c.Tail().Text != "The next **is not" {
		t.Errorf("cut %q, leaving %q", piece.Text, c.Tail().Text)
	}
	if piece, ok := NewCutter(Rules{Max: 10}).Cut(); ok {
		t.Errorf("cut %q out of nothing", piece.Text)
	}
}

func TestNoCutFallsInPinnedText(t *testing.T) {
	c := NewCutter(Rules{Min: 5, Max: 30})
	c.Write("First part.\n\nThe second is lo")
	c.Pin(c.Tail().End)
	c.Write("nger than fits.")
	c.Flush()
	if got, want := texts(drain(c)), []string{"First part.\n\nThe second is", "longer than fits."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestATailLeavesRoomForTheFenceThatWillCloseIt(t *testing.T) {
	c := NewCutter(Rules{Max: 16})
	c.Write("```\nfirst\nlater\n-")
	if got := Render(c.Tail().Text, plainText, Settled).Text; got != "first" {
		t.Errorf("settled %q, which no piece could hold", got)
	}
}

func TestNeighboursJoinToWhatStoodBetweenThem(t *testing.T) {
	text := "**one two three four five**\n\n\n```go\n" + numbered("call(%d)\n", 1, 9) + "```\n" + strings.Repeat("x", 70)
	var whole Piece
	for _, piece := range (Rules{Max: 22}).Split(text) {
		if units(piece.Text) > 22 {
			t.Errorf("%q is too long", piece.Text)
		}
		whole = Join(whole, piece)
	}
	if whole.Text != text || whole.End != len(text) {
		t.Errorf("joined to %q, ending at %d", whole.Text, whole.End)
	}
}

func TestAReferenceResolvesAcrossACutIfItsDefinitionIsKnown(t *testing.T) {
	text := "See [the plan][p].\n\n" + strings.Repeat("Filler. ", 30) + "\n\n[p]: https://x.io\n"
	first := func(delta int) string {
		return Render(stream(text, Rules{Min: 10, Max: 100}, delta)[0].Text, chatMarkdown, Complete).Text
	}
	if got := first(len(text)); got != "See [the plan](https://x.io)." {
		t.Errorf("with the definition known: %q", got)
	}
	if got := first(1); got != `See \[the plan\]\[p\].` {
		t.Errorf("with the definition yet to come: %q", got)
	}
}

func TestAnEagerPieceWaitsForADefinitionThatIsNear(t *testing.T) {
	expectMessages(t, Rules{Min: 1, Max: 100, Eager: true}, chatMarkdown, "See [it][p].\n\nMore.\n\n[p]: https://x.io\n\nEnd.",
		"See [it](https://x.io).\n\nMore.", "End.")
}

func TestMaxAlsoBoundsWhatATableTurnsInto(t *testing.T) {
	table := "| Bed | Hours of sun in summer | Litres of water in a dry week |\n|-|-|-|\n" + strings.Repeat("| a | 6 | 40 |\n", 10)
	for _, piece := range (Rules{Min: 150, Max: 300, Renderers: fitting(entities)}).Split(table) {
		if shown := Render(piece.Text, entities, Complete).Plain; units(shown) > 300 {
			t.Errorf("%d units show: %q", units(shown), shown)
		}
	}
}

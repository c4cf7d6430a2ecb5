package markdown

import (
	"math"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// window is the unfinished piece and some of the text after it, parsed as a text of its own.
// It decides where the piece ends. Its positions count from the start of the opener.
type window struct {
	rules *Rules
	text  string
	doc   *document
	body  int    // where the opener ends
	shown string // the start of the text that was shown as Settled, if any

	floor  int     // no cut may end before it
	reach  int     // the text before it fits
	capped bool    // a format's cap sets the reach, rather than Max
	load   float64 // how full the piece is; above 1 if there is text beyond the reach
	grain  []grain
	capAt  *capSearch // shared by the windows of one piece
}

// capSearch is where, before a position, a format's cap falls. Finding that costs a dozen
// renderings, and it is the same at each checkpoint for which a full piece waits.
type capSearch struct{ before, at int }

func newWindow(rules *Rules, opener, text string, stage Stage) *window {
	w := &window{rules: rules, text: opener + text, body: len(opener), floor: len(opener) + 1, reach: len(opener) + len(text)}
	w.capAt = new(capSearch)
	w.doc = rules.Dialect.parse(w.text, stage)
	return w
}

// measure finds the reach.
func (w *window) measure() {
	w.reach = advance(w.text, w.rules.Max)
	for room := w.rules.Max - units(w.text[:w.reach]); w.reach > w.body; {
		if units(w.closer(w.inside(min(w.reach, len(trimBlankEnd(w.doc.src)))))) <= room {
			break
		}
		r, size := utf8.DecodeLastRuneInString(w.text[:w.reach])
		w.reach, room = w.reach-size, room+unitsOf(r)
	}
	overloads := func(end int) bool { return w.rules.load(wholeRunes(w.text[:end]), overdue) > 1 }
	if w.reach == len(w.text) {
		w.load = w.rules.load(w.text, w.doc.stage)
		w.capped = w.load > 1
	} else {
		w.load = math.Inf(1)
		w.capped = w.reach == w.capAt.before && w.capAt.at < w.reach || overloads(w.reach)
	}
	if !w.capped {
		return
	}
	if w.capAt.before != w.reach {
		*w.capAt = capSearch{w.reach, sort.Search(w.reach, func(end int) bool { return overloads(end + 1) })}
	}
	w.reach = len(wholeRunes(w.text[:w.capAt.at]))
}

// visibleEnd is how much of the text a preview can show. That is never less than it has pinned.
func (w *window) visibleEnd() int {
	w.measure()
	if w.reach == len(w.text) {
		return w.reach
	}
	end := w.lastCluster(w.reach)
	if len(w.shown) <= end || units(w.shown) > w.rules.Max {
		return end
	}
	if w.rules.load(w.shown, Healed) <= 1 && w.fits(w.inside(shownEnd(w.shown))) {
		return len(w.shown)
	}
	return end
}

// pin raises the floor to the end of what has been shown.
func (w *window) pin() {
	if w.shown == "" {
		return
	}
	end := shownEnd(w.shown)
	if end > w.reach && w.reach < len(w.text) && (end > len(w.text) || !w.fits(w.inside(end))) {
		end = shownEnd(w.shown[:w.reach]) // no Tail went further
	}
	w.floor = max(w.floor, end)
	w.reach = min(max(w.reach, w.floor), len(w.text))
}

// shownEnd is where the settled part of a text ends.
func shownEnd(text string) int {
	leaves := GrowOnly.parse(text, Settled).leaves
	if len(leaves) == 0 {
		return 0
	}
	return leaves[len(leaves)-1].end
}

// minimum is the position at which a piece has Min units.
func (w *window) minimum() int {
	if w.rules.Min <= 0 {
		return 0
	}
	return advance(w.text, w.rules.Min-1) + 1
}

// isSure reports whether later text can neither undo a break nor change how the next piece reopens.
func (w *window) isSure(c cut) bool {
	switch {
	case w.doc.stage != Healed:
		return true
	case c.next > w.doc.sure:
		return false
	case c.place == atTip:
		return c.kind == paragraphBreak && len(c.leaf.path) == 0
	case c.kind == sentenceBreak: // "etc. 3 more" goes on, which only its next letter tells
		return strings.ContainsFunc(w.text[c.next:], unicode.IsLetter)
	}
	return true
}

func (w *window) fits(c cut) bool {
	text := w.text[:c.end] + w.closer(c)
	return units(text)+w.roomForDefinitions(c) <= w.rules.Max && w.rules.load(text, Complete) <= 1
}

// roomForDefinitions is what a cut leaves free, so that definitions from further on can be supplied.
func (w *window) roomForDefinitions(c cut) int {
	const typical = 100
	if c.place == atEnd || c.place == blind || w.shown != "" {
		return 0
	}
	awaited := sort.Search(len(w.doc.awaited), func(i int) bool { return w.doc.awaited[i].position >= c.end })
	return min(awaited*typical, (w.rules.Max-w.rules.Min)/2)
}

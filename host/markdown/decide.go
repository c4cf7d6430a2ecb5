package markdown

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// decide finds the piece's end, unless that takes more text.
func (w *window) decide() (cut, bool) {
	w.measure()
	end := max(w.body, len(trimBlankEnd(w.text)))
	overflows := w.reach < end || w.doc.stage == overdue
	if overflows || w.rules.Eager || w.rules.EachParagraph || w.rules.MaxLines > 0 {
		w.pin()
	}
	if early, ok := w.cutEarly(); ok {
		return early, true
	}
	if !overflows {
		if w.doc.stage != Complete {
			return cut{}, false
		}
		if all := (cut{place: atEnd, leaf: w.leafAt(end), end: end, next: len(w.text)}); w.fits(all) {
			return all, true
		}
	}
	return w.cutToFit()
}

// cutEarly finds a cut that the rules want although the piece is not full.
func (w *window) cutEarly() (cut, bool) {
	eager, isEager := w.cutEagerly()
	tall, isTall := w.cutByLines()
	if isTall && (!isEager || tall.end < eager.end) {
		return tall, true
	}
	return eager, isEager
}

// cutEagerly takes the first preferred break. While a reference lacks its definition, it waits.
func (w *window) cutEagerly() (cut, bool) {
	kind, from := paragraphBreak, 0
	switch {
	case w.rules.EachParagraph:
	case w.rules.Eager:
		kind, from = w.rules.preferred(), w.minimum()
	default:
		return cut{}, false
	}
	for _, c := range w.breaks(kind, from) {
		waits := w.doc.stage == Healed && len(w.doc.awaited) > 0 && w.doc.awaited[0].position < c.end
		if waits || !w.isSure(c) {
			break
		}
		if !w.partsReference(c) {
			return c, w.fits(c)
		}
	}
	return cut{}, false
}

// partsReference reports whether a cut would leave a link without a definition that is just ahead.
func (w *window) partsReference(c cut) bool {
	for _, d := range w.doc.definitions {
		if d.firstUse < c.end && c.end <= d.position {
			return true
		}
	}
	return false
}

// cutByLines ends a piece that is too tall, between its lines but never inside code or a table.
func (w *window) cutByLines() (cut, bool) {
	if w.rules.MaxLines == 0 || len(w.doc.leaves) == 0 {
		return cut{}, false
	}
	leaves := w.doc.leaves
	limit := leaves[0].start - 1
	for range w.rules.MaxLines {
		limit = lineEnd(w.text, min(limit+1, len(w.text)))
	}
	if limit >= leaves[len(leaves)-1].end {
		return cut{}, false
	}
	breaks := slices.DeleteFunc(w.breaks(subitemBreak, 0), func(c cut) bool { return c.place == atTip || !w.isSure(c) })
	over := sort.Search(len(breaks), func(i int) bool { return breaks[i].end > limit })
	for kind := w.rules.preferred(); kind <= subitemBreak; kind++ {
		good := slices.DeleteFunc(slices.Clone(breaks[:over]), func(c cut) bool {
			leadsIn := lastRune(w.text[:c.end]) == ':'
			return c.kind > kind || leadsIn || strings.Count(w.text[c.end:limit], "\n") > w.rules.MaxLines/2
		})
		if c, ok := w.last(good); ok {
			return c, true
		}
	}
	return w.last(breaks[:min(max(over, 1), len(breaks))])
}

// cutToFit ends a piece that is full, at the last break of the best kind.
func (w *window) cutToFit() (cut, bool) {
	if c, ok := w.skipInfoString(); ok {
		return c, true
	}
	least := w.minimum()
	if w.capped && least >= w.reach {
		least = w.reach / 2
	}
	// No break inside what is at the reach can beat a paragraph's, so there is no need to wait for its end.
	if w.rules.preferred() == paragraphBreak {
		if c, ok := w.last(w.breaks(paragraphBreak, least)); ok && w.isSure(c) {
			return c, true
		}
	}
	keeps, known := w.release()
	if !known || w.doc.stage == Healed && w.doc.sure < w.reach {
		return cut{}, false
	}
	if c, ok := w.best(least); ok {
		return c, true
	}
	if w.capped {
		least = min(least, w.reach/2)
	}
	type search struct {
		kind breakKind
		from int
	}
	searches := []search{{spaceBreak, least}, {hardBreak, least}, {spaceBreak, 0}, {hardBreak, 0}, {awkwardBreak, 0}}
	if keeps {
		searches[0].from = 0
	}
	for _, s := range searches {
		if c, ok := w.last(w.breaks(s.kind, s.from)); ok {
			return c, true
		}
	}
	return w.cutBlindly(), true
}

// cutNow ends a piece that is not full.
func (w *window) cutNow() (cut, bool) {
	w.measure()
	w.pin()
	w.reach = max(min(w.reach, w.doc.sure), min(w.floor, len(w.text)))
	if c, ok := w.best(w.reach / 2); ok {
		return c, true
	}
	if c, ok := w.last(w.breaks(spaceBreak, 0)); ok {
		return c, true
	}
	breaks := w.breaks(awkwardBreak, 0)
	return w.last(slices.DeleteFunc(breaks, func(c cut) bool { return !w.doc.endsWord(c.end) && c.end != w.floor }))
}

// best finds the last break of the best kind, from a position on.
func (w *window) best(from int) (cut, bool) {
	for kind := w.rules.preferred(); kind <= spaceBreak; kind++ {
		if c, ok := w.last(w.breaks(kind, from)); ok {
			return c, true
		}
	}
	return cut{}, false
}

// last finds a late one of some cuts that fits: the last, unless more than a few in a row do not.
func (w *window) last(cuts []cut) (cut, bool) {
	const thorough = 8
	stride := 1
	for i, tried := len(cuts)-1, 0; i >= 0; tried++ {
		if w.fits(cuts[i]) {
			return cuts[i], true
		}
		if tried >= thorough {
			stride *= 2
		}
		i -= max(1, min(stride, i))
	}
	return cut{}, false
}

// cutBlindly gives up on the markup, when even that does not fit, and cuts between characters.
func (w *window) cutBlindly() cut {
	for end, stride := w.reach, 1; end > w.body; end, stride = end-stride, stride*2 {
		next := w.lastCluster(end)
		c := cut{place: blind, end: max(w.body, len(trimBlankEnd(w.text[:next]))), next: next}
		if next > w.body && w.fits(c) {
			return c
		}
	}
	if w.body > 0 && w.text[:w.body] != guard { // the opener leaves no room, so it goes
		return cut{place: blind, end: w.body, next: w.body}
	}
	_, size := utf8.DecodeRuneInString(w.text[w.body:])
	return cut{place: blind, end: w.body + size, next: w.body + size}
}

// skipInfoString drops what follows the language on a fence that starts the piece, if it is long.
func (w *window) skipInfoString() (cut, bool) {
	const long = 64
	if len(w.doc.leaves) == 0 {
		return cut{}, false
	}
	first := &w.doc.leaves[0]
	if f := first.fence; f == nil || f.end-max(f.start+len(f.marker), w.body) < min(long, w.rules.Max/2+1) {
		return cut{}, false
	}
	return cut{place: inFence, leaf: first, end: w.body, next: min(first.fence.end+1, len(w.text))}, true
}

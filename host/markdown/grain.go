package markdown

import (
	"slices"
	"strings"
)

// grain says how well the text takes a cut at a position.
type grain uint8

const (
	free  grain = iota
	kept        // inside something that is better whole
	solid       // inside markup, where no piece could end or start
)

func (w *window) grainAt(position int) grain {
	if w.grain == nil {
		w.markGrain(nil)
	}
	return w.grain[position]
}

// markGrain keeps whole every unit but those that are released.
func (w *window) markGrain(released []extent) {
	w.grain = make([]grain, len(w.text)+1)
	for i := range w.doc.leaves {
		l := &w.doc.leaves[i]
		for unit := range l.units {
			if !slices.Contains(released, unit) {
				w.mark(kept, unit.start+1, unit.end-1)
			}
		}
		if l.kind != codeLeaf {
			w.markMarkup(l)
		}
	}
}

func (w *window) markMarkup(l *leaf) {
	if l.kind == tableLeaf {
		w.mark(solid, l.start, l.lines[tableHead-1].end)
	}
	for _, line := range l.lines {
		if text := w.doc.text(line.extent); strings.HasPrefix(text, "```") { // only its later backticks keep it from being a fence
			w.mark(solid, line.start+1, line.start+strings.LastIndexByte(text, '`'))
		}
	}
	styledUntil := map[style]int{}
	for _, s := range l.spans {
		switch {
		case s.style == address && s.content == s.extent:
		case s.style&^address == 0, s.start < styledUntil[s.style]: // bold in bold could not be reopened
			w.mark(solid, s.start+1, s.end-1)
		default:
			styledUntil[s.style] = s.end
			w.mark(solid, s.start+1, s.content.start)
			w.mark(solid, s.content.end, s.end-1)
		}
	}
}

// mark hardens the positions from first to last, both included.
func (w *window) mark(g grain, first, last int) {
	for i := first; i <= last; i++ {
		w.grain[i] = max(w.grain[i], g)
	}
}

// units yields the parts of a leaf that are cut only if they fit no piece, outer before inner.
func (l *leaf) units(yield func(extent) bool) {
	if l.kind != textLeaf && !yield(l.extent) {
		return
	}
	if l.kind == codeLeaf || l.kind == tableLeaf {
		for _, line := range l.lines {
			if !yield(line.extent) {
				return
			}
		}
	}
	for _, s := range l.spans {
		if s.style&(link|address|code) != 0 && !yield(s.extent) {
			return
		}
	}
}

// release allows cuts in the units at the reach that would not fit a piece of their own. It reports
// whether one there is kept whole instead, and whether enough of it has been written to know.
func (w *window) release() (keeps, known bool) {
	l := w.leafAt(w.reach)
	if l == nil {
		return false, true
	}
	var released []extent
	for unit := range l.units {
		if !unit.surrounds(w.reach) {
			continue
		}
		if unit.start > w.floor && w.fitsAlone(l, unit) {
			unfinished := l.growing && (unit == l.extent || unit.end == len(w.doc.src))
			w.markGrain(released)
			return true, !unfinished
		}
		released = append(released, unit)
	}
	w.markGrain(released)
	return l.kind == headingLeaf || w.followsHeading(l), true
}

// followsHeading reports whether the reach lies in the first word after a heading.
func (w *window) followsHeading(l *leaf) bool {
	before := w.leafAt(len(trimBlankEnd(w.text[:l.start])))
	return before != nil && before.kind == headingLeaf && !strings.ContainsAny(w.text[l.start:w.reach], blanks)
}

func (w *window) fitsAlone(l *leaf, unit extent) bool {
	before := cut{leaf: l, end: unit.start, next: unit.start}
	if unit == l.extent {
		before.place = beforeLeaf
	}
	return w.rules.holds(w.opener(before) + w.text[unit.start:unit.end] + w.closer(w.inside(unit.end)))
}

// leafAt is the leaf that holds a position or ends at it, if any.
func (w *window) leafAt(position int) *leaf {
	for i := range w.doc.leaves {
		if l := &w.doc.leaves[i]; l.start < position && position <= l.end {
			return l
		}
	}
	return nil
}

// inside is the cut at a position, whether or not that is a break.
func (w *window) inside(position int) cut {
	return cut{place: atEnd, leaf: w.leafAt(position), end: position, next: position}
}

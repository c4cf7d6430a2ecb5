package markdown

import (
	"slices"
	"strings"
	"unicode"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"github.com/clipperhouse/uax29/v2/sentences"

	"github.com/openclawd/openclawd/host/turn"
)

// breakKind ranks the places to cut, best first.
type breakKind uint8

const (
	paragraphBreak breakKind = iota
	newlineBreak
	subitemBreak // parts an item from the one that it is nested in
	sentenceBreak
	spaceBreak
	hardBreak
	awkwardBreak // parts what belongs together, such as a heading and its text
)

func (r *Rules) preferred() breakKind {
	switch r.Prefer {
	case turn.BreakNewline:
		return newlineBreak
	case turn.BreakSentence:
		return sentenceBreak
	}
	return paragraphBreak
}

// place says where a cut lies in relation to its leaf.
type place uint8

const (
	inLeaf     place = iota
	atLine           // before a line of code or a row
	beforeLeaf       // between two leaves; it belongs to the second
	atTip            // after the last leaf, where it is not known what follows
	atEnd            // at the end of a finished text
	inFence          // in or after the info string of a code block
	blind            // anywhere, with no regard for markup
)

// cut is a way to end a piece. What lies between end and next belongs to neither piece.
type cut struct {
	end, next int
	kind      breakKind
	place     place
	leaf      *leaf
}

// breaks lists in order the breaks of a kind or better that lie between a position and the reach.
func (w *window) breaks(worst breakKind, from int) []cut {
	f := finder{window: w, worst: worst, from: max(from, w.floor)}
	leaves := w.doc.leaves
	for i := range leaves {
		l := &leaves[i]
		if l.start > w.reach {
			break
		}
		if l.end < f.from {
			continue
		}
		f.inLeaf(l)
		if i+1 < len(leaves) {
			next := &leaves[i+1]
			f.add(cut{end: l.end, next: next.start, kind: kindBetween(l, next), place: beforeLeaf, leaf: next})
		} else {
			f.atTip(l)
		}
	}
	slices.SortStableFunc(f.found, func(a, b cut) int { return a.end - b.end })
	return f.found
}

func kindBetween(l, next *leaf) breakKind {
	inherited := countItems(next.inherited())
	switch {
	case l.kind == headingLeaf, next.kind == definitionLeaf && l.kind != definitionLeaf:
		return awkwardBreak
	case inherited > 0 && countItems(next.path) > inherited, next.kind == definitionLeaf:
		return subitemBreak
	case next.afterBlank:
		return paragraphBreak
	}
	return newlineBreak
}

// finder collects breaks.
type finder struct {
	*window
	worst breakKind
	from  int
	found []cut
}

func (f *finder) add(c cut) {
	if c.end < f.from || c.end > f.reach {
		return
	}
	if c.place == inLeaf || c.place == atLine {
		switch max(f.grainAt(c.end), f.grainAt(c.next)) {
		case solid:
			return
		case kept:
			c.kind = awkwardBreak
		default:
			if f.touchesStrayMarker(c) {
				c.kind = awkwardBreak
			}
		}
	}
	if c.kind <= f.worst {
		f.found = append(f.found, c)
	}
}

// touchesStrayMarker reports whether a cut would put a span's markers next to literal ones.
func (f *finder) touchesStrayMarker(c cut) bool {
	before := isMarker(lastRune(f.text[:c.end])) && f.grainAt(c.end-1) != solid
	after := isMarker(firstRune(f.text[c.next:])) && f.grainAt(c.next+1) != solid
	return (before || after) && len(c.leaf.spansAround(c.end)) > 0
}

func isMarker(r rune) bool { return r == '*' || r == '_' || r == '~' }

// atTip adds the break after all that is known, if white space shows that something ended there.
func (f *finder) atTip(l *leaf) {
	rest := f.doc.src[l.end:]
	c := cut{end: l.end, next: l.end + lineStart(rest, len(rest)), kind: newlineBreak, place: atTip, leaf: l}
	switch lines := strings.Count(rest, "\n"); {
	case f.doc.stage == Complete, l.growing && l.kind == tableLeaf:
		return
	case lines == 0:
		if l.kind == textLeaf && (rest != "" || isUnspaced(lastRune(f.doc.src))) {
			f.add(cut{end: l.end, next: len(f.doc.src), kind: awkwardBreak, leaf: l})
		}
		return
	case l.kind == headingLeaf, l.growing && l.kind == codeLeaf:
		c.kind = awkwardBreak
	case lines > 1:
		c.kind = paragraphBreak
	}
	f.add(c)
}

func (f *finder) inLeaf(l *leaf) {
	if f.worst == paragraphBreak {
		return
	}
	for i, line := range l.lines {
		if line.start > f.reach {
			return
		}
		if line.end < f.from {
			continue
		}
		f.inLine(l, line.extent)
		if i+1 == len(l.lines) {
			return
		}
		c := cut{end: line.end, next: l.lines[i+1].start, kind: newlineBreak, leaf: l}
		if l.kind != textLeaf {
			c.place, c.next = atLine, lineStart(f.text, c.next)
		}
		f.add(c)
	}
}

func (f *finder) inLine(l *leaf, line extent) {
	if f.worst >= sentenceBreak && l.kind == textLeaf {
		f.sentences(l, line)
	}
	if f.worst >= spaceBreak {
		for at := max(line.start+1, f.from); at < line.end && at <= f.reach; at++ {
			if isBlank(f.text[at]) && !isBlank(f.text[at-1]) {
				f.addAround(at, spaceBreak, l, line)
			}
		}
	}
	if f.worst >= hardBreak {
		f.clusters(l, line)
	}
}

func (f *finder) sentences(l *leaf, line extent) {
	for found := sentences.FromString(f.doc.text(line)); found.Next() && line.start+found.Start() <= f.reach; {
		at := line.start + len(trimBlankEnd(f.text[line.start:line.start+found.End()]))
		// The markers that close a span belong to the sentence before.
		for at < line.end && f.grainAt(at) == solid && isMarker(rune(f.text[at])) {
			at++
		}
		// ASCII marks end a sentence only before a space: "a?b=1" is one word.
		if at < line.end && (isBlank(f.text[at]) || lastRune(strings.TrimRightFunc(f.text[:at], isMarker)) > unicode.MaxASCII) {
			f.addAround(at, sentenceBreak, l, line)
		}
	}
}

func (f *finder) clusters(l *leaf, line extent) {
	for found := graphemes.FromString(f.doc.text(line)); found.Next(); {
		at := line.start + found.End()
		if at > f.reach || at >= line.end {
			return
		}
		before, after := f.text[at-1], f.text[at]
		switch {
		case at < f.from, l.kind != codeLeaf && (isBlank(before) || isBlank(after)):
		case isMarkup(before) || isMarkup(after):
			f.add(cut{end: at, next: at, kind: awkwardBreak, leaf: l})
		default:
			f.add(cut{end: at, next: at, kind: hardBreak, leaf: l})
		}
	}
}

// isMarkup is true of characters whose meaning depends on their neighbours.
func isMarkup(b byte) bool { return strings.IndexByte("*_~`\\[]&|", b) >= 0 }

// addAround adds a break that leaves out the spaces at a position.
func (f *finder) addAround(at int, kind breakKind, l *leaf, line extent) {
	next := line.end - len(strings.TrimLeft(f.text[at:line.end], blanks))
	if next == line.end {
		return
	}
	if next > at && unicode.IsMark(firstRune(f.text[next:])) { // it would lose the space that it sits on
		kind = awkwardBreak
	}
	f.add(cut{end: at, next: next, kind: kind, leaf: l})
}

// lastCluster is the last boundary of a grapheme cluster at or before a position. Only a cluster
// that fills a whole piece is parted.
func (w *window) lastCluster(position int) int {
	start := min(position, max(w.body, lineStart(w.text, position)))
	last := start
	for found := graphemes.FromString(w.text[start:]); found.Next() && start+found.End() <= position; {
		last = start + found.End()
	}
	if last <= w.body {
		return len(wholeRunes(w.text[:position]))
	}
	return last
}

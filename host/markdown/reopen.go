package markdown

import (
	"cmp"
	"slices"
	"strings"
)

// closer is what ends a piece at a cut: the markers of the spans that are open, or a fence.
func (w *window) closer(c cut) string {
	l, head := c.leaf, w.text[:c.end]
	closer := ""
	if (c.place == inLeaf || c.place == blind) && c.next < len(w.text) && undecidedLine.MatchString(head[lineStart(head, c.end):]) {
		closer = guard // half of "--- and so on" is not a rule
	}
	switch {
	case l == nil, c.place == beforeLeaf, c.place == inFence:
		return closer
	case l.fence != nil && (c.end < l.end || !l.fence.closed) && (c.place != atTip || l.growing):
		return closer + "\n" + indentation(l.path) + l.fence.marker
	}
	for _, s := range slices.Backward(l.spansAround(c.end)) {
		marker := cmp.Or(w.text[s.content.end:s.end], w.text[s.start:s.content.start]) // a healed span has no closer yet
		if closer == "" && !closesAfter(lastRune(head), marker) {
			closer = guard
		}
		closer += marker
	}
	return closer
}

func closesAfter(last rune, marker string) bool {
	_, closes := flanks(last, marker, "")
	return closes && last != '\\' && last != rune(marker[0])
}

// spansAround lists the spans that a cut at a position would have to close and reopen, outermost first.
func (l *leaf) spansAround(position int) []span {
	var around []span
	for _, s := range l.spans {
		if s.style&^address != 0 && s.content.surrounds(position) {
			around = append(around, s)
		}
	}
	return around
}

// openerWithin is the opener, unless that would leave the next piece little room for text.
func (w *window) openerWithin(c cut) string {
	if opener := w.opener(c); units(opener) <= w.rules.Max*2/3 {
		return opener
	}
	return ""
}

// opener is what goes before the text after a cut, so that it means what it meant in the whole.
func (w *window) opener(c cut) string {
	l := c.leaf
	switch {
	case c.place == atEnd, c.place == blind && (c.next == w.body || lineStart(w.text, c.next) == c.next):
		return ""
	case c.place == blind:
		return w.guardRest(c)
	case c.place == beforeLeaf:
		return carryInto(l)
	case c.place == atTip && (l.fence == nil || !l.growing):
		return carry(l.path)
	}

	indent := indentation(l.path)
	lead := indent // of the line on which the text goes on
	opener := carry(l.path)
	switch {
	case l.fence != nil:
		lead += strings.Repeat(" ", l.fence.indent)
		if c.place == inFence && c.next <= l.fence.end {
			return opener + lead + l.fence.marker + cmp.Or(l.fence.language, guard) + " "
		}
		opener += lead + l.fence.marker + l.fence.language + "\n"
	case l.kind == codeLeaf:
		lead += "    "
	case l.kind == tableLeaf:
		opener += indent + w.doc.text(l.lines[0].extent) + "\n" + indent + w.doc.text(l.lines[1].extent) + "\n"
		lead += strings.Repeat("|", l.columnAt(c.next))
	case l.kind == headingLeaf:
		lead += strings.Repeat("#", l.level) + " "
	case l.kind == smallLeaf:
		lead += smallMarker
	}
	if c.place != inLeaf {
		return opener
	}
	return opener + lead + w.spanOpeners(c)
}

func (w *window) spanOpeners(c cut) string {
	rest := w.text[c.next:]
	spans := c.leaf.spansAround(c.next)
	if len(spans) == 0 {
		return w.guardRest(c)
	}
	var openers, marker string
	for _, s := range spans {
		marker = w.text[s.start:s.content.start]
		openers += marker
	}
	if strings.HasPrefix(openers, "```") {
		openers = guard + openers
	}
	if opens, _ := flanks(' ', marker, rest); !opens || marker == "__" || rest[0] == marker[0] {
		return openers + guard
	}
	return openers
}

// guardRest keeps the rest of a line from opening a block, now or once more of it is known.
func (w *window) guardRest(c cut) string {
	rest := w.text[c.next:]
	if w.doc.stage != Complete && unsettledLine.MatchString(rest) {
		return guard
	}
	return guardStart(rest)
}

// columnAt counts the cells of a row that start at or before a position in it.
func (l *leaf) columnAt(position int) int {
	row := slices.IndexFunc(l.lines, func(row line) bool { return position <= row.end })
	column := 0
	for _, cell := range l.cells[row] {
		if cell.start <= position {
			column++
		}
	}
	return column
}

// indentation continues the containers of a path on another line.
func indentation(path []*container) string {
	var out strings.Builder
	for _, c := range path {
		if c.isQuote() {
			out.WriteString("> ")
		} else {
			out.WriteString(strings.Repeat(" ", len(c.opening())))
		}
	}
	return out.String()
}

// opening is a container's marker with the spaces around it.
func (c *container) opening() string {
	marker := c.marker
	if c.isOrdered() {
		marker = c.numbered(c.number)
	}
	marker = strings.Repeat(" ", c.indent) + marker
	return marker + strings.Repeat(" ", max(1, c.width-len(marker)))
}

// carry is a line that reopens the list items of a path without showing them again.
// Quotes need none, since each of their lines says so.
func carry(path []*container) string {
	if countItems(path) == 0 {
		return ""
	}
	var out strings.Builder
	for _, c := range path {
		out.WriteString(c.opening())
	}
	return out.String() + guard + "\n"
}

// carryInto reopens what a leaf inherits. If the leaf starts an item that is numbered by counting,
// it also carries the item before, from which the count goes on.
func carryInto(l *leaf) string {
	path := l.inherited()
	if len(path) < len(l.path) && l.path[len(path)].renumbered {
		previous := *l.path[len(path)]
		previous.number--
		path = append(slices.Clip(path), &previous)
	}
	return carry(path)
}

package markdown

import (
	"regexp"
	"slices"
	"unicode"
)

const (
	containerMarkers = `(?:[ \t>]|[-+*][ \t]|\d{1,9}[.)][ \t])*`
	// blockMarker matches what may be, or may yet become, a marker, a rule, a fence or a definition.
	blockMarker = `[-*_ \t]*|=+[ \t]*|\+|\d{1,9}[.)]?|(?:#{1,6}|-#)[ \t]*|~~?|~~~.*|` + "``?|```+[^`]*|" +
		`\[[^\]]+\]:[ \t]*\S*[ \t]*(?:["'(].*)?`
)

var (
	undecidedLine = regexp.MustCompile(`^` + containerMarkers + `(?:` + blockMarker + `)$`)
	// A bracket that starts a line is a link's as a rule, which a preview can show, but may be a definition's.
	unsettledLine = regexp.MustCompile(`^` + containerMarkers + `(?:` + blockMarker + `|\[[^\]]*\]?|` + guard + `[ \t]*)$`)
)

// withoutUndecidedLine drops an unfinished last line that does not yet show what kind of block it is.
func withoutUndecidedLine(source string, stage Stage) string {
	pattern := undecidedLine
	if stage == Settled {
		pattern = unsettledLine
	}
	start := lineStart(source, len(source))
	if line := source[start:]; !unicode.IsLetter(firstRune(line)) && pattern.MatchString(line) {
		return source[:start]
	}
	return source
}

// withhold drops the text from the line that holds position, which nothing may show yet.
func (d *document) withhold(position int) {
	d.src = d.src[:lineStart(d.src, position)]
	d.sure = min(d.sure, len(d.src))
}

// settle cuts the document back to what no later text can change.
func (d *document) settle() {
	hold := d.sure
	if len(d.awaited) > 0 {
		hold = min(hold, d.awaited[0].position)
	}
	for i := range d.leaves {
		l := &d.leaves[i]
		// Whether a definition shows is open until something has used it.
		undecided := l.kind == definitionLeaf && d.firstUse(l) > l.start
		if !l.growing && l.end <= hold && !undecided {
			continue
		}
		d.leaves = d.leaves[:i]
		if end := d.settledEnd(l, hold); end > l.start {
			l.clip(end)
			d.leaves = d.leaves[:i+1]
		}
		return
	}
}

// settledEnd is how much of an unfinished leaf is final before hold, or 0 for none of it.
func (d *document) settledEnd(l *leaf, hold int) int {
	lines := l.lines
	switch l.kind {
	case textLeaf:
		return d.lastWordEnd(l, min(hold, l.end))
	case codeLeaf:
	case tableLeaf:
		// The newest row waits, so that a cut after what is settled always has a row to start with.
		lines = lines[tableHead:max(tableHead, len(lines)-1)]
	default:
		return 0
	}
	for _, line := range slices.Backward(lines) {
		if line.end < hold {
			return line.end
		}
	}
	return 0
}

// lastWordEnd finds the last end of a word, at or before position, that no span surrounds.
func (d *document) lastWordEnd(l *leaf, position int) int {
	for _, s := range slices.Backward(l.spans) {
		for position >= s.end && !d.endsWord(position) {
			position--
		}
		spaced := position < len(d.src) && isBlank(d.src[position])
		if s.surrounds(position) || position == s.end && !spaced { // how a span is spelt depends on what touches it
			position = s.start
		}
	}
	for ; position > l.lines[0].start; position-- {
		if d.endsWord(position) {
			return position
		}
	}
	return 0
}

func (d *document) endsWord(position int) bool {
	if position < len(d.src) && isBlank(d.src[position]) {
		return position > 0 && !isBlank(d.src[position-1])
	}
	return isUnspaced(lastRune(d.src[:position]))
}

// clip ends a leaf early, at a position outside its spans.
func (l *leaf) clip(end int) {
	l.lines = slices.DeleteFunc(l.lines, func(line line) bool { return line.start > end })
	l.spans = slices.DeleteFunc(l.spans, func(s span) bool { return s.start >= end })
	last := &l.lines[len(l.lines)-1]
	last.end = min(last.end, end)
	l.end, l.growing = last.end, true
}

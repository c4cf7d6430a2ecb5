package markdown

import (
	"regexp"
	"strings"
)

// tableHead is the number of lines before a table's first row: the header and the delimiter.
const tableHead = 2

// In GrowOnly, a header with no pipe before it may have only a short word there. Were it allowed
// more, no line of prose could be settled before its end.
var (
	headerStart = regexp.MustCompile(`^[^\s|]{0,16}[ \t]*\|`)
	firstWord   = regexp.MustCompile(`^[^\s|]{0,16}$`)
)

func (d *document) isRow(l line) bool { return strings.Contains(d.text(l.extent), "|") }

func (d *document) isHeader(l line) bool {
	return d.isRow(l) && (d.dialect != GrowOnly || headerStart.MatchString(d.text(l.extent)))
}

func (d *document) mayBeDelimiter(l line) bool {
	return strings.Trim(d.text(l.extent), "|-: \t") == ""
}

func (d *document) startsTable(lines []line) bool {
	return len(lines) >= tableHead && d.mayBeDelimiter(lines[1]) && d.isRow(lines[1]) &&
		strings.Contains(d.text(lines[1].extent), "-") && d.isHeader(lines[0])
}

// tableLength counts the lines of the table that lines start with, if they do.
func (d *document) tableLength(lines []line) int {
	if !d.startsTable(lines) {
		return 0
	}
	n := tableHead
	for n < len(lines) && d.isRow(lines[n]) {
		n++
	}
	return n
}

func (d *document) endsInTable(lines []line) bool {
	for i := len(lines) - 1; i >= 0 && d.isRow(lines[i]); i-- {
		if d.startsTable(lines[i:]) {
			return true
		}
	}
	return false
}

// decidedLines counts the lines of a growing paragraph that are neither half a row nor what may
// turn out to be the head of a table.
func (d *document) decidedLines(lines []line) int {
	n := len(lines)
	last := lines[n-1]
	unfinished := lineEnd(d.src, last.end) == len(d.src)
	hasEdge := func(l line) bool { return strings.HasPrefix(d.text(l.extent), "|") }
	switch {
	case !unfinished && d.endsInTable(lines):
		return n
	case unfinished && d.endsInTable(lines[:n-1]):
		if d.stage == Settled || d.isRow(last) || !hasEdge(lines[n-2]) {
			return n - 1
		}
	case unfinished && n > 1 && d.isHeader(lines[n-2]) && d.mayBeDelimiter(last):
		return n - 2
	case hasEdge(last):
		return n - 1
	case d.stage == Settled && (d.isHeader(last) || unfinished && firstWord.MatchString(d.text(last.extent))):
		return n - 1
	}
	return n
}

// splitRow finds a row's cells. With a limit, the last cell takes all that is left.
func (d *document) splitRow(row extent, limit int) []extent {
	text := d.src[:row.end]
	start := row.start
	if text[start] == '|' {
		start++
	}
	cells := make([]extent, 0, limit)
	for i := start; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '`':
			ticks := runLength(text[i:])
			i = max(i, closingTicks(text, i+ticks, ticks)) + ticks - 1
		case '|':
			if len(cells)+1 != limit || i == len(text)-1 {
				cells = append(cells, d.trimmed(extent{start, i}))
				start = i + 1
			}
		}
	}
	if start < len(text) || len(cells) == 0 {
		cells = append(cells, d.trimmed(extent{start, len(text)}))
	}
	return cells
}

var breakTag = regexp.MustCompile(`(?i)^<br ?/?> *`)

// cellBreak reads a <br> after some of a cell's text, which is the only way to end a line there.
func (s *scanner) cellBreak(at int) (int, bool) {
	const longest = 16
	if !s.inTable || at == s.start {
		return 0, false
	}
	tag := breakTag.FindString(s.text[at:min(len(s.text), at+longest)])
	if tag == "" {
		return 0, false
	}
	return s.add(0, extent{at, at + len(tag)}, extent{at, at}, "\n"), true
}

func (d *document) trimmed(e extent) extent {
	e.end = e.start + len(trimBlankEnd(d.text(e)))
	e.start = e.end - len(trimBlank(d.text(e)))
	return e
}

package markdown

import "strings"

// document is a parsed text: a flat list of leaves, each of which knows the containers around it.
// Everything in it is a position in src, so that it can be cut as well as rendered.
type document struct {
	src     string
	dialect Dialect
	stage   Stage
	leaves  []leaf

	definitions map[string]*definition
	// awaited lists the references that have no definition yet.
	awaited []reference
	// sure is the position before which later text cannot change the blocks and spans.
	sure int
}

// sections yields the runs of leaves that parse and render the same without the text before them,
// definitions aside.
func (d *document) sections(yield func([]leaf) bool) {
	start := 0
	for end := 1; end <= len(d.leaves); end++ {
		if end < len(d.leaves) && !d.leaves[end].startsSection {
			continue
		}
		if !yield(d.leaves[start:end]) {
			return
		}
		start = end
	}
}

func (d *document) endsInFence() bool {
	if len(d.leaves) == 0 {
		return false
	}
	f := d.leaves[len(d.leaves)-1].fence
	return f != nil && !f.closed
}

// extent is a range of byte positions.
type extent struct{ start, end int }

// surrounds reports whether a cut at position would part the range.
func (e extent) surrounds(position int) bool { return e.start < position && position < e.end }

type leafKind uint8

const (
	textLeaf leafKind = iota
	headingLeaf
	smallLeaf
	codeLeaf
	tableLeaf
	ruleLeaf
	definitionLeaf
	carryLeaf // only marks its containers as carried, and never joins the document
)

// leaf is a block that holds no other.
type leaf struct {
	extent // from the start of its first line, with the markers of the containers that it opens
	kind   leafKind
	path   []*container // outermost first
	lines  []line       // its content; for a table the header, the delimiter and the rows
	spans  []span       // in order of their start, outer before inner

	afterBlank    bool // a blank line stands before it
	growing       bool // later text may add to it
	startsSection bool // nothing before it bears on it or on what follows

	level int        // of a heading
	fence *fence     // of a code block, unless it is indented
	cells [][]extent // of a table, line by line
}

// line is one line of a leaf, without the markers of its containers.
type line struct {
	extent
	padding int // the columns left over from a tab that indents code
}

// fence is the opening line of a code block.
type fence struct {
	extent   // from the marker to the end of the line
	marker   string
	language string
	indent   int
	closed   bool
}

// container is a quote or a list item.
type container struct {
	start int // the position of its marker
	list  int // tells the items of one list from those of another

	marker     string // as written: ">", "-", "7."
	number     int    // as shown, in an ordered list
	renumbered bool   // the number shown is not the one written
	indent     int    // the columns before the marker
	width      int    // the columns before the content

	// carried says that the item began in an earlier piece, which showed its marker.
	carried bool
}

func (c *container) isQuote() bool   { return c.marker == ">" }
func (c *container) isOrdered() bool { return len(c.marker) > 1 }

func countItems(path []*container) int {
	items := 0
	for _, c := range path {
		if !c.isQuote() {
			items++
		}
	}
	return items
}

// inherited is the part of a leaf's path that earlier lines opened.
func (l *leaf) inherited() []*container {
	for i, c := range l.path {
		if c.start >= l.start {
			return l.path[:i]
		}
	}
	return l.path
}

func (d *document) text(e extent) string { return d.src[e.start:e.end] }

func lineStart(text string, position int) int {
	return strings.LastIndexByte(text[:position], '\n') + 1
}

func lineEnd(text string, position int) int {
	if n := strings.IndexByte(text[position:], '\n'); n >= 0 {
		return position + n
	}
	return len(text)
}

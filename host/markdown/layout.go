package markdown

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/openclawd/openclawd/abi/manifest"
)

// layout is a document reduced to what one markup can show, so that writers need only spell it.
type layout struct {
	manifest.Markup
	doc           *document
	styles        style  // the inline styles that the markup has
	triggerStarts string // the first characters of Defuse

	blocks  []block
	targets []string // the addresses of links
	glyphs  phrase   // the store of most phrases

	newestItem int  // the position of the last item whose marker has been placed
	afterBlank bool // a blank line is owed before the next block
}

// block is a leaf in a form that the markup has.
type block struct {
	kind       leafKind
	path       []level
	afterBlank bool
	// unfinished says that a Settled text ends inside it, so that it must not be closed.
	unfinished bool

	lines    []phrase
	level    int    // of a heading
	language string // of code
	ticks    int    // the length of a fence that code cannot close

	rows   [][]phrase // of a table, header first
	aligns []alignment
}

// level is a container around a block.
type level struct {
	*container
	opens bool // the block is the item's first, and shows its marker
}

var inlineStyles = map[manifest.Style]style{
	manifest.Bold: bold, manifest.Italic: italic, manifest.Strike: strike, manifest.Code: code, manifest.Link: link,
}

func layOut(d *document, markup manifest.Markup) *layout {
	l := &layout{
		Markup: markup, doc: d, styles: address, triggerStarts: triggerStarts(markup.Defuse), newestItem: -1,
		blocks: make([]block, 0, len(d.leaves)),
		glyphs: make(phrase, 0, utf8.RuneCountInString(d.src)),
	}
	for _, name := range markup.Styles {
		l.styles |= inlineStyles[name]
	}
	for i := range d.leaves {
		l.addLeaf(&d.leaves[i])
	}
	return l
}

func (l *layout) has(s manifest.Style) bool { return slices.Contains(l.Styles, s) }

// nests reports whether a list item can hold any kind of block.
func (l *layout) nests() bool {
	return l.has(manifest.List) && (l.Kind == manifest.HTML || l.LongFences)
}

// isUnfinished reports whether only the settled start of a leaf is being shown.
func (l *layout) isUnfinished(from *leaf) bool { return from.growing && l.doc.stage == Settled }

func (l *layout) addLeaf(from *leaf) {
	l.afterBlank = l.afterBlank || from.afterBlank
	switch {
	case from.kind == codeLeaf:
		l.addCode(from)
	case from.kind == tableLeaf:
		l.addTable(from)
	case from.kind == definitionLeaf && l.doc.isUsed(from):
	case from.kind == ruleLeaf && l.has(manifest.Rule):
		l.add(block{kind: ruleLeaf, lines: []phrase{plainPhrase(drawnRule)}}, from.path)
	case from.kind == ruleLeaf:
		l.add(block{lines: []phrase{plainPhrase(drawnRule)}}, from.path)
	case from.kind == headingLeaf && l.has(manifest.Heading) && within(from.level, l.MaxHeading):
		l.addText(block{kind: headingLeaf, level: from.level}, from, 0)
	case from.kind == headingLeaf:
		l.addText(block{}, from, bold)
	case from.kind == smallLeaf:
		l.addText(block{kind: smallLeaf}, from, 0)
	default:
		l.addText(block{}, from, 0)
	}
}

const drawnRule = "──────────"

func (l *layout) addText(b block, from *leaf, base style) {
	b.lines = l.compose(from, from.lines, base, l.styles)
	if last := len(b.lines) - 1; last >= 0 && l.isUnfinished(from) {
		if b.lines[last] = l.settledPart(b.lines[last]); len(b.lines[last]) == 0 {
			b.lines = b.lines[:last]
		}
	}
	for i, p := range b.lines {
		b.lines[i] = l.defused(p)
	}
	if len(b.lines) > 0 {
		l.add(b, from.path)
	}
}

// settledPart stops a growing line before the first character whose spelling depends on what follows.
func (l *layout) settledPart(p phrase) phrase {
	for i := range p {
		if whole, begun := l.triggerAt(p, i); begun && !whole || l.mayOpen(p, i) {
			return p.wordsBefore(i)
		}
	}
	return p
}

func (l *layout) addCode(from *leaf) {
	b := block{kind: codeLeaf, ticks: shortFence + 1, unfinished: l.isUnfinished(from)}
	if f := from.fence; f != nil {
		if f.marker[0] == '`' {
			b.ticks = len(f.marker)
		}
		if l.has(manifest.Language) {
			b.language = f.language
		}
	}
	shown := 0
	b.lines = make([]phrase, 0, len(from.lines))
	for _, line := range from.lines {
		text := l.doc.text(line.extent)
		if blank := isInvisible(text); !blank {
			shown = len(b.lines) + 1
		} else if shown == 0 {
			continue
		}
		start := len(l.glyphs)
		l.glyphs = l.glyphs.plus(strings.Repeat(" ", line.padding), glyph{}).plus(text, glyph{})
		b.lines = append(b.lines, slices.Clip(l.glyphs[start:]))
	}
	if b.lines = b.lines[:shown]; shown > 0 {
		l.addMonospace(b, from.path)
	}
}

// addMonospace adds a code block, or else its lines as inline code or as text.
func (l *layout) addMonospace(b block, path []*container) {
	path = l.hoist(path)
	if !l.has(manifest.Pre) {
		b.kind = textLeaf
		for i, p := range b.lines {
			look := l.asCode(glyph{}, p.String())
			for j := range p {
				p[j].style = look.style
			}
			b.lines[i] = l.defused(p)
		}
	}
	l.add(b, path)
}

// hoist takes code or a table out of the containers that cannot hold it.
func (l *layout) hoist(path []*container) []*container {
	if !l.nests() && slices.ContainsFunc(path, func(c *container) bool { return l.isNew(c) && !c.carried }) {
		l.add(block{lines: []phrase{nil}}, path) // the marker stays behind
	}
	return slices.DeleteFunc(slices.Clone(path), func(c *container) bool {
		if c.isQuote() {
			return !l.has(manifest.Quote) || !l.has(manifest.QuotedPre)
		}
		return !l.nests()
	})
}

func (l *layout) isNew(c *container) bool { return !c.isQuote() && c.start > l.newestItem }

// add places a block in its containers.
func (l *layout) add(b block, path []*container) {
	for i, c := range path {
		// An item that began in an earlier piece shows only if a deeper one needs something to nest under.
		if c.carried && l.isNew(c) && slices.ContainsFunc(path[i+1:], func(c *container) bool { return !c.isQuote() && !c.carried }) {
			l.place(block{lines: []phrase{plainPhrase(ellipsis)}}, path[:i+1], c)
		}
	}
	l.place(b, path, nil)
}

func (l *layout) place(b block, path []*container, standIn *container) {
	quotes := 0
	for _, c := range path {
		switch opens := l.isNew(c); {
		case c.isQuote() && quotes > 0 && l.has(manifest.Quote) && !l.has(manifest.NestedQuote):
		case c.isQuote() && !l.nests(): // such markup knows a quote only at the start of a line
			b.path = slices.Insert(b.path, quotes, level{container: c})
			quotes++
		case c.isQuote():
			b.path = append(b.path, level{container: c})
			quotes++
		case !c.carried || !opens || c == standIn:
			b.path = append(b.path, level{c, opens})
			l.newestItem = max(l.newestItem, c.start)
		}
	}
	if len(l.blocks) > 0 {
		b.afterBlank = l.afterBlank || needsBlank(&l.blocks[len(l.blocks)-1], &b)
	}
	l.blocks, l.afterBlank = append(l.blocks, b), false
}

// needsBlank reports whether a block would run into the one before it without a blank line.
func needsBlank(previous, b *block) bool {
	shared := sharedLevels(previous.path, b.path)
	leaves := shared < len(previous.path)
	if shared < len(b.path) && b.path[shared].opens {
		item := b.path[shared]
		return previous.kind == tableLeaf || !leaves && previous.kind == textLeaf && item.isNumbered() && item.number != 1
	}
	return previous.kind == tableLeaf || b.kind == tableLeaf || b.kind == ruleLeaf ||
		leaves && b.kind != codeLeaf && previous.kind != codeLeaf
}

func sharedLevels(a, b []level) int {
	n := 0
	for n < len(a) && n < len(b) && a[n].container == b[n].container {
		n++
	}
	return n
}

// isNumbered reports whether an item shows a number. A carried one has shown it already.
func (c *container) isNumbered() bool { return c.isOrdered() && !c.carried }

func (c *container) numbered(number int) string {
	return strconv.Itoa(number) + c.marker[len(c.marker)-1:]
}

// margins spells the containers of a block, before its first line and before the others.
func margins(path []level, quote string, bullets []string) (first, rest string) {
	depth := 0
	for _, c := range path {
		if c.isQuote() {
			first, rest = first+quote, rest+quote
			continue
		}
		marker := bullets[depth%len(bullets)]
		if c.isNumbered() {
			marker = c.numbered(c.number) + " "
		}
		indent := strings.Repeat(" ", utf8.RuneCountInString(marker))
		if !c.opens {
			marker = indent
		}
		first, rest = first+marker, rest+indent
		depth++
	}
	return first, rest
}

var drawnBullets = []string{"• ", "◦ "}

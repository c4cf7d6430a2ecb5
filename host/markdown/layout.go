package markdown

import (
	"slices"
	"strings"
	"sync"

	"github.com/openclawd/openclawd/abi/manifest"
)

// layout is a section of a document, reduced to what one markup can show, so that writers need only spell it.
type layout struct {
	*manifest.Markup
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

// layouts are reused, since glyphs are the bulk of what a rendering needs and none outlives it.
var layouts = sync.Pool{New: func() any { return new(layout) }}

func newLayout(d *document, markup *manifest.Markup) *layout {
	l := layouts.Get().(*layout)
	l.Markup, l.doc, l.styles, l.triggerStarts = markup, d, address, triggerStarts(markup.Defuse)
	for _, name := range markup.Styles {
		l.styles |= inlineStyles[name]
	}
	return l
}

func (l *layout) release() { layouts.Put(l) }

// layOut replaces the blocks with those of some leaves.
func (l *layout) layOut(leaves []leaf) {
	l.blocks, l.targets, l.glyphs, l.newestItem = l.blocks[:0], l.targets[:0], l.glyphs[:0], -1
	l.afterBlank = true
	for i := range leaves {
		l.addLeaf(&leaves[i])
	}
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
	case from.kind == definitionLeaf && l.doc.firstUse(from) != never:
	case from.kind == ruleLeaf && l.has(manifest.Rule):
		l.add(block{kind: ruleLeaf, lines: []phrase{plainPhrase(drawnRule)}}, from.path)
	case from.kind == ruleLeaf:
		l.add(block{lines: []phrase{plainPhrase(drawnRule)}}, from.path)
	case from.kind == headingLeaf && l.has(manifest.Heading) && underCap(from.level, l.MaxHeading):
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
	for i := len(p) - 1; i >= 0; i-- {
		if whole, begun := l.triggerAt(p, i); begun && !whole || l.mayOpen(p, i) {
			p = p.wordsBefore(i)
			i = len(p)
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
		b.lines[shown-1] = b.lines[shown-1].trimEnd()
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

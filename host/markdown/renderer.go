package markdown

import (
	"slices"
	"sort"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

// Renderer writes Markdown in one format. It keeps its last rendering, and of the next text it reads
// only the sections that differ, so a frame of a growing message costs about what is new in it.
// It is not safe for concurrent use.
type Renderer struct {
	format manifest.Format

	// What was rendered last, and how.
	source  string
	dialect Dialect
	stage   Stage
	last    Rendered
	marks   []mark // at the sections of source
}

// mark says how far a rendering had come at the start of a section.
type mark struct {
	source, text, plain, ranges int
	tally
}

// tally is all that the writers carry from one section to the next.
type tally struct {
	units                 int // of the plain text, in UTF-16
	spans, blocks, tables int
	inText                bool // the HTML ends in a line of text, which no tag has ended
}

// page is a rendering while it is written.
type page struct {
	text, plain strings.Builder
	ranges      []*abi.Span
	open        []level // the containers whose HTML tags are open
	tally
}

// NewRenderer returns a renderer for a format.
func NewRenderer(format manifest.Format) *Renderer { return &Renderer{format: format} }

// Format is the renderer's format.
func (r *Renderer) Format() manifest.Format { return r.format }

// Render is [Dialect.Render] in the renderer's format. Renderings share their Spans, which must not be changed.
func (r *Renderer) Render(source string, dialect Dialect, stage Stage) Rendered {
	source, dialect = withLF(source), dialect.at(stage)
	if source != r.source || dialect != r.dialect || stage != r.stage {
		r.keepSharedMarks(source, dialect)
		r.source, r.dialect, r.stage = source, dialect, stage
		for done := false; !done; {
			done = r.resume()
		}
	}
	if isInvisible(r.last.Plain) {
		return Rendered{}
	}
	return r.last
}

// keepSharedMarks drops the marks that do not hold for another text. Whether a section starts at a
// mark depends on its first character too.
func (r *Renderer) keepSharedMarks(source string, dialect Dialect) {
	r.marks = r.marks[:sort.Search(len(r.marks), func(i int) bool {
		return dialect != r.dialect || !strings.HasPrefix(source, r.source[:r.marks[i].source+1])
	})]
}

// resume renders from the last mark on, and uses that mark up. It reports false if what follows the
// mark has a bearing on what stands before it.
func (r *Renderer) resume() bool {
	var from mark
	if last := len(r.marks) - 1; last >= 0 {
		from, r.marks = r.marks[last], r.marks[:last]
	}
	d := r.dialect.parse(r.source[from.source:], r.stage)
	if from.source > 0 && d.definitions != nil { // any earlier bracket may now be a link
		r.marks = nil
		return false
	}

	p := r.pageAt(from, len(d.src))
	l := newLayout(d, &r.format.Markup)
	defer l.release()
	for section := range d.sections {
		if l.layOut(section); len(l.blocks) == 0 {
			continue
		}
		p.moveTo(nil)
		if p.blocks > 0 && d.definitions == nil && len(d.awaited) == 0 {
			r.marks = append(r.marks, mark{from.source + section[0].start, p.text.Len(), p.plain.Len(), len(p.ranges), p.tally})
		}
		p.write(l)
	}
	if from.source > 0 && p.blocks == from.blocks { // the section before may be the one that still grows
		return false
	}
	if r.stage != Settled {
		p.moveTo(nil)
	}
	if len(p.ranges) == 0 {
		p.ranges = nil
	}
	r.last = Rendered{Text: p.text.String(), Plain: p.plain.String(), Spans: p.ranges, tally: p.tally, awaited: d.awaited}
	if !hasPayload(&r.format.Markup) {
		r.last.Text = r.last.Plain
	}
	return true
}

// pageAt is the last rendering up to a mark, with room for about so many bytes more.
func (r *Renderer) pageAt(m mark, more int) *page {
	p := &page{ranges: slices.Clip(r.last.Spans[:m.ranges]), tally: m.tally}
	p.plain.Grow(m.plain + more + more/8)
	p.plain.WriteString(r.last.Plain[:m.plain])
	if hasPayload(&r.format.Markup) {
		p.text.Grow(m.text + more + more/4)
		p.text.WriteString(r.last.Text[:m.text])
	}
	return p
}

// hasPayload reports whether a markup's payload is more than what the reader sees.
func hasPayload(markup *manifest.Markup) bool {
	return markup.Kind == manifest.Markdown || markup.Kind == manifest.HTML && len(markup.Styles) > 0
}

// write adds a section.
func (p *page) write(l *layout) {
	switch {
	case !hasPayload(l.Markup):
	case l.Kind == manifest.HTML:
		writeHTML(p, l)
	default:
		writeMarkdown(p, l)
	}
	writeText(p, l)
}

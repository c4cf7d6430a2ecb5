package markdown

import (
	"sort"
	"strings"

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

	p := r.pageAt(from)
	defer p.release()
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
	r.last = p.rendered()
	r.last.awaited, r.last.inFence = d.awaited, d.endsInFence()
	return true
}

// pageAt is the last rendering up to a mark.
func (r *Renderer) pageAt(m mark) *page {
	p := newPage()
	p.text.WriteString(r.last.Text[:m.text])
	p.plain.WriteString(r.last.Plain[:m.plain])
	p.ranges, p.tally = append(p.ranges, r.last.Spans[:m.ranges]...), m.tally
	return p
}

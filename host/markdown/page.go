package markdown

import (
	"bytes"
	"cmp"
	"sync"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

// page is a rendering while it is written, a section at a time.
type page struct {
	plain  bytes.Buffer
	text   bytes.Buffer // empty where the payload is the plain text
	ranges []*abi.Span
	open   []level // the containers whose HTML tags are open
	tally
}

// tally is all that the writers carry from one section to the next.
type tally struct {
	units                 int // of the plain text, in UTF-16
	spans, blocks, tables int
	inText                bool // the HTML ends in a line of text, which no tag has ended
}

var pages = sync.Pool{New: func() any { return new(page) }}

func newPage() *page {
	p := pages.Get().(*page)
	p.plain.Reset()
	p.text.Reset()
	p.ranges, p.open, p.tally = p.ranges[:0], nil, tally{}
	return p
}

func (p *page) release() { pages.Put(p) }

// write adds a section.
func (p *page) write(l *layout) {
	switch {
	case l.Kind == manifest.Markdown:
		writeMarkdown(p, l)
	case l.Kind == manifest.HTML && len(l.Styles) > 0:
		writeHTML(p, l)
	}
	writeText(p, l)
}

// rendered copies what the page holds.
func (p *page) rendered() Rendered {
	plain := p.plain.String()
	return Rendered{Text: cmp.Or(p.text.String(), plain), Plain: plain, Spans: append([]*abi.Span(nil), p.ranges...), tally: p.tally}
}

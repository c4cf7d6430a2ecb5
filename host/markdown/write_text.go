package markdown

import (
	"slices"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

// textWriter writes what the reader sees. For markup of kind "ranges" it also lists the spans.
type textWriter struct {
	*layout
	page   *page
	quotes []openQuote
}

type openQuote struct {
	*container
	span *abi.Span
}

var spanStyles = map[style]abi.Span_Style{
	bold: abi.Span_STYLE_BOLD, italic: abi.Span_STYLE_ITALIC, strike: abi.Span_STYLE_STRIKE,
	code: abi.Span_STYLE_CODE, link: abi.Span_STYLE_LINK,
}

const sectionGap = "\n\n"

func writeText(p *page, l *layout) {
	w := textWriter{layout: l, page: p}
	if p.blocks > 0 {
		w.write(sectionGap)
	}
	quote := "> "
	if l.has(manifest.Quote) {
		quote = ""
	}
	for i := range l.blocks {
		b := &l.blocks[i]
		w.leaveQuotes(b.path)
		w.write(l.gapBefore(i, quote, drawnBullets))
		w.enterQuotes(b.path)
		first, rest := margins(b.path, quote, drawnBullets)
		w.block(b, first, rest)
		w.count(b)
	}
	w.leaveQuotes(nil)
}

// gapBefore is the line ends between a block and the one before it.
func (l *layout) gapBefore(i int, quote string, bullets []string) string {
	b := &l.blocks[i]
	switch {
	case i == 0:
		return ""
	case !b.afterBlank:
		return "\n"
	}
	_, margin := margins(b.path[:sharedLevels(l.blocks[i-1].path, b.path)], quote, bullets)
	return "\n" + trimBlankEnd(margin) + "\n"
}

func (w *textWriter) block(b *block, first, rest string) {
	w.write(first)
	var pre *abi.Span
	if b.kind == codeLeaf {
		pre, rest = w.open(abi.Span_STYLE_PRE, b.language), ""
	}
	for i, p := range b.lines {
		if i > 0 {
			w.write("\n")
			w.write(rest)
		}
		w.phrase(p, extent{0, len(p)}, 0)
	}
	w.close(pre)
	for i, row := range b.rows {
		for j, cell := range row {
			if j > 0 {
				w.write(" | ")
			} else if i > 0 {
				w.write("\n" + rest)
			}
			w.phrase(cell, extent{0, len(cell)}, 0)
		}
	}
}

func (w *textWriter) count(b *block) {
	w.page.blocks += 1 + len(b.rows)
	if b.kind == tableLeaf {
		w.page.tables++
	}
	for _, c := range b.path {
		if c.opens {
			w.page.blocks++
		}
	}
}

func (w *textWriter) phrase(p phrase, part extent, outer style) {
	for s := range p.stretches(part, outer) {
		if s.style&^address == 0 {
			w.page.plain.Write(p[s.start:s.end].appendTo(w.page.plain.AvailableBuffer()))
			w.page.units += p[s.start:s.end].units()
			continue
		}
		target := ""
		if s.style == link {
			target = addressEscapes.Replace(w.targets[p[s.start].link])
		}
		span := w.open(spanStyles[s.style&^address], target)
		w.phrase(p, s.extent, outer|s.style)
		w.close(span)
	}
}

func (w *textWriter) enterQuotes(path []level) {
	for _, c := range path {
		isOpen := slices.ContainsFunc(w.quotes, func(q openQuote) bool { return q.container == c.container })
		if c.isQuote() && !isOpen && w.has(manifest.Quote) {
			w.quotes = append(w.quotes, openQuote{c.container, w.open(abi.Span_STYLE_QUOTE, "")})
		}
	}
}

// leaveQuotes ends the quotes that are not on a path.
func (w *textWriter) leaveQuotes(path []level) {
	w.quotes = slices.DeleteFunc(w.quotes, func(q openQuote) bool {
		stays := slices.ContainsFunc(path, func(c level) bool { return c.container == q.container })
		if !stays {
			w.close(q.span)
		}
		return !stays
	})
}

func (w *textWriter) write(text string) {
	w.page.plain.WriteString(text)
	w.page.units += units(text)
}

// open starts a span, which other kinds of markup only count.
func (w *textWriter) open(style abi.Span_Style, value string) *abi.Span {
	w.page.spans++
	if w.Kind != manifest.Ranges {
		return nil
	}
	span := &abi.Span{Style: style, Start: uint32(w.page.units), Value: value}
	w.page.ranges = append(w.page.ranges, span)
	return span
}

func (w *textWriter) close(span *abi.Span) {
	if span != nil {
		span.Length = uint32(w.page.units) - span.Start
	}
}

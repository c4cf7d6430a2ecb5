package markdown

import (
	"bytes"
	"fmt"
	"html"
	"slices"

	"github.com/openclawd/openclawd/abi/manifest"
)

type htmlWriter struct {
	*layout
	page *page
	out  *bytes.Buffer
}

var htmlTags = map[style]string{bold: "strong", italic: "em", strike: "del", code: "code"}

// writeHTML leaves the containers of the last block open.
func writeHTML(p *page, l *layout) {
	w := htmlWriter{l, p, &p.text}
	for i := range l.blocks {
		w.block(&l.blocks[i])
	}
}

func (w *htmlWriter) hasTag(c level) bool {
	if c.isQuote() {
		return w.has(manifest.Quote)
	}
	return w.has(manifest.List)
}

func (w *htmlWriter) block(b *block) {
	w.page.moveTo(slices.DeleteFunc(slices.Clone(b.path), func(c level) bool { return !w.hasTag(c) }))
	followsText := w.page.inText
	w.page.inText = false
	switch b.kind {
	case headingLeaf:
		w.element(fmt.Sprint("h", b.level), b.lines[0])
	case ruleLeaf:
		w.out.WriteString("<hr>")
	case codeLeaf:
		w.code(b)
	case tableLeaf:
		w.table(b)
	default:
		w.text(b, followsText)
	}
}

func (w *htmlWriter) text(b *block, followsText bool) {
	if followsText && b.afterBlank {
		w.out.WriteString("<br>")
	}
	margin, rest := margins(slices.DeleteFunc(slices.Clone(b.path), w.hasTag), "&gt; ", drawnBullets)
	for i, p := range b.lines {
		if i > 0 || followsText {
			w.out.WriteString("<br>")
		}
		w.out.WriteString(margin)
		w.phrase(p, extent{0, len(p)}, 0)
		margin = rest
	}
	w.page.inText = true
}

// moveTo closes and opens containers until those of path are open.
func (p *page) moveTo(path []level) {
	shared := sharedLevels(p.open, path)
	sameList := shared < len(p.open) && shared < len(path) && areSiblings(p.open[shared], path[shared])
	for i, c := range slices.Backward(p.open[shared:]) {
		switch p.inText = false; {
		case c.isQuote():
			p.text.WriteString("</blockquote>")
		case i == 0 && sameList:
			p.text.WriteString("</li>")
		case c.isNumbered():
			p.text.WriteString("</li></ol>")
		default:
			p.text.WriteString("</li></ul>")
		}
	}
	for i, c := range path[shared:] {
		switch p.inText = false; {
		case c.isQuote():
			p.text.WriteString("<blockquote>")
		case i == 0 && sameList:
			p.text.WriteString("<li>")
		case c.isNumbered() && c.number == 1:
			p.text.WriteString("<ol><li>")
		case c.isNumbered():
			fmt.Fprintf(&p.text, `<ol start="%d"><li>`, c.number)
		default:
			p.text.WriteString("<ul><li>")
		}
	}
	p.open = path
}

// areSiblings reports whether one list element can hold both items and show their markers.
func areSiblings(a, b level) bool {
	return !a.isQuote() && !b.isQuote() && a.list == b.list && a.isNumbered() == b.isNumbered() &&
		(!a.isNumbered() || b.number == a.number+1)
}

func (w *htmlWriter) code(b *block) {
	if b.language == "" {
		w.out.WriteString("<pre><code>")
	} else {
		w.out.WriteString(`<pre><code class="language-` + b.language + `">`)
	}
	for i, p := range b.lines {
		if i > 0 {
			w.out.WriteByte('\n')
		}
		w.literal(p)
	}
	if !b.unfinished {
		w.out.WriteString("</code></pre>")
	}
}

func (w *htmlWriter) table(b *block) {
	w.out.WriteString("<table>")
	tag := "th"
	for _, row := range b.rows {
		w.out.WriteString("<tr>")
		for _, cell := range row {
			w.element(tag, cell)
		}
		w.out.WriteString("</tr>")
		tag = "td"
	}
	if !b.unfinished {
		w.out.WriteString("</table>")
	}
}

func (w *htmlWriter) element(tag string, p phrase) {
	w.out.WriteString("<" + tag + ">")
	w.phrase(p, extent{0, len(p)}, 0)
	w.out.WriteString("</" + tag + ">")
}

func (w *htmlWriter) phrase(p phrase, part extent, outer style) {
	for s := range p.stretches(part, outer) {
		tag, target := htmlTags[s.style&^address], ""
		if s.style == link {
			target = addressEscapes.Replace(w.targets[p[s.start].link])
		} else if s.style == address && w.styles&^outer&link != 0 && isPublic(p[s.start:s.end].String()) {
			target = p[s.start:s.end].String()
		}
		switch {
		case target != "":
			tag = "a"
			w.out.WriteString(`<a href="` + html.EscapeString(target) + `">`)
		case tag != "":
			w.out.WriteString("<" + tag + ">")
		default:
			w.literal(p[s.start:s.end])
			continue
		}
		w.phrase(p, s.extent, outer|s.style)
		w.out.WriteString("</" + tag + ">")
	}
}

func (w *htmlWriter) literal(p phrase) {
	for _, g := range p {
		if g.char == '<' || g.char == '>' || g.char == '&' {
			w.out.WriteString(entityFor(g.char))
		} else {
			w.out.WriteRune(g.char)
		}
	}
}

func entityFor(r rune) string {
	if oneOf(r, "<>&") {
		return html.EscapeString(string(r))
	}
	return fmt.Sprintf("&#%d;", r)
}

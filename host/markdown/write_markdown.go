package markdown

import (
	"bytes"
	"cmp"
	"strings"
	"unicode"

	"github.com/openclawd/openclawd/abi/manifest"
)

const (
	shortFence   = 3
	markdownLink = "[{label}]({url})"
)

// markdownWriter writes markup that puts markers around text, whether Markdown's or others.
type markdownWriter struct {
	*layout
	out    *bytes.Buffer
	line   phrase // the one being written
	inCell bool
	// lastCloser has, for each marker, the last place in the line where it could close a span.
	lastCloser map[rune]int
}

var (
	markerNames     = map[style]manifest.Style{bold: manifest.Bold, italic: manifest.Italic, strike: manifest.Strike, code: manifest.Code}
	markdownMarkers = map[style]string{bold: "**", italic: "*", strike: "~~", code: "`"}
	delimiters      = map[alignment]string{"": "---", alignLeft: ":--", alignCenter: ":-:", alignRight: "--:"}
)

func (l *layout) marker(s style) string { return cmp.Or(l.Markers[markerNames[s]], markdownMarkers[s]) }

func writeMarkdown(p *page, l *layout) {
	w := markdownWriter{layout: l, out: &p.text}
	if p.blocks > 0 {
		w.out.WriteString(sectionGap)
	}
	bullets := drawnBullets
	if l.has(manifest.List) {
		bullets = []string{"- "}
	}
	for i := range l.blocks {
		first, rest := margins(l.blocks[i].path, "> ", bullets)
		w.out.WriteString(l.gapBefore(i, "> ", bullets))
		w.out.WriteString(first)
		w.block(&l.blocks[i], "\n"+rest)
	}
}

func (w *markdownWriter) block(b *block, newline string) {
	switch b.kind {
	case codeLeaf:
		w.codeBlock(b, newline)
		return
	case tableLeaf:
		w.table(b, newline)
		return
	case ruleLeaf:
		w.out.WriteString(w.rule(b))
		return
	case headingLeaf:
		w.out.WriteString(strings.Repeat("#", b.level) + " ")
	case smallLeaf:
		w.out.WriteString(w.Small)
	}
	for i, p := range b.lines {
		if i > 0 {
			w.out.WriteString(newline)
		}
		w.phrase(p)
	}
}

func (*markdownWriter) rule(b *block) string {
	if len(b.path) > 0 { // dashes would swallow a bullet
		return "***"
	}
	return "---"
}

func (w *markdownWriter) codeBlock(b *block, newline string) {
	fence := strings.Repeat("`", shortFence)
	if w.LongFences {
		fence = strings.Repeat("`", b.ticks)
	}
	w.out.WriteString(fence + b.language)
	for _, p := range b.lines {
		w.out.WriteString(newline)
		w.verbatim(w.withoutFences(p.String(), fence))
	}
	if !b.unfinished {
		w.out.WriteString(newline + fence)
	}
}

// withoutFences keeps a line of code from ending its block.
func (w *markdownWriter) withoutFences(line, fence string) string {
	const deepIndent = "    "
	switch {
	case !strings.Contains(line, fence):
		return line
	case w.LongFences && (strings.HasPrefix(line, deepIndent) || strings.Trim(trimBlank(line), "`") != ""):
		return line
	}
	return strings.ReplaceAll(line, "``", "`"+string(invisible)+"`")
}

func (w *markdownWriter) table(b *block, newline string) {
	w.inCell = true
	for i, row := range b.rows {
		if i > 0 {
			w.out.WriteString(newline)
		}
		for _, cell := range row {
			w.out.WriteString("| ")
			w.phrase(cell)
			w.out.WriteByte(' ')
		}
		w.out.WriteByte('|')
		if i == 0 {
			w.out.WriteString(newline + "|")
			for _, align := range b.aligns {
				w.out.WriteString(delimiters[align] + "|")
			}
		}
	}
	w.inCell = false
}

func (w *markdownWriter) phrase(p phrase) {
	w.line, w.lastCloser = p, nil
	if len(p) > 0 && p[0].isSpace() && len(w.Styles) > 0 { // indentation would be dropped, or make code
		w.out.WriteRune(invisible)
	}
	w.part(extent{0, len(p)}, 0)
}

func (w *markdownWriter) part(part extent, outer style) {
	for s := range w.line.stretches(part, outer) {
		switch {
		case s.style == 0:
			w.literal(s.extent)
		case s.style&code != 0:
			w.asWord(s, func() { w.code(w.line[s.start:s.end].String()) })
		case s.style == address:
			w.address(s, outer)
		case s.style == link:
			w.link(s, outer)
		default:
			w.asWord(s, func() { w.emphasis(s, outer) })
		}
	}
}

func (w *markdownWriter) code(text string) {
	marker, padding := w.marker(code), ""
	for strings.Contains(text, marker) {
		marker += "`"
	}
	if oneOf('`', text) || text[0] == ' ' && text[len(text)-1] == ' ' && trimBlank(text) != "" {
		padding = " "
	}
	w.verbatim(marker + padding + text + padding + marker)
}

func (w *markdownWriter) emphasis(s stretch, outer style) {
	marker, inner := w.marker(s.style), outer|s.style
	before, after := w.line.at(s.start-1), w.line.at(s.end)
	if marker != markdownMarkers[s.style] {
		// Other markers work only around whole words. Better no style than markers that show.
		if !w.ZeroWidthEndsWord && (!endsWord(before) || !endsWord(after)) {
			marker = ""
		}
		w.out.WriteString(marker)
		w.part(s.extent, inner)
		w.out.WriteString(marker)
		return
	}
	w.out.WriteString(marker)
	w.unflank(before, w.line[s.start], inner)
	w.part(s.extent, inner)
	w.unflank(after, w.line[s.end-1], inner)
	w.out.WriteString(marker)
}

func endsWord(r rune) bool { return unicode.IsSpace(r) || isASCIIPunct(r) }

// unflank helps a marker that has a letter outside and punctuation inside, which CommonMark would show as it is.
func (w *markdownWriter) unflank(outside rune, inside glyph, open style) {
	insideIsPunct := unicode.IsPunct(inside.char) || unicode.IsSymbol(inside.char) || inside.style&^open != 0
	joinsMarker := inside.char == '~' && open&strike != 0 // some parsers count even an escaped one
	if joinsMarker || insideIsPunct && !endsWord(outside) && !unicode.IsPunct(outside) {
		w.out.WriteRune(invisible)
	}
}

func (w *markdownWriter) link(s stretch, outer style) {
	target := w.defused(phrase{}.plus(safeTarget(w.targets[w.line[s.start].link]), glyph{style: address})).String()
	for i, around := range strings.SplitN(cmp.Or(w.Link, markdownLink), "{label}", 2) {
		if i > 0 {
			w.part(s.extent, outer|link)
		}
		before, after, hasTarget := strings.Cut(around, "{url}")
		w.out.WriteString(before)
		if hasTarget {
			w.verbatim(target)
		}
		w.out.WriteString(after)
	}
}

// safeTarget encodes whatever would end a link early.
func safeTarget(target string) string {
	target = strings.ReplaceAll(addressEscapes.Replace(target), "|", "%7C")
	if inner, rest := cutTarget(target + ")"); inner != target || rest != ")" {
		return strings.NewReplacer("(", "%28", ")", "%29").Replace(target)
	}
	return target
}

// address writes a URL without escapes, which would become part of it.
func (w *markdownWriter) address(s stretch, outer style) {
	risky := w.Backslash != "" && oneOf(w.line.at(s.end), w.Backslash) && isActive(w.line, s.end)
	for i := s.start; i < s.end; i++ {
		risky = risky || oneOf(w.line[i].char, w.Backslash) && isActive(w.line, i)
	}
	switch text := w.line[s.start:s.end].String(); {
	case !risky:
		w.verbatim(text)
	case w.styles&^outer&link != 0:
		w.out.WriteByte('<')
		w.verbatim(text)
		w.out.WriteByte('>')
	default:
		w.literal(s.extent)
	}
}

// verbatim writes text in which only entities, and the pipes of a table, mean anything.
func (w *markdownWriter) verbatim(text string) {
	if !w.inCell && !strings.ContainsAny(text, w.Entities) {
		w.out.WriteString(text)
		return
	}
	for _, r := range text {
		w.char(r)
	}
}

func (w *markdownWriter) char(r rune) {
	switch {
	case oneOf(r, w.Entities):
		w.out.WriteString(entityFor(r))
	case r == '|' && w.inCell:
		w.out.WriteString(`\|`)
	default:
		w.out.WriteRune(r)
	}
}

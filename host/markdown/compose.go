package markdown

import (
	"math"
	"sort"
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
)

// composer turns the source of a leaf or a cell into glyphs, in the styles that the markup has.
type composer struct {
	*layout
	styles style
	inCell bool
	lines  []line // those not yet passed
	spans  []span // those not yet passed
}

// compose gives the lines of a part of a leaf, with only the given styles.
func (l *layout) compose(from *leaf, lines []line, base, styles style) []phrase {
	if len(lines) == 0 {
		return nil
	}
	whole := extent{lines[0].start, lines[len(lines)-1].end}
	first := sort.Search(len(from.spans), func(i int) bool { return from.spans[i].start >= whole.start })
	c := composer{layout: l, styles: styles, inCell: from.kind == tableLeaf, lines: lines, spans: from.spans[first:]}

	start := len(l.glyphs)
	c.walk(whole, glyph{style: base & styles})
	return appendLines(make([]phrase, 0, len(lines)), l.glyphs[start:])
}

func (c *composer) walk(part extent, look glyph) {
	for len(c.spans) > 0 && c.spans[0].start < part.end {
		s := c.spans[0]
		c.spans = c.spans[1:]
		c.copy(extent{part.start, s.start}, look)
		c.span(s, look)
		part.start = s.end
	}
	c.copy(part, look)
}

func (c *composer) span(s span, look glyph) {
	switch {
	case s.style == link:
		c.link(s, look)
	case s.style == code:
		c.code(s, look)
	case s.style == address && look.style&link != 0:
		c.copy(s.content, look)
	default:
		look.style |= s.style & c.styles
		c.glyphs = c.glyphs.plus(s.value, look)
		c.walk(s.content, look)
	}
}

func (c *composer) code(s span, look glyph) {
	text := c.doc.text(s.content)
	if c.styles&code != 0 {
		look = c.asCode(look, text)
	}
	if c.inCell {
		c.glyphs = c.glyphs.plus(strings.ReplaceAll(text, `\|`, "|"), look)
		return
	}
	c.copy(s.content, look)
}

// asCode adds the style of code to a look, if the markup can show that text so.
func (l *layout) asCode(look glyph, text string) glyph {
	switch {
	case !l.has(manifest.Code):
	case l.Kind == manifest.Markdown && l.Backslash == "" && !l.LongFences && strings.Contains(text, "`"):
	case l.Kind != manifest.Ranges:
		look.style |= code
	case look.style&link == 0: // no range overlaps code
		look.style = code
	}
	return look
}

// link shows a label as a link, or else with its address after it. An address that is neither public
// nor on the web is left out.
func (c *composer) link(s span, look glyph) {
	label := trimBlank(c.doc.text(s.content))
	asAddress := glyph{style: look.style | address}
	public := isPublic(s.value)
	onWeb, _ := addressLength(s.value)
	switch shows := look.style&link == 0 && (public || onWeb > 0); { // an image in a link is only its label
	case !shows && !isInvisible(label):
		c.walk(s.content, look)
	case !shows:
		c.glyphs = c.glyphs.plus(s.value, look)
	case isInvisible(label) || label == s.value:
		c.skip(s.end)
		c.glyphs = c.glyphs.plus(addressEscapes.Replace(s.value), asAddress)
	case public && c.styles&link != 0 && len(c.targets) <= math.MaxUint16:
		c.targets = append(c.targets, s.value)
		c.walk(s.content, glyph{style: look.style | link, link: uint16(len(c.targets) - 1)})
	default:
		c.walk(s.content, look)
		if s.value != "mailto:"+label {
			c.glyphs = c.glyphs.plus(" (", look).plus(addressEscapes.Replace(s.value), asAddress).plus(")", look)
		}
	}
}

// addressEscapes encodes the characters that would end an address, or the markup around it.
var addressEscapes = strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E", `"`, "%22", "`", "%60", `\`, "%5C")

func (c *composer) skip(end int) {
	for len(c.spans) > 0 && c.spans[0].start < end {
		c.spans = c.spans[1:]
	}
}

// copy adds source text, without the margins between its lines.
func (c *composer) copy(part extent, look glyph) {
	for part.start < part.end {
		line := c.lines[0]
		if start, end := max(part.start, line.start), min(part.end, line.end); start < end {
			c.glyphs = c.glyphs.plus(c.doc.src[start:end], look)
		}
		if len(c.lines) == 1 || part.end <= line.end {
			return
		}
		c.glyphs = append(c.glyphs, glyph{char: '\n'})
		c.lines = c.lines[1:]
	}
}

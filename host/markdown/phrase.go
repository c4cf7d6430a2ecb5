package markdown

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// glyph is one character as the reader sees it.
type glyph struct {
	char  rune
	style style
	link  uint16 // its link's place among the layout's targets
}

// phrase is one line, or one cell, as the reader sees it.
type phrase []glyph

func (p phrase) plus(text string, look glyph) phrase {
	p = slices.Grow(p, len(text))
	for _, r := range text {
		if r != guardRune {
			look.char = r
			p = append(p, look)
		}
	}
	return p
}

func plainPhrase(text string) phrase { return make(phrase, 0, len(text)).plus(text, glyph{}) }

func (p phrase) String() string { return string(p.appendTo(make([]byte, 0, 128))) }

func (p phrase) appendTo(text []byte) []byte {
	for _, g := range p {
		text = utf8.AppendRune(text, g.char)
	}
	return text
}

func (p phrase) units() int {
	n := 0
	for _, g := range p {
		n += unitsOf(g.char)
	}
	return n
}

// at reads a character, and a space beyond either end.
func (p phrase) at(i int) rune {
	if i < 0 || i >= len(p) {
		return ' '
	}
	return p[i].char
}

func (g glyph) isSpace() bool { return unicode.IsSpace(g.char) && g.style&code == 0 }

func (p phrase) trimEnd() phrase {
	for len(p) > 0 && p[len(p)-1].isSpace() {
		p = p[:len(p)-1]
	}
	return p
}

// appendLines adds those lines of a phrase that are not blank.
func appendLines(lines []phrase, rest phrase) []phrase {
	for len(rest) > 0 {
		n := slices.IndexFunc(rest, glyph.isLineEnd)
		if n < 0 {
			n = len(rest)
		}
		if p := slices.Clip(rest[:n].trimEnd()); len(p) > 0 {
			lines = append(lines, p)
		}
		rest = rest[min(n+1, len(rest)):]
	}
	return lines
}

func (g glyph) isLineEnd() bool { return g.char == '\n' }

// wordsBefore keeps the whole, unstyled words before an index, and the styled text before them.
func (p phrase) wordsBefore(i int) phrase {
	for ; i > 0; i-- {
		if p[i].style == 0 && p[i].isSpace() || p[i-1].style == 0 && isUnspaced(p[i-1].char) {
			break
		}
	}
	return p[:i].trimEnd()
}

// stretch is a part of a phrase that has one style more than the part around it, or none more.
type stretch struct {
	extent
	style style
}

// stretches divides a part of a phrase, all of which has the outer styles, so that styles nest.
// Writers descend through it: they open a stretch's style, divide the stretch again, and close.
func (p phrase) stretches(part extent, outer style) func(yield func(stretch) bool) {
	return func(yield func(stretch) bool) {
		for part.start < part.end {
			next := p.firstStretch(part, outer)
			if !yield(next) {
				return
			}
			part.start = next.end
		}
	}
}

func (p phrase) firstStretch(part extent, outer style) stretch {
	first := p[part.start]
	wanted := first.opening(outer)
	longest := stretch{extent: extent{part.start, part.start}}
	if wanted&(link|emphasis) == 0 { // code and addresses hold no other style
		longest.style = wanted
		for longest.end < part.end && p[longest.end].opening(outer) == wanted {
			longest.end++
		}
		return longest
	}
	for candidate := link; candidate <= strike; candidate <<= 1 {
		end := part.start
		for end < part.end && p[end].style&wanted&candidate != 0 && (candidate != link || p[end].link == first.link) {
			end++
		}
		if end = part.start + len(p[part.start:end].trimEnd()); end > longest.end {
			longest = stretch{extent{part.start, end}, candidate}
		}
	}
	return longest
}

// opening is the styles that would have to open at a glyph. None opens on a space outside code.
func (g glyph) opening(outer style) style {
	wanted := g.style &^ outer
	if wanted != 0 && g.isSpace() {
		return 0
	}
	return wanted
}

package markdown

import (
	"unicode"

	"github.com/openclawd/openclawd/abi/manifest"
)

// literal writes text so that a Markdown-like markup shows it as it is: with a backslash where it
// has them, or else between invisible characters.
func (w *markdownWriter) literal(part extent) {
	for i := part.start; i < part.end; i++ {
		switch r := w.line[i].char; {
		case !isASCIIPunct(r):
			start := i
			for i+1 < part.end && !isASCIIPunct(w.line[i+1].char) {
				i++
			}
			w.out.Write(w.line[start : i+1].appendTo(w.out.AvailableBuffer()))
		case !isActive(w.line, i):
			w.char(r)
		case oneOf(r, w.Backslash) && !oneOf(r, w.Entities):
			w.out.WriteByte('\\')
			w.out.WriteRune(r)
		case w.needsSeparating(i):
			w.out.WriteRune(w.separator())
			w.char(r)
			w.out.WriteRune(w.separator())
		default:
			w.char(r)
		}
	}
}

func (l *layout) separator() rune {
	if l.ZeroWidthEndsWord {
		return softHyphen
	}
	return invisible
}

// asWord writes a stretch so that its markers work whatever is beside them, where there is a way.
func (w *markdownWriter) asWord(s stretch, write func()) {
	endWord := func(outside rune, harmless string) {
		if w.ZeroWidthEndsWord && !unicode.IsSpace(outside) && !oneOf(outside, harmless) {
			w.out.WriteRune(invisible)
		}
	}
	endWord(w.line.at(s.start-1), `([{"`)
	write()
	endWord(w.line.at(s.end), `.,:;!?)]}"`)
}

// isActive reports whether a punctuation mark stands where some dialect would read it as markup.
func isActive(p phrase, i int) bool {
	before, next := p.at(i-1), p.at(i+1)
	switch r := p[i].char; r {
	case ',', ';', '\'', '"', '/', '?', '%', '{', '}':
		return false
	case '>':
		return i == 0
	case '#': // at either end of a heading
		return i == 0 && !isWord(next) || next == ' ' && oneOf(before, " #")
	case '-', '+':
		return i == 0 && !isWord(next)
	case '=':
		return i == 0 || before == r || next == r
	case '.', ')':
		return next == ' ' && isListNumber(p[:i])
	case ':':
		return isAlnum(next) && p[i].style&address == 0 || i == 0 && next == '-'
	case '!':
		return next == '[' || i+1 < len(p) && p[i+1].style&^p[i].style&link != 0
	case '(':
		return before == ']'
	case '_':
		return !isWord(before) || !isWord(next) || p[i-1].style != p[i].style || p[i+1].style != p[i].style
	case '&':
		return entityName.MatchString(p[i:min(i+longestEntity, len(p))].String())
	}
	return isASCIIPunct(p[i].char)
}

func isListNumber(p phrase) bool {
	const mostDigits = 9
	if len(p) == 0 || len(p) > mostDigits {
		return false
	}
	for _, g := range p {
		if !isDigit(g.char) {
			return false
		}
	}
	return true
}

// needsSeparating reports whether the platform would act on an active mark that it cannot escape.
func (w *markdownWriter) needsSeparating(i int) bool {
	hasMarkdownLinks := w.Link == "" && (w.has(manifest.Link) || len(w.Styles) == 0)
	switch g := w.line[i]; g.char {
	case '>':
		return w.has(manifest.Quote)
	case '#':
		return i == 0 && w.has(manifest.Heading)
	case '(':
		return hasMarkdownLinks && !oneOf('[', w.Backslash+w.Entities)
	case '!': // before a link it would make an image
		return hasMarkdownLinks && w.line[i+1].style&link != 0
	default:
		return w.mayOpen(w.line, i) && w.closerAfter(i) || g.style&w.markedBy(g.char) != 0 && w.mayClose(w.line, i)
	}
}

// markedBy is the styles whose marker a literal character could be taken for.
func (l *layout) markedBy(r rune) style {
	if l.Kind != manifest.Markdown || !oneOf(r, "*_~`") || oneOf(r, l.Backslash) || oneOf(r, l.Entities) {
		return 0
	}
	var styles style
	for s := range markerNames {
		if firstRune(l.marker(s)) == r || r == '_' && s == italic {
			styles |= s
		}
	}
	return styles & l.styles
}

// worksInWords reports whether a marker needs no space or punctuation outside it.
func (l *layout) worksInWords(r rune) bool {
	return r == '`' || r != '_' && l.marker(bold) == markdownMarkers[bold]
}

func (l *layout) mayOpen(p phrase, i int) bool {
	r := p[i].char
	return p[i].style&(code|address) == 0 && l.markedBy(r) != 0 &&
		(r == '`' || !unicode.IsSpace(p.at(i+1))) && (l.worksInWords(r) || !isWord(p.at(i-1)))
}

func (l *layout) mayClose(p phrase, i int) bool {
	r := p[i].char
	return (r == '`' || !unicode.IsSpace(p.at(i-1))) && (l.worksInWords(r) || !isWord(p.at(i+1)))
}

// closerAfter reports whether anything later in the line could close a marker.
func (w *markdownWriter) closerAfter(i int) bool {
	r := w.line[i].char
	last, known := w.lastCloser[r]
	if !known {
		styles := w.markedBy(r)
		for last = len(w.line) - 1; last > i; last-- {
			if g := w.line[last]; g.style&styles != 0 || g.char == r && w.mayClose(w.line, last) {
				break
			}
		}
		if w.lastCloser == nil {
			w.lastCloser = map[rune]int{}
		}
		w.lastCloser[r] = last
	}
	return last > i
}

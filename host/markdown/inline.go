package markdown

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// style is a set of ways in which text is shown.
type style uint8

const (
	link style = 1 << iota
	bold
	italic
	strike
	address // a URL that stands for itself
	code

	emphasis = bold | italic | strike
)

// span is inline markup: markers around content. One without a style only hides its markers, as an
// escape does.
type span struct {
	extent
	content extent
	style   style
	value   string // a link's address, or the text that an entity stands for
}

// opener is a run of emphasis markers, or a bracket, that waits for its other half.
type opener struct {
	extent
	char byte
	// inWord says that it follows a letter or digit. Such emphasis ends with the word.
	inWord bool
}

// maxOpeners bounds the nesting of spans, and with it the work for one marker.
const maxOpeners = 24

// scanner finds the spans of one leaf or cell, from left to right and without going back.
// It reads across the margins between lines, which hold no inline syntax.
type scanner struct {
	doc     *document
	start   int
	text    string // the source up to the end of what is scanned
	growing bool
	inTable bool
	spans   []span
	openers []opener

	rawWord    bool // the current word is a path or a pattern, whose backslashes escape nothing
	openInWord bool // the current word has opened something that ends with it
}

// scan finds the spans of every leaf.
func (d *document) scan() {
	const bytesPerSpan = 64 // in text that is rich in them
	s := scanner{doc: d, spans: make([]span, 0, len(d.src)/bytesPerSpan)}
	for i := range d.leaves {
		l := &d.leaves[i]
		s.scanLeaf(l)
		slices.SortFunc(s.spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
		l.spans, s.spans = slices.Clip(s.spans), s.spans[len(s.spans):]
	}
}

func (s *scanner) scanLeaf(l *leaf) {
	s.growing, s.inTable = l.growing && l.kind != tableLeaf, l.kind == tableLeaf
	switch {
	case l.kind == tableLeaf:
		columns := len(s.doc.splitRow(l.lines[0].extent, 0))
		l.cells = make([][]extent, len(l.lines))
		for i, row := range l.lines {
			l.cells[i] = s.doc.splitRow(row.extent, columns)
			for _, cell := range l.cells[i] {
				s.scan(cell)
			}
		}
	case l.kind == codeLeaf || len(l.lines) == 0:
	case l.kind == textLeaf && l.growing:
		s.scan(extent{l.lines[0].start, len(s.doc.src)})
	default:
		s.scan(extent{l.lines[0].start, l.lines[len(l.lines)-1].end})
	}
}

func (s *scanner) scan(e extent) {
	s.start, s.text, s.openers, s.rawWord = e.start, s.doc.src[:e.end], s.openers[:0], false
	for at := e.start; at < e.end; {
		if c := s.text[at]; c >= 'a' && c != 'h' && c != '~' { // most bytes, and none that starts anything
			at++
		} else {
			at = s.step(at)
		}
	}
	s.heal()
}

// step reads whatever starts at a position, and returns the position after it.
func (s *scanner) step(at int) int {
	switch s.text[at] {
	case '\\':
		if end, ok := s.formula(at); ok {
			return end
		}
		return s.escape(at)
	case '$':
		if end, ok := s.formula(at); ok {
			return end
		}
	case '&':
		return s.entity(at)
	case '`':
		return s.code(at)
	case '*', '_', '~':
		return s.markers(at)
	case '[', '!':
		return s.openBracket(at)
	case ']':
		return s.closeBracket(at)
	case '<':
		if end, ok := s.cellBreak(at); ok {
			return end
		}
		return s.address(at)
	case 'h':
		return s.address(at)
	case ' ', '\t', '\n':
		s.rawWord = false
		if s.openInWord {
			s.openers = slices.DeleteFunc(s.openers, func(o opener) bool { return o.inWord && o.char != '[' })
			s.openInWord = false
		}
	}
	return at + 1
}

func (s *scanner) before(at int) rune { return lastRune(s.text[s.start:at]) }

// atTip reports whether later text would continue right at a position.
func (s *scanner) atTip(at int) bool { return s.growing && at == len(s.text) }

func (s *scanner) add(style style, whole, content extent, value string) int {
	s.spans = append(s.spans, span{whole, content, style, value})
	return whole.end
}

// unfinished takes the rest of the text as half-written markup, of which only content shows.
func (s *scanner) unfinished(style style, start int, content extent) int {
	s.doc.sure = min(s.doc.sure, start)
	return s.add(style, extent{start, len(s.text)}, content, "")
}

func (s *scanner) hideRest(start int) int { return s.unfinished(0, start, extent{start, start}) }

func (s *scanner) push(o opener) {
	if len(s.openers) < maxOpeners {
		s.openers = append(s.openers, o)
		s.openInWord = s.openInWord || o.inWord
	}
}

// heal closes what is still open at the end of a text that goes on.
func (s *scanner) heal() {
	presumed := s.doc.stage == overdue && len(s.openers) > 0 && s.doc.isLastLine(len(s.text))
	for _, o := range s.openers {
		rest := extent{o.end, len(s.text)}
		switch {
		case s.growing && o.char == '[' && o.inWord: // an index, more likely than a link
			s.doc.sure = min(s.doc.sure, o.start)
		case s.growing, presumed && o.char == '*' && o.end-o.start > 1:
			s.unfinished(o.style(o.end-o.start), o.start, rest)
			presumed = false
		}
	}
}

func (s *scanner) escape(at int) int {
	switch {
	case s.atTip(at + 1):
		return s.hideRest(at)
	case isWord(firstRune(s.text[at+1:])):
		s.rawWord = true
	case s.rawWord && firstRune(s.text[at+1:]) == '_': // starts a name, not emphasis
		return at + 1 + runLength(s.text[at+1:])
	case isASCIIPunct(firstRune(s.text[at+1:])) && !s.rawWord:
		return s.add(0, extent{at, at + 2}, extent{at + 1, at + 2}, "")
	}
	return at + 1
}

const longestEntity = 35

var entityName = regexp.MustCompile(`^&#?\w{1,32};`)

// entityAt reads the HTML entity that a text starts with, if it does.
func entityAt(text string) (meaning string, length int) {
	name := entityName.FindString(text[:min(len(text), longestEntity)])
	meaning = html.UnescapeString(name)
	if utf8.RuneCountInString(meaning) != 1 || unicode.IsControl(firstRune(meaning)) {
		return "", 0
	}
	return meaning, len(name)
}

func (s *scanner) entity(at int) int {
	if meaning, n := entityAt(s.text[at:]); n > 0 {
		return s.add(0, extent{at, at + n}, extent{at, at}, meaning)
	}
	return at + 1
}

func (s *scanner) code(at int) int {
	ticks := runLength(s.text[at:])
	from := at + ticks
	to := closingTicks(s.text, from, ticks)
	switch {
	case s.growing && (to < 0 || s.atTip(to+ticks)):
		return s.unfinished(code, at, s.unpadded(extent{from, max(from, len(strings.TrimRight(s.text, "`")))}))
	case to < 0:
		return from
	}
	return s.add(code, extent{at, to + ticks}, s.unpadded(extent{from, to}), "")
}

// unpadded drops the spaces that keep code's own backticks apart from its markers.
func (s *scanner) unpadded(content extent) extent {
	text := s.doc.text(content)
	if trimBlank(text) != "" && text[0] == ' ' && text[len(text)-1] == ' ' {
		return extent{content.start + 1, content.end - 1}
	}
	return content
}

// closingTicks finds the next run of exactly so many backticks, or returns -1.
func closingTicks(text string, from, ticks int) int {
	for {
		n := strings.IndexByte(text[from:], '`')
		if n < 0 {
			return -1
		}
		found := runLength(text[from+n:])
		if found == ticks {
			return from + n
		}
		from += n + found
	}
}

package markdown

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// longestOpener is "***", bold and italic at once.
const longestOpener = 3

var dunder = regexp.MustCompile(`^__(?:[a-z][a-z0-9_]{0,63}|[A-Z][A-Z0-9_]{0,63})__`)

// dunderLength measures the name such as __init__ or __FILE__ that a text starts with, if it does.
func dunderLength(text string) int {
	const longest = 68 // a match costs in proportion to the text that it is offered
	if !strings.HasPrefix(text, "__") {
		return 0
	}
	return len(dunder.FindString(text[:min(len(text), longest)]))
}

// markers reads a run of "*", "_" or "~", which closes what it can and may open with the rest.
func (s *scanner) markers(at int) int {
	run := extent{at, at + runLength(s.text[at:])}
	if s.atTip(run.end) {
		return s.hideRest(at)
	}
	if n := dunderLength(s.text[at:]); n > 0 {
		return at + n
	}
	char, before, after := s.text[at], s.before(at), s.text[run.end:]
	opens, closes := flanks(before, s.doc.text(run), after)
	for closes && run.start < run.end {
		closed := s.closeEmphasis(char, run)
		run.start += closed
		closes = closed > 0
	}
	if left := run.end - run.start; opens && left > 0 && left <= longestOpener {
		s.push(opener{run, char, run.start == at && isAlnum(before) && isAlnum(firstRune(after))})
	}
	return run.end
}

// closeEmphasis pairs a run with the nearest opener that suits it, and returns how many markers that took.
// One marker never pairs with two, so the star in "**use *args**" is text.
func (s *scanner) closeEmphasis(char byte, run extent) int {
	have := run.end - run.start
	for i, o := range slices.Backward(s.openers) {
		want := o.end - o.start
		if o.char != char || want != have && max(want, have) < longestOpener {
			continue
		}
		n := min(want, have, 2)
		s.add(o.style(n), extent{o.end - n, run.start + n}, extent{o.end, run.start}, "")
		s.openers = s.openers[:i]
		if o.end -= n; o.start < o.end {
			s.push(o)
		}
		return n
	}
	return 0
}

// style is what so many of an opener's markers mean.
func (o opener) style(markers int) style {
	switch {
	case o.char == '[':
		return 0
	case o.char == '~':
		return strike
	case markers == 1:
		return italic
	case markers == 2:
		return bold
	}
	return bold | italic
}

// flanks decides by its neighbours whether a run of markers may open or close emphasis.
// Unlike CommonMark it minds ASCII punctuation only, and leaves products, powers and globs alone.
func flanks(before rune, run, after string) (opens, closes bool) {
	next := firstRune(after)
	opens = !unicode.IsSpace(next) && !oneOf(next, ")],;")
	closes = !unicode.IsSpace(before) && !oneOf(before, "([")
	extension := next == '.' && isAlnum(firstRune(after[1:]))

	switch {
	case run[0] == '~':
		return opens && len(run) == 2, closes && len(run) == 2
	case run[0] == '_':
		return opens && !isWord(before), closes && !isWord(next) && !extension
	case before == '/' && oneOf(next, "/."): // src/**/*.go
		return false, false
	case len(run) > 1:
		power := isDigit(before) && isAlnum(next) || isAlnum(before) && (isDigit(next) || isASCIIPunct(next))
		return opens && !power, closes && (!isAlnum(before) || !isDigit(next))
	case extension, before == next && oneOf(next, `"'`), strings.HasPrefix(after, ".*"): // *.csv, "*", *.*
		return false, false
	}
	return opens && !isFactor(before) && !oneOf(before, ")]"), closes && !isFactor(next) && (!isFactor(before) || next != '(')
}

// isFactor is true of the characters next to which a star means "times". Other scripts attach
// particles to a word, or have no spaces, so there it is emphasis.
func isFactor(r rune) bool {
	return isAlnum(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic)
}

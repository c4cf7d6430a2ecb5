package sim

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Dialect describes markup that looks like Markdown and is not: markers around text, code between
// backticks, and no structure beyond the line. What does not parse shows as it was typed.
type Dialect struct {
	Markers []string // longer ones first
	// WordBound holds the characters whose single markers do not work inside a word.
	WordBound string
	// ZeroWidthEndsWord says that a zero-width space beside such a marker lets it work.
	ZeroWidthEndsWord bool
	// OneLine says that a marker and its partner must be on the same line.
	OneLine bool
	// Link matches at the start of text, and its first group that is not empty is what shows.
	Link *regexp.Regexp
	// Verbatim matches, at the start of text, what shows exactly as typed, such as a bare address.
	Verbatim *regexp.Regexp
	// LinePrefix matches what styles a line at its start, such as a quote's mark.
	LinePrefix *regexp.Regexp
	Backslash  bool // a backslash makes punctuation literal
	Languages  bool // a word after an opening fence names a language, and does not show
}

var (
	leadingCode = regexp.MustCompile(`^(?:` + code.String() + `)`)
	language    = regexp.MustCompile(`^[\w+#.-]*\n`)
)

// Read returns what a reader sees of source.
func (d Dialect) Read(source string) string {
	var text strings.Builder
	for at := 0; at < len(source); {
		if d.LinePrefix != nil && (at == 0 || source[at-1] == '\n') {
			at += len(d.LinePrefix.FindString(source[at:]))
		}
		shown, length := d.next(source[:at], source[at:])
		text.WriteString(shown)
		at += length
	}
	return text.String()
}

// next reads the element at the start of rest, and returns what it shows and its length.
func (d Dialect) next(before, rest string) (string, int) {
	if d.Backslash && len(rest) > 1 && rest[0] == '\\' && strings.IndexByte(punctuation, rest[1]) >= 0 {
		return rest[1:2], 2
	}
	if span := leadingCode.FindString(rest); span != "" {
		return d.code(span), len(span)
	}
	if d.Verbatim != nil {
		if text := d.Verbatim.FindString(rest); text != "" {
			return text, len(text)
		}
	}
	if d.Link != nil {
		if match := d.Link.FindStringSubmatch(rest); match != nil {
			return d.Read(cmp.Or(match[1:]...)), len(match[0])
		}
	}
	for _, marker := range d.Markers {
		if inner, ok := d.styled(marker, before, rest); ok {
			return d.within(marker).Read(inner), len(inner) + 2*len(marker)
		}
	}
	_, size := utf8.DecodeRuneInString(rest)
	return rest[:size], size
}

// within is the dialect between a pair of markers, where the same marker shows as it was typed.
func (d Dialect) within(marker string) Dialect {
	d.Markers = slices.DeleteFunc(slices.Clone(d.Markers), func(other string) bool { return other == marker })
	return d
}

const punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

func (d Dialect) code(span string) string {
	block, fenced := strings.CutPrefix(span, "```")
	if !fenced {
		return strings.Trim(span, "`")
	}
	block = strings.TrimSuffix(block, "```")
	if d.Languages {
		block = language.ReplaceAllString(block, "")
	}
	return strings.Trim(block, "\n")
}

// styled returns the text between a marker at the start of rest and its partner.
func (d Dialect) styled(marker, before, rest string) (string, bool) {
	body, opens := strings.CutPrefix(rest, marker)
	if d.OneLine {
		body, _, _ = strings.Cut(body, "\n")
	}
	bound := len(marker) == 1 && strings.Contains(d.WordBound, marker)
	previous, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(body)
	if !opens || unicode.IsSpace(first) || bound && d.inWord(previous) {
		return "", false
	}
	for end := 1; end < len(body); end++ {
		after, closes := strings.CutPrefix(body[end:], marker)
		last, _ := utf8.DecodeLastRuneInString(body[:end])
		following, _ := utf8.DecodeRuneInString(after)
		escaped := d.Backslash && (end-len(strings.TrimRight(body[:end], `\`)))%2 == 1
		if closes && !escaped && !unicode.IsSpace(last) && following != rune(marker[0]) && (!bound || !d.inWord(following)) {
			return body[:end], true
		}
	}
	return "", false
}

// inWord counts invisible characters, which are neither the space nor the punctuation that a marker needs beside it.
func (d Dialect) inWord(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Cf) && (r != '\u200b' || !d.ZeroWidthEndsWord)
}

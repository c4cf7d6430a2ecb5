package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"golang.org/x/text/width"

	"github.com/openclawd/openclawd/abi/manifest"
)

// Length measures text in a unit.
func Length(text string, unit manifest.Unit) int {
	switch unit {
	case manifest.Bytes:
		return len(text)
	case manifest.CodePoints:
		return utf8.RuneCountInString(text)
	case manifest.JSONBytes:
		return jsonLength(text)
	default:
		return units(text)
	}
}

// Within reports whether text has at most so many UTF-16 units. It reads only a text that has more bytes.
func Within(text string, limit int) bool { return len(text) <= limit || units(text) <= limit }

// units counts UTF-16 code units.
func units(text string) int {
	n := 0
	for _, r := range text {
		n += unitsOf(r)
	}
	return n
}

// unitsOf is units for one character.
func unitsOf(r rune) int {
	if r > 0xffff {
		return 2
	}
	return 1
}

// jsonLength counts the bytes of text inside a JSON string, as the wordiest common encoder writes it.
func jsonLength(text string) int {
	n := 0
	for _, r := range text {
		switch {
		case r == '"', r == '\\', r == '\n', r == '\r', r == '\t':
			n += len(`\n`)
		case r < ' ', r == '<', r == '>', r == '&', r == '\u2028', r == '\u2029', r == utf8.RuneError:
			n += len(`\u0000`)
		default:
			n += utf8.RuneLen(r)
		}
	}
	return n
}

// advance returns the length in bytes of the longest start of text that has at most so many UTF-16 units.
func advance(text string, limit int) int {
	for i, r := range text {
		if limit -= unitsOf(r); limit < 0 {
			return i
		}
	}
	return len(text)
}

// columnsOf is the width of text in a monospaced font.
func columnsOf(text string) int {
	const emojiStyle = '\ufe0f'
	columns := 0
	for clusters := graphemes.FromString(text); clusters.Next(); {
		r := firstRune(clusters.Value())
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth,
			unicode.Is(unicode.Regional_Indicator, r), strings.ContainsRune(clusters.Value(), emojiStyle):
			columns += 2
		case !unicode.Is(unicode.Cf, r):
			columns++
		}
	}
	return columns
}

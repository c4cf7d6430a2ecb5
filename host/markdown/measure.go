package markdown

import (
	"unicode/utf16"
	"unicode/utf8"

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

// units counts UTF-16 code units.
func units(text string) int {
	n := 0
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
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

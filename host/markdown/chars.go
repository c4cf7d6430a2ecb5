package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// guard is a word joiner. The parser reads it as a letter and no rendering shows it, so it
	// keeps the text next to a cut from turning into markup.
	guard     = string(guardRune)
	guardRune = '\u2060'

	// invisible is a zero-width space, which keeps a platform from acting on the text around it.
	invisible = '\u200b'
	// softHyphen does that beside a marker, where a zero-width space would count as the end of a word.
	softHyphen = '\u00ad'

	smallMarker = "-# "
	blanks      = " \t\n"
)

func trimBlank(text string) string    { return strings.Trim(text, blanks) }
func trimBlankEnd(text string) string { return strings.TrimRight(text, blanks) }

func isBlank(b byte) bool { return b == ' ' || b == '\t' || b == '\n' }
func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// isAlnum is true of the characters of formulas and identifiers, and isWord of those of any language.
func isAlnum(r rune) bool { return isDigit(r) || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
func isWord(r rune) bool  { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isASCIIPunct(r rune) bool { return '!' <= r && r <= '~' && !isAlnum(r) }

// isUnspaced is true in the scripts that put no space between words.
func isUnspaced(r rune) bool {
	return r >= '\u0e00' && (unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) || oneOf(r, "、。，！？"))
}

func oneOf(r rune, set string) bool {
	for _, member := range set { // sets are too short to be worth a call
		if member == r {
			return true
		}
	}
	return false
}

// isInvisible reports whether text shows nothing.
func isInvisible(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsSpace(r) && !unicode.Is(unicode.Cf, r) })
}

// firstRune and lastRune read the edge of a text as a space.
func firstRune(text string) rune {
	if text == "" {
		return ' '
	}
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func lastRune(text string) rune {
	if text == "" {
		return ' '
	}
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}

// runLength counts the repeats of a text's first byte.
func runLength(text string) int {
	return len(text) - len(strings.TrimLeft(text, text[:1]))
}

// wholeRunes drops a last character of which only some bytes have arrived.
func wholeRunes(text string) string {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRuneInString(text[i:]) {
			return text[:i]
		}
	}
	return text
}

// withLF makes every line end a line feed.
func withLF(text string) string {
	if strings.IndexByte(text, '\r') < 0 {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

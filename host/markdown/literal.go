package markdown

import (
	"regexp"
	"strings"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

const ellipsis = "…"

var blockStart = regexp.MustCompile("^(?:[ \t>]|```|~~~|===|" + `(?:[-+*]|\d{1,9}[.)]|#{1,6}|-#)(?:\s|$)|[-*_ \t]+(?:\n|$)|\[[^\]\n]+\]:)`)

// guardStart is what must go before text at the start of a line, lest it open a block.
func guardStart(text string) string {
	if blockStart.MatchString(text) {
		return guard
	}
	return ""
}

// Escape turns literal text into Markdown that shows exactly that text.
func Escape(literal string) string {
	var out strings.Builder
	for line := range strings.Lines(withLF(literal)) {
		out.WriteString(guardStart(line))
		for i := 0; i < len(line); i++ {
			if n, _ := addressLength(line[i:]); n > 0 && !isAlnum(lastRune(line[:i])) {
				out.WriteString(line[i : i+n])
				i += n - 1
				continue
			}
			if strings.IndexByte("\\`*_~[]<&|$", line[i]) >= 0 {
				out.WriteByte('\\')
			}
			out.WriteByte(line[i])
			if line[i] == '[' && !isWord(firstRune(line[i+1:])) { // or it would open a formula
				out.WriteString(guard)
			}
		}
	}
	return out.String()
}

// Small marks one line of Markdown as small text, which is ordinary text where a platform has none.
func Small(line string) string {
	if trimBlank(line) == "" {
		return ""
	}
	return smallMarker + line
}

// Truncate makes literal text one line of at most limit UTF-16 units. A longer one is cut at a
// word, or failing that between grapheme clusters, and ends with an ellipsis.
func Truncate(literal string, limit int) string {
	line := strings.Join(strings.Fields(literal), " ")
	if units(line) <= limit {
		return line
	}
	if limit < 1 {
		return ""
	}
	room := advance(line, limit-units(ellipsis))
	end, wordEnd := 0, 0
	for clusters := graphemes.FromString(line); clusters.Next() && clusters.Start() <= room; {
		end = clusters.Start()
		if clusters.Value() == " " {
			wordEnd = end
		}
	}
	if wordEnd >= end/2 && wordEnd > 0 { // a long path or URL is better cut than left out
		end = wordEnd
	}
	return line[:end] + ellipsis
}

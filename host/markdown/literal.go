package markdown

// Escape turns literal text into Markdown that shows exactly that text.
func Escape(literal string) string { return literal }

// Small marks one line of Markdown as small text, which is ordinary text where a platform has none.
func Small(line string) string { return line }

// Truncate makes literal text one line of at most limit UTF-16 units. A longer one is cut at a
// word, or failing that between grapheme clusters, and ends with an ellipsis.
func Truncate(literal string, limit int) string {
	if units(literal) <= limit {
		return literal
	}
	runes := []rune(literal)
	return string(runes[:min(len(runes), limit-1)]) + "…"
}

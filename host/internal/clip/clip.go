// Package clip bounds text that is kept or logged.
package clip

import "strings"

// Bytes cuts text that is longer than limit at the start of a character, and adds an ellipsis.
func Bytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

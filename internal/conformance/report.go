package conformance

import (
	"fmt"
	"strings"
)

// How much of the trace a failure shows.
const (
	tailLines = 14
	tailWidth = 300
)

// Explain says what went wrong and what to change, with the end of the trace or the whole of it.
func (r Result) Explain(wholeTrace bool) string {
	var lines []string
	if r.Reason != "" {
		lines = append(lines, r.Reason)
	}
	if r.Fix != "" {
		lines = append(lines, "Fix: "+r.Fix)
	}
	switch {
	case len(r.Trace) == 0:
	case wholeTrace:
		lines = append(lines, "Trace:")
		for _, line := range r.Trace {
			lines = append(lines, "  "+line)
		}
	case r.Status == Failed:
		lines = append(lines, "The last of the trace:")
		for _, line := range r.Trace[max(len(r.Trace)-tailLines, 0):] {
			lines = append(lines, "  "+shorten(line, tailWidth))
		}
	}
	return strings.Join(lines, "\n")
}

// shorten cuts text to a number of characters.
func shorten(text string, most int) string {
	if kept := fmt.Sprintf("%.*s", most, text); kept != text {
		return kept + "…"
	}
	return text
}

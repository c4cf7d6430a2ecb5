package replay

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
)

// glimpseLength is how many characters of a message each call's line shows.
const glimpseLength = 60

// WriteTimeline prints the calls, a line each, and then the messages in full.
func (r Result) WriteTimeline(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "Path: %s\n\n", r.Path)
	for _, call := range r.Calls {
		var about string
		if call.Message != 0 {
			about = fmt.Sprintf("#%-3d %5d  %s", call.Message, markdown.Length(call.Text, manifest.UTF16), call.glimpse())
		}
		line := fmt.Sprintf("%8.3fs  %-13s  %s", float64(call.AtMs)/1000, call.Op, about)
		fmt.Fprintln(&out, strings.TrimRight(line, " "))
	}

	if len(r.Messages) == 0 {
		out.WriteString("\nThe chat is left with no message.\n")
	}
	for _, m := range r.Messages {
		fmt.Fprintf(&out, "\n── #%d ──\n", m.Number)
		for _, url := range m.Media {
			fmt.Fprintf(&out, "[attachment: %s]\n", url)
		}
		if m.Text != "" {
			fmt.Fprintln(&out, m.Text)
		}
		if len(m.Buttons) > 0 {
			fmt.Fprintf(&out, "[%s]\n", strings.Join(m.Buttons, "] ["))
		}
	}
	_, err := io.WriteString(w, strings.Map(visible, out.String()))
	return err
}

// glimpse is the end of what a call shows, on one line.
func (c Call) glimpse() string {
	text := c.Text
	if beside := strings.Join(append(c.Tasks, c.Status), " "); strings.TrimSpace(beside) != "" {
		text += " (" + strings.TrimSpace(beside) + ")"
	}
	line := []rune(strings.NewReplacer("\n", "↵", "\t", " ").Replace(text))
	if len(line) > glimpseLength {
		return "…" + string(line[len(line)-glimpseLength:])
	}
	return string(line)
}

// visible keeps a model's text from steering the terminal.
func visible(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}

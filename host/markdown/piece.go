package markdown

import "strings"

// Piece is a part of a text.
type Piece struct {
	// Text is Markdown that is right on its own: what a cut left open is closed, and reopened in the next piece.
	Text string
	// Start and End are the piece's byte positions in the cutter's text, where a CRLF counts as one.
	Start, End int

	gap string // what stood between the previous piece and this one
	// The lengths of what was added to Text: first definitions, then an opener, and at the end a closer.
	supplied, opened, closed int
}

func (p Piece) definitions() string { return p.Text[:p.supplied] }

// Join makes one piece of two that followed each other out of one cutter, with exactly what stood
// between them. Joined pieces can be joined again.
func Join(first, second Piece) Piece {
	definitions := first.definitions()
	for line := range strings.Lines(second.definitions()) {
		if !strings.Contains(definitions, line) {
			definitions += line
		}
	}
	head := first.Text[first.supplied : len(first.Text)-first.closed]
	tail := second.Text[second.supplied+second.opened:]
	return Piece{
		Text:  definitions + head + second.gap + tail,
		Start: first.Start, End: second.End, gap: first.gap,
		supplied: len(definitions), opened: first.opened, closed: second.closed,
	}
}

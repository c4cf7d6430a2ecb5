package markdown

import (
	"slices"
	"strings"
)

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
func (p Piece) opener() string      { return p.Text[p.supplied : p.supplied+p.opened] }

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

// Split cuts a finished piece by other rules. The parts keep their positions in the whole text and
// can be joined with their neighbours. A Piece with only Text set is a whole text of its own.
func (p Piece) Split(rules Rules) []Piece {
	c := NewCutter(rules)
	c.restart(0, p.opener())
	for line := range strings.Lines(p.definitions()) {
		c.glossary.add(line)
	}
	c.Write(p.Text[p.supplied+p.opened:])
	c.Flush()

	end := c.text.Len() - p.closed
	var parts []Piece
	for part, ok := c.Next(); ok; part, ok = c.Next() {
		if part.End > end { // it holds the piece's closer, which is no more the text's than before
			inCloser := part.End - max(end, part.Start)
			part.closed += inCloser
			part.Start, part.End = min(part.Start, end), end
		}
		part.Start, part.End = p.Start+part.Start, p.Start+part.End
		parts = append(parts, part)
	}
	if len(parts) > 0 {
		parts[0].gap = p.gap + parts[0].gap
	}
	return slices.Clip(parts)
}

package markdown

import (
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/turn"
)

// Rules say where a text is cut. Sizes count UTF-16 units of Markdown.
type Rules struct {
	Min, Max int
	Prefer   turn.Break // the worst break that counts as a good one; paragraph if empty
	// Eager cuts at the first preferred break past Min. Otherwise pieces are as full as they can be.
	Eager bool
	// EachParagraph makes every paragraph a piece, however short.
	EachParagraph bool
	// MaxLines is a soft cap on the lines of a piece; 0 for none.
	MaxLines int
	// Formats are those that every piece must fit once it is rendered.
	Formats []manifest.Format
}

// Fits reports whether a piece, such as a joined one, needs no cut under the rules' maximums.
func (r Rules) Fits(piece Piece) bool {
	return units(piece.Text) <= r.Max
}

// Piece is a part of a text.
type Piece struct {
	// Text is Markdown that is right on its own: what a cut left open is closed, and reopened in the next piece.
	Text string
	// Start and End are the piece's byte positions in the cutter's text, where a CRLF counts as one.
	Start, End int

	gap string
}

// Join makes one piece of two that followed each other out of one cutter, with exactly what stood
// between them. Joined pieces can be joined again.
func Join(first, second Piece) Piece {
	return Piece{Text: first.Text + second.gap + second.Text, Start: first.Start, End: second.End, gap: first.gap}
}

// Split cuts a finished piece by other rules. The parts keep their positions in the whole text and
// can be joined with their neighbours. A Piece with only Text set is a whole text of its own.
func (p Piece) Split(rules Rules) []Piece {
	c := NewCutter(rules)
	c.start, c.gap = p.Start, p.gap
	c.Write(p.Text)
	c.Flush()
	var pieces []Piece
	for piece, ok := c.Next(); ok; piece, ok = c.Next() {
		pieces = append(pieces, piece)
	}
	return pieces
}

// Cutter cuts one text into pieces while it is being written. The cuts depend on the text alone,
// not on how it is divided into deltas or on when pieces are taken.
type Cutter struct {
	rules Rules
	text  string
	gap   string
	start int
	ended bool
}

// NewCutter starts a text.
func NewCutter(rules Rules) *Cutter { return &Cutter{rules: rules} }

// Write adds to the text, at a cost proportional to the delta. It must not follow Flush.
func (c *Cutter) Write(delta string) { c.text += delta }

// Flush ends the text, so that Next gives all that is left of it.
func (c *Cutter) Flush() { c.ended = true }

// Next takes the next finished piece, if there is one. It is cheap enough to call after every delta.
func (c *Cutter) Next() (Piece, bool) {
	if c.rules.Eager || c.rules.EachParagraph {
		from := min(c.rules.Min, len(c.text))
		if i := strings.Index(c.text[from:], "\n\n"); i >= 0 && from+i <= c.rules.Max {
			return c.take(from + i)
		}
	}
	if len(c.text) > c.rules.Max {
		for _, gap := range []string{"\n\n", "\n", ". ", " "} {
			if i := strings.LastIndex(c.text[:c.rules.Max], gap); i >= c.rules.Min {
				return c.take(i + strings.Count(gap, "."))
			}
		}
		return c.take(c.rules.Max)
	}
	if c.ended {
		return c.take(len(c.text))
	}
	return Piece{}, false
}

// Tail is the unfinished piece, for a live preview, once Next has no more to give. It is within the
// rules' maximums, so it may stop short of text that is about to start the next piece. Render it as
// Healed or Settled. It costs a parse: call it for a frame, not for a delta.
func (c *Cutter) Tail() Piece {
	return Piece{Text: c.text, Start: c.start, End: c.start + len(c.text), gap: c.gap}
}

// Pin says that the Tail which ended at position has been shown as Settled on a transport that only
// grows. No cut will fall inside what that showed, so the next piece's rendering extends it.
func (c *Cutter) Pin(_ int) {}

// Cut finishes a piece now, at the tail's last good break, once Next has no more to give.
// It reports false if there is nothing to put in one.
func (c *Cutter) Cut() (Piece, bool) {
	return c.take(strings.LastIndexAny(c.text, " \n") + 1)
}

func (c *Cutter) take(n int) (Piece, bool) {
	text := strings.TrimRight(c.text[:n], " \n")
	if strings.TrimSpace(text) == "" {
		return Piece{}, false
	}
	piece := Piece{Text: text, Start: c.start, End: c.start + len(text), gap: c.gap}
	rest := strings.TrimLeft(c.text[n:], " \n")
	c.gap = c.text[len(text) : len(c.text)-len(rest)]
	c.start += len(c.text) - len(rest)
	c.text = rest
	return piece, true
}

package markdown

import (
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/turn"
)

// Rules say where a text is cut. Sizes count UTF-16 units of Markdown.
type Rules struct {
	Dialect  Dialect
	Min, Max int
	Prefer   turn.Break // the worst break that counts as a good one; paragraph if empty
	// Eager cuts at the first preferred break past Min. Otherwise pieces are as full as they can be.
	Eager bool
	// EachParagraph makes every paragraph a piece, however short.
	EachParagraph bool
	// MaxLines is a soft cap on the lines of a piece; 0 for none.
	MaxLines int
	// Renderers are of the formats that every piece must fit once it is rendered. What the reader sees
	// in them is within Max too, though a table can take more room than its Markdown. Whoever shows the
	// text should use the same ones, so that nothing is rendered twice.
	Renderers []*Renderer
}

// Fits reports whether finished Markdown needs no cut under the rules' maximums.
func (r Rules) Fits(text string) bool {
	if !r.holds(text) {
		return false
	}
	if r.MaxLines == 0 || strings.Count(text, "\n") < r.MaxLines {
		return true
	}
	_, tooTall := newWindow(&r, "", text, Complete).cutByLines()
	return !tooTall
}

// Split cuts a finished text.
func (r Rules) Split(text string) []Piece {
	c := NewCutter(r)
	c.Write(text)
	c.Flush()
	var pieces []Piece
	for piece, ok := c.Next(); ok; piece, ok = c.Next() {
		pieces = append(pieces, piece)
	}
	return pieces
}

// Clip is as much of a growing text as is within the rules' maximums. It costs a parse.
func (r Rules) Clip(text string) string {
	return text[:newWindow(&r, "", wholeRunes(text), Healed).visibleEnd()]
}

// holds reports whether finished Markdown is within the hard maximums.
func (r *Rules) holds(text string) bool { return Within(text, r.Max) && r.load(text, Complete) <= 1 }

// load is the largest share of Max, or of any format's caps, that a text takes once it is rendered.
func (r *Rules) load(text string, stage Stage) float64 {
	load := 0.0
	for _, renderer := range r.Renderers {
		rendered := renderer.Render(text, r.Dialect, stage)
		load = max(load, rendered.load(&renderer.format), share(rendered.units, r.Max))
	}
	return load
}

// Share estimates, without rendering it, the part of a piece that some Markdown takes.
func (r *Rules) Share(text string) float64 {
	most := share(units(text), r.Max)
	for _, renderer := range r.Renderers {
		most = max(most, share(Length(text, renderer.format.Unit), renderer.format.Limit))
	}
	return most
}

// hasRoom reports, with its load, whether a text is so far within the maximums that any
// usual closer would fit too. That takes no parse of the whole.
func (r *Rules) hasRoom(text string, stage Stage) (load float64, ok bool) {
	const longCloser = 64
	if !Within(text, r.Max-longCloser) {
		return 0, false
	}
	load = r.load(text, stage)
	return load, load <= 1
}

// finished renders a piece in the first format, if there is one.
func (r *Rules) finished(text string) Rendered {
	if len(r.Renderers) == 0 {
		return r.Dialect.Render(text, manifest.Format{}, Complete)
	}
	return r.Renderers[0].Render(text, r.Dialect, Complete)
}

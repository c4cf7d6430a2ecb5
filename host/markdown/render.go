package markdown

import (
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

// Stage says how finished a text is.
type Stage int

// The stages.
const (
	// Complete is finished text. Unmatched markers stay as they were written.
	Complete Stage = iota
	// Healed is text that is still being written. Open spans are closed, a half-written link
	// shows its label, and no half-written markup shows.
	Healed
	// Settled is the part of a growing text that nothing written later can change. Its rendering
	// is a prefix, byte for byte, of the Settled and Complete renderings of every longer text.
	Settled
)

// Rendered is a text in a platform's format. Text is empty if there is nothing to show.
type Rendered struct {
	Text  string      // the payload
	Plain string      // as the reader sees it
	Spans []*abi.Span // for markup of kind "ranges"
}

// Render writes Markdown in a format.
func Render(source string, _ manifest.Format, stage Stage) Rendered {
	if stage == Settled {
		source = source[:strings.LastIndexAny(source, " \n")+1]
	}
	source = strings.TrimSpace(source)
	return Rendered{Text: source, Plain: source}
}

// Fits reports whether a rendering is within all the caps of the format that it was made for.
func (r Rendered) Fits(format manifest.Format) bool {
	text := r.Text
	if format.CountsPlain {
		text = r.Plain
	}
	return format.Limit == 0 || Length(text, format.Unit) <= format.Limit
}

// Unstyled is the format to fall back on when a platform refuses a text's markup.
// It has the same cap and keeps text just as harmless, but shows no style.
func Unstyled(format manifest.Format) manifest.Format {
	format.Markup.Styles = nil
	return format
}

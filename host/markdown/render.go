package markdown

import (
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
	// is a prefix, byte for byte, of the Settled and Complete GrowOnly renderings of every longer text.
	Settled

	// overdue is text that goes on, but that the cutter cannot wait for. It is read as Complete,
	// except that one bold span is trusted to close.
	overdue
)

func (s Stage) grows() bool { return s == Healed || s == Settled }

// Rendered is a text in a platform's format. Text is empty if there is nothing to show.
type Rendered struct {
	Text  string      // the payload
	Plain string      // as the reader sees it
	Spans []*abi.Span // for markup of kind "ranges"

	tally
	awaited []reference // the references that have no definition
	inFence bool        // the source ends in a code block that it does not close
}

// Dialect says whether later lines may change what earlier ones mean.
type Dialect int

// The dialects.
const (
	// Standard is for messages that are sent whole, or can be edited.
	Standard Dialect = iota
	// GrowOnly is for messages that cannot take text back, and is how Settled text is always read.
	// It has no underlined headings, a table's header starts with a pipe or with a single word,
	// and [name] does not look ahead for its definition.
	GrowOnly
)

// Render writes Markdown of the Standard dialect in a format.
func Render(source string, format manifest.Format, stage Stage) Rendered {
	return Standard.Render(source, format, stage)
}

// Render writes Markdown in a format.
func (dialect Dialect) Render(source string, format manifest.Format, stage Stage) Rendered {
	return NewRenderer(format).Render(source, dialect, stage)
}

// at is the dialect in which text of a stage is read.
func (dialect Dialect) at(stage Stage) Dialect {
	if stage == Settled {
		return GrowOnly
	}
	return dialect
}

// Units is the length of Plain in UTF-16 units.
func (r Rendered) Units() int { return r.units }

// Fits reports whether a rendering is within all the caps of the format that it was made for.
func (r Rendered) Fits(format manifest.Format) bool { return r.load(&format) <= 1 }

// load is the largest share of a cap that a rendering takes.
func (r Rendered) load(format *manifest.Format) float64 {
	return max(
		share(r.length(format), format.Limit),
		share(r.spans, format.Markup.MaxSpans),
		share(r.blocks, format.Markup.MaxBlocks),
		share(r.tables, format.Markup.MaxTables),
	)
}

func (r Rendered) length(format *manifest.Format) int {
	text := r.Text
	if format.CountsPlain {
		text = r.Plain
	}
	if format.Unit == manifest.UTF16 && r.units > 0 && text == r.Plain {
		return r.units
	}
	return Length(text, format.Unit)
}

func share(count, limit int) float64 {
	if limit == 0 {
		return 0
	}
	return float64(count) / float64(limit)
}

// underCap compares a count with a cap, where 0 is no cap.
func underCap(count, limit int) bool { return limit == 0 || count <= limit }

// Unstyled is the format to fall back on when a platform refuses a text's markup.
// It has the same cap and defuses the same text, but has no styles and no backslashes.
func Unstyled(format manifest.Format) manifest.Format {
	format.Markup.Styles, format.Markup.Small, format.Markup.Backslash = nil, "", ""
	return format
}

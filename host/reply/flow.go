package reply

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/openclawd/openclawd/host/markdown"
)

// A flow divides a preview's text into messages, and says how much of the unfinished one to show.
// Its exported methods are those of a [markdown.Cutter], with a message for each piece.
type flow interface {
	Write(text string)
	Flush()
	Next() (markdown.Piece, bool)
	Cut() (markdown.Piece, bool)
	Tail() markdown.Piece

	view() string // may be too long for a message, unless the transport only grows
	reach() int   // is cheap, changes with the view, and is 0 if that is empty
}

// rolling shows the latest text, and moves on to a new message at the limit.
type rolling struct {
	*markdown.Cutter
	written, inked, taken int // where the text, its last visible character and its last piece end
}

func (r *rolling) Write(text string) {
	r.Cutter.Write(text)
	if visible := len(strings.TrimRightFunc(text, unicode.IsSpace)); visible > 0 {
		r.inked = r.written + visible
	}
	r.written += len(text)
}

func (r *rolling) Next() (markdown.Piece, bool) { return r.took(r.Cutter.Next()) }
func (r *rolling) Cut() (markdown.Piece, bool)  { return r.took(r.Cutter.Cut()) }
func (r *rolling) view() string                 { return r.Rest() }

func (r *rolling) took(piece markdown.Piece, ok bool) (markdown.Piece, bool) {
	if ok {
		r.taken = piece.End
	}
	return piece, ok
}

func (r *rolling) reach() int {
	if r.inked <= r.taken {
		return 0
	}
	return r.written
}

// growing is rolling for a transport that cannot take text back. No cut may fall in what could
// have been shown, whether or not it was, so near the limit the view advances only by whole lines.
// That leaves a good place to cut.
type growing struct {
	rolling
	rules  markdown.Rules
	fill   float64         // roughly how much of a message the unfinished piece takes
	paused *markdown.Piece // the view, near the limit
	tried  int             // where the text ended when it was last paused
	ready  []markdown.Piece
}

// minAdvance is the least by which a paused view moves on, which bounds the parsing it costs.
const minAdvance = 80

// Write goes by characters, so that the pauses, and with them the cuts, depend on the text alone.
func (g *growing) Write(text string) {
	for text != "" {
		_, size := utf8.DecodeRuneInString(text)
		g.add(text[:size])
		text = text[size:]
	}
}

func (g *growing) add(char string) {
	g.fill += g.rules.Share(char)
	if g.paused == nil && g.nearLimit() {
		g.pause()
	}
	g.rolling.Write(char)
	before := len(g.ready)
	drain(&g.rolling, func(piece markdown.Piece) { g.ready = append(g.ready, piece) })
	switch {
	case len(g.ready) > before:
		g.resume()
	case g.paused == nil:
		g.Pin(g.written)
	case char == "\n" && g.fill <= 1 && g.written-g.tried >= minAdvance:
		g.pause()
	}
}

func (g *growing) nearLimit() bool { return g.fill > 0.75 }

// pause fixes the view at the text so far. It moves on only if all of that fits.
func (g *growing) pause() {
	g.tried = g.written
	if tail := g.Tail(); g.paused == nil || tail.End == g.written {
		g.paused = &tail
		g.Pin(tail.End)
	}
}

// resume starts the view of a new message.
func (g *growing) resume() {
	g.fill, g.paused = g.rules.Share(g.Tail().Text), nil
	if g.nearLimit() {
		g.paused = &markdown.Piece{End: g.taken}
	} else {
		g.Pin(g.written)
	}
}

func (g *growing) Next() (markdown.Piece, bool) {
	if len(g.ready) == 0 {
		return g.rolling.Next()
	}
	piece := g.ready[0]
	g.ready = g.ready[1:]
	return piece, true
}

func (g *growing) Cut() (markdown.Piece, bool) {
	piece, ok := g.rolling.Cut()
	if ok {
		g.resume()
	}
	return piece, ok
}

func (g *growing) view() string {
	if g.paused == nil {
		return g.Tail().Text
	}
	return g.paused.Text
}

func (g *growing) reach() int {
	switch {
	case g.paused == nil:
		return g.rolling.reach()
	case g.paused.Text == "":
		return 0
	}
	return min(g.paused.End, g.rolling.reach())
}

// stepping shows whole chunks, and moves on to a new message when the next would not fit.
type stepping struct {
	*markdown.Cutter                // of chunks
	message          markdown.Rules // what one message holds
	shown            markdown.Piece
	flushed          bool
}

func (s *stepping) Flush() {
	s.Cutter.Flush()
	s.flushed = true
}

func (s *stepping) Next() (markdown.Piece, bool) {
	for chunk, ok := s.Cutter.Next(); ok; chunk, ok = s.Cutter.Next() {
		full, joined := s.shown, s.joined(chunk)
		if full.Text != "" && (s.message.EachParagraph || !s.message.Fits(joined.Text)) {
			s.shown = chunk
			return full, true
		}
		s.shown = joined
	}
	if s.flushed {
		return s.Cut()
	}
	return markdown.Piece{}, false
}

func (s *stepping) joined(next markdown.Piece) markdown.Piece {
	if s.shown.Text == "" {
		return next
	}
	return markdown.Join(s.shown, next)
}

func (s *stepping) Cut() (markdown.Piece, bool) {
	piece := s.shown
	s.shown = markdown.Piece{}
	return piece, piece.Text != ""
}

func (s *stepping) Tail() markdown.Piece { return s.joined(s.Cutter.Tail()) }
func (s *stepping) reach() int           { return s.shown.End }

// view is the chunks as the text goes on after them: without what a cut added to close them, and
// with the blank line that settles their last paragraph.
func (s *stepping) view() string {
	chunks, whole := s.shown.Text+"\n\n", s.Tail().Text
	n := 0
	for n < min(len(chunks), len(whole)) && chunks[n] == whole[n] {
		n++
	}
	return chunks[:n]
}

package markdown

import "strings"

// Cutter cuts one text into pieces while it is being written. The cuts depend on the text alone,
// not on how it is divided into deltas or on when pieces are taken. It keeps the whole text, so
// the writer bounds its size.
type Cutter struct {
	rules   Rules
	text    strings.Builder
	afterCR bool
	ended   bool

	lastEnd  int    // where the previous piece ended
	start    int    // where the unfinished piece starts
	opener   string // reopens what the last cut closed
	schedule schedule
	capAt    capSearch
	shown    int // the end of the last Tail that was pinned
	glossary glossary
}

// NewCutter starts a text.
func NewCutter(rules Rules) *Cutter {
	rules.Max = max(rules.Max, 1)
	rules.Min = min(rules.Min, rules.Max)
	c := &Cutter{rules: rules}
	c.restart(0, "")
	return c
}

// Write adds to the text, at a cost proportional to the delta. It must not follow Flush.
func (c *Cutter) Write(delta string) {
	if delta == "" {
		return
	}
	endsInCR := strings.HasSuffix(delta, "\r")
	if c.afterCR {
		delta = strings.TrimPrefix(delta, "\n")
	}
	c.text.WriteString(withLF(delta))
	c.afterCR = endsInCR
}

// Flush ends the text, so that Next gives all that is left of it.
func (c *Cutter) Flush() { c.ended = true }

// Next takes the next finished piece, if there is one. It is cheap enough to call after every delta.
func (c *Cutter) Next() (Piece, bool) {
	for c.start < c.text.Len() {
		end, stage, due := c.schedule.next(c.text.String(), c.ended)
		if !due {
			break
		}
		if c.skipBlankLines(end) {
			continue
		}
		if piece, ok := c.look(end, stage); ok {
			return piece, true
		}
	}
	return Piece{}, false
}

// look takes a piece at a checkpoint, if one ends before it. Only a piece that may need a cut or a
// closer is parsed as a whole.
func (c *Cutter) look(end int, stage Stage) (Piece, bool) {
	if stage == Complete {
		if end = len(trimBlankEnd(c.text.String())); end <= c.start {
			c.restart(c.text.Len(), "")
			return Piece{}, false
		}
	}
	if text := c.unfinished(end); !c.schedule.wantsEarlyCut() {
		switch load, hasRoom := c.rules.hasRoom(text, stage); {
		case hasRoom && stage == Healed:
			c.schedule.missed(load, end)
			return Piece{}, false
		case hasRoom && stage == Complete && !c.rules.finished(text).inFence:
			return c.take(end, "", end, "")
		}
	}
	w := c.window(end, stage)
	found, ok := w.decide()
	if !ok {
		c.schedule.missed(w.load, c.start+w.doc.sure-len(c.opener))
		return Piece{}, false
	}
	return c.takeAt(w, found)
}

// Rest is all of the text that is in no piece yet. It costs no parse, and may pass the rules' maximums.
func (c *Cutter) Rest() string { return c.unfinished(c.text.Len()) }

func (c *Cutter) unfinished(end int) string {
	return c.opener + c.text.String()[c.start:max(c.start, end)]
}

// Tail is the unfinished piece, for a live preview, once Next has no more to give. It is within the
// rules' maximums, so it may stop short of text that is about to start the next piece. Render it as
// Healed or Settled. It costs a rendering: call it for a frame, not for a delta.
func (c *Cutter) Tail() Piece {
	body := extent{c.start, len(wholeRunes(c.text.String()))}
	if _, ok := c.rules.hasRoom(c.unfinished(body.end), Healed); !ok {
		w := c.window(body.end, Healed)
		body.end = c.start + w.visibleEnd() - w.body
	}
	if body.end <= body.start {
		return c.piece(extent{c.start, c.start}, "", "")
	}
	if c.opener == "" {
		body.start += leadingBlankLines(c.text.String()[body.start:body.end])
	}
	return c.piece(body, c.opener, "")
}

// Pin says that the Tail which ended at position has been shown as Settled on a transport that only
// grows. No cut will fall inside what that showed, so the next piece's rendering extends it.
func (c *Cutter) Pin(position int) { c.shown = max(c.shown, min(position, c.text.Len())) }

// Cut finishes a piece now, at the tail's last good break, once Next has no more to give.
// It reports false if there is nothing to put in one.
func (c *Cutter) Cut() (Piece, bool) {
	c.skipBlankLines(c.text.Len())
	w := c.window(len(wholeRunes(c.text.String())), Healed)
	if found, ok := w.cutNow(); ok {
		return c.takeAt(w, found)
	}
	return Piece{}, false
}

func (c *Cutter) restart(start int, opener string) {
	c.start, c.opener, c.capAt = start, opener, capSearch{}
	c.schedule = newSchedule(&c.rules, start, opener)
}

// skipBlankLines moves the start past blank lines that come before end, and reports whether there were any.
func (c *Cutter) skipBlankLines(end int) bool {
	n := leadingBlankLines(c.text.String()[c.start:end])
	if n == 0 || c.opener != "" {
		return false
	}
	c.restart(c.start+n, "")
	return true
}

func leadingBlankLines(text string) int {
	return lineStart(text, len(text)-len(strings.TrimLeft(text, blanks)))
}

func (c *Cutter) window(end int, stage Stage) *window {
	text := c.text.String()
	w := newWindow(&c.rules, c.opener, text[c.start:max(c.start, end)], stage)
	w.capAt = &c.capAt
	if c.shown > c.start {
		w.shown = c.opener + text[c.start:c.shown]
	}
	return w
}

func (c *Cutter) takeAt(w *window, at cut) (Piece, bool) {
	offset := c.start - len(c.opener)
	return c.take(offset+at.end, w.closer(at), offset+at.next, w.openerWithin(at))
}

// take makes a piece of the text before end, unless that would show nothing, and starts another at next.
func (c *Cutter) take(end int, closer string, next int, opener string) (Piece, bool) {
	piece := c.piece(extent{c.start, end}, c.opener, closer)
	c.restart(next, opener)

	rendered := c.rules.finished(piece.Text)
	if piece.Start == piece.End || rendered.Text == "" {
		return Piece{}, false
	}
	c.lastEnd = piece.End
	return c.withDefinitions(piece, rendered.awaited), true
}

func (c *Cutter) piece(body extent, opener, closer string) Piece {
	text := c.text.String()
	return Piece{
		Text:  opener + text[body.start:body.end] + closer,
		Start: body.start, End: body.end, gap: text[c.lastEnd:body.start],
		opened: len(opener), closed: len(closer),
	}
}

// withDefinitions gives a piece the definitions that it refers to, as far as they are known and fit.
func (c *Cutter) withDefinitions(piece Piece, awaited []reference) Piece {
	if len(awaited) > 0 {
		c.glossary.learn(c.text.String(), c.ended)
	}
	for _, ref := range awaited {
		line := c.glossary.supply(ref.name)
		if !strings.Contains(piece.definitions(), line) && c.rules.holds(line+piece.Text) {
			piece.Text = line + piece.Text
			piece.supplied += len(line)
		}
	}
	return piece
}

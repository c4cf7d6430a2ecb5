package reply

import (
	"bytes"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/turn"
)

// blocks sends finished pieces as ordinary messages: a cutter makes them, a coalescer merges them,
// and each but the first waits as a person would.
type blocks struct {
	finalOnly
	cutter *markdown.Cutter // of the current run of text; nil between runs
	batch  batch
	idle   *timer
	sent   int
}

// batch is what the coalescer holds.
type batch struct {
	earlier string           // blocks of other runs of text, and what joins them to piece
	piece   markdown.Piece   // blocks that were neighbours in one run
	cutter  *markdown.Cutter // which cut piece
	seam    *string          // what stood between piece and the next run, if the two are one text
}

func (b batch) text() string { return b.earlier + b.piece.Text }

func (b *blocks) grew() {
	if b.ending == turn.Final && b.read <= b.answer.last {
		return // a message that was never streamed goes as a final does
	}
	if b.cutter == nil {
		rules := b.chunkRules(b.Settings.Blocks.Chunk)
		rules.Eager = b.Settings.Blocks.Break == turn.TextEnd
		b.cutter, b.read = markdown.NewCutter(rules), max(b.read, b.answer.last)
	}
	b.cutter.Write(b.take())
	if b.Settings.Blocks.Break == turn.TextEnd {
		drain(b.cutter, b.coalesce)
	}
}

// revise adds the rest of a longer text. A different one follows whole, as blocks cannot change.
// If no text is left, what is unsent stays so.
func (b *blocks) revise(at int) {
	switch text := b.answer.text; {
	case at == len(text) && at < b.read:
		b.forgetRun()
		b.read = at
		return
	case at < b.read:
		b.flushStreamed()
		b.read = at
	default:
		b.read = len(text) - len(bytes.TrimLeftFunc(text[at:], unicode.IsSpace))
		b.batch.seam = new(string(text[len(bytes.TrimRightFunc(text[:at], unicode.IsSpace)):b.read]))
	}
	b.grew()
	if b.answer.stage == ended {
		b.endMessage()
	}
}

// forgetRun drops what has not been sent of the current run of text.
func (b *blocks) forgetRun() {
	if b.cutter != nil && b.batch.cutter == b.cutter {
		b.batch = batch{piece: markdown.Piece{Text: strings.TrimRightFunc(b.batch.earlier, unicode.IsSpace)}}
	}
	b.cutter = nil
}

func (b *blocks) drop() {
	b.finalOnly.drop()
	b.cancel(b.idle)
	b.cutter, b.batch = nil, batch{}
}

func (b *blocks) endRun() {
	if b.Settings.Blocks.Break == turn.TextEnd {
		b.gate.flushSecrets()
		b.endMessage()
	}
}

func (b *blocks) endMessage() {
	if b.cutter != nil {
		b.cutter.Flush()
		drain(b.cutter, b.coalesce)
		b.cutter = nil
	}
}

func (b *blocks) flushStreamed() {
	b.endMessage()
	b.send()
}

func (b *blocks) flush() {
	b.flushStreamed()
	b.read = max(b.read, b.answer.last)
	b.finalOnly.flush()
}

func (b *blocks) end() { b.flush() }

func (b *blocks) coalesce(block markdown.Piece) {
	limits := b.Settings.Blocks.Coalesce
	rules := b.chunkRules(turn.Chunk{MaxChars: limits.MaxChars})
	if merged := b.merge(block); b.batch.text() == "" || rules.Fits(merged.text()) {
		b.batch = merged
	} else {
		b.send()
		b.batch = b.merge(block)
	}
	b.cancel(b.idle)
	switch enough := units(b.batch.text()) >= limits.MinChars; {
	case rules.EachParagraph, enough && limits.Idle == 0:
		b.send()
	case enough:
		b.idle = b.after(limits.Idle, b.send)
	}
}

// merge returns the batch with one more block.
func (b *blocks) merge(block markdown.Piece) batch {
	merged := batch{piece: block, cutter: b.cutter}
	switch held := b.batch; {
	case held.text() == "":
	case held.cutter == b.cutter:
		merged.earlier, merged.piece = held.earlier, markdown.Join(held.piece, block)
	case held.seam != nil:
		merged.earlier = held.text() + *held.seam
	default:
		merged.earlier = held.text() + joiner(held.piece.Text, block.Text, b.Settings.Blocks.Chunk.Prefer)
	}
	return merged
}

var blockMarkup = regexp.MustCompile("^(?: {4}|\\s*(?:```|~~~|[|#>]|[-*+=]+(?: |$)|\\d+[.)] |\\[[^\\]]+\\]:))")

// joiner returns what goes between blocks of two runs. Where less than a blank line would spoil
// markup, such as a fence or a table, it is a blank line whatever the preference.
func joiner(before, after string, prefer turn.Break) string {
	apart := paragraphBreak(before)
	lastLine := before[strings.LastIndexByte(before, '\n')+1:]
	switch {
	case apart != "\n\n" || blockMarkup.MatchString(lastLine) || blockMarkup.MatchString(after):
		return apart
	case prefer == turn.BreakNewline:
		return "\n"
	case prefer == turn.BreakSentence:
		return " "
	}
	return apart
}

// send posts what the coalescer holds.
func (b *blocks) send() {
	b.cancel(b.idle)
	if b.batch.text() == "" {
		return
	}
	var wait time.Duration
	if s := b.Settings.Blocks; b.sent > 0 {
		wait = s.MinDelay + time.Duration(b.random.Int64N(max((s.MaxDelay-s.MinDelay).Milliseconds(), 0)+1))*time.Millisecond
	}
	b.postAfter(wait, sealed(Answer, b.batch.text()))
	b.batch = batch{}
	b.sent++
}

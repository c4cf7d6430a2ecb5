package reply

import (
	"slices"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/turn"
)

// preview keeps one message live. It shows activity until text replaces that, and is sealed as a
// part of the answer. Text that runs on from message to message is a passage.
type preview struct {
	finalOnly
	live *message // nil if there is nothing to show

	flow  flow // of the current passage; nil between passages
	start int  // where the last passage starts in the answer
	base  int  // what turns a position in the flow into one in the answer
	reach int  // of the flow, when the live message last changed

	spare []*message // during a revision: sealed messages for the new text to go into
}

func (p *preview) newFlow() flow {
	rules := p.messageRules()
	if p.path.Mode == turn.ModeBlock {
		chunks := p.chunkRules(p.Settings.Preview.Chunk)
		chunks.Eager = true
		if p.blockPreview() == manifest.Roll {
			rules.Max = chunks.Max
		}
		return &stepping{Cutter: markdown.NewCutter(chunks), message: rules}
	}
	latest := rolling{Cutter: markdown.NewCutter(rules)}
	if p.onlyGrows(p.transport) {
		return &growing{rolling: latest, rules: rules}
	}
	return &latest
}

func (p *preview) startPassage(at int) {
	p.flow, p.start, p.base, p.read, p.reach = p.newFlow(), at, at, at, 0
}

func (p *preview) grew() {
	if p.flow == nil {
		p.startPassage(max(p.read, p.answer.last))
	}
	p.flow.Write(p.take())
	p.catchUp()
}

// catchUp makes the messages follow the flow.
func (p *preview) catchUp() {
	drain(p.flow, p.sealPiece)
	reach := p.flow.reach()
	if reach == p.reach {
		return
	}
	p.reach = reach
	if reach > 0 && p.openAs(Answer) {
		p.offer(p.live, p.visible)
	}
}

// visible counts what the reader would see of a passage that may still be too short to show.
func (p *preview) visible() int {
	source := p.answer.since(p.start)
	if size := units(source); size > holdSource || size < holdChars && p.live.hold != nil {
		return size // rendering would decide nothing
	}
	_, renderer := p.renderer(p.transport)
	return renderer.Render(source, p.dialect, markdown.Healed).Units()
}

// openAs gets the live message ready for a kind of content, and reports whether there can be one.
func (p *preview) openAs(kind Kind) bool {
	if p.live != nil && p.live.Kind == kind {
		return true
	}
	if kind == Answer {
		p.leaveActivity()
	}
	if p.live == nil {
		if p.transport == None || p.lastReply() || p.count() >= MaxMessages {
			return false
		}
		p.live = p.begin(kind, p.transport, p.view)
	}
	p.live.Kind, p.live.origin = kind, p.start
	return true
}

// leaveActivity is called when text takes over from tool lines.
func (p *preview) leaveActivity() {
	if p.blockPreview() == manifest.Alternate {
		p.dismiss()
	}
	if !p.linesStay() {
		p.activity.clear()
	}
}

// linesStay reports whether tool lines and text share one message until the turn ends.
func (p *preview) linesStay() bool {
	return p.Manifest.Presentation.ToolLinesStay && p.path.Mode != turn.ModeBlock &&
		p.removes(p.path.Transport) && !p.onlyGrows(p.transport)
}

func (p *preview) view() view {
	var v view
	if p.live.Kind == Activity || p.linesStay() {
		v = p.activityView()
	}
	if p.live.Kind == Answer {
		v.text = p.flow.view()
	}
	return v
}

func (p *preview) sealPiece(piece markdown.Piece) {
	p.reach = 0
	switch {
	case len(p.spare) > 0:
		p.spare[0].origin = p.start
		p.reword(p.spare[0], piece.Text)
		p.spare = p.spare[1:]
	case p.openAs(Answer):
		p.seal(p.live, piece.Text)
		p.live = nil
	default:
		msg := sealed(Answer, piece.Text)
		msg.origin = p.start
		p.post(msg)
	}
}

func (p *preview) endPassage() {
	if p.flow == nil {
		return
	}
	p.flow.Flush()
	drain(p.flow, p.sealPiece)
	p.flow = nil
	if p.live != nil && p.live.Kind == Answer {
		p.discard() // none of the text was left for it
	}
}

// dismiss is rid of a live message that shows only activity.
func (p *preview) dismiss() {
	switch {
	case p.live == nil || p.live.Kind != Activity:
	case p.blockPreview() == manifest.Alternate && p.freeze(p.live):
		p.live = nil
		p.activity.clear()
	default:
		p.discard()
	}
}

func (p *preview) discard() {
	p.withdraw(p.live)
	p.live, p.reach = nil, 0
}

// endMessage seals the preview, unless what follows may still have to change it.
func (p *preview) endMessage() {
	if !p.dropsInterim() && !p.linesStay() {
		p.endPassage()
	}
}

func (p *preview) flush() {
	p.endPassage()
	p.dismiss()
}

func (p *preview) end() {
	p.flush()
	if p.answer.flushed <= p.start {
		for _, msg := range p.answers(p.start) {
			p.retarget(msg)
		}
	}
}

func (p *preview) refresh() {
	switch {
	case p.live != nil && p.live.Kind == Answer:
		if p.live.listed() && (p.linesStay() || len(p.live.tasks) > 0) {
			p.show(p.live)
		}
	case p.showsActivity(p.transport) && p.activity.size() > 0 && p.openAs(Activity):
		p.live.tasks = p.cards(p.live)
		p.offer(p.live, p.activity.size)
	}
}

func (p *preview) drop() {
	p.rewrite(p.answer.flushed)
	p.endPassage()
}

func (p *preview) revise(at int) {
	switch from := min(p.start, at); {
	case at < p.read:
		p.rewrite(from)
	case p.flow == nil && p.rewritable(p.answers(from)):
		p.refill(from)
	default:
		p.grew() // the rest of a longer text has to follow on its own
	}
	if p.answer.stage == ended {
		p.endMessage()
	}
}

func (p *preview) rewritable(messages []*message) bool {
	return !slices.ContainsFunc(messages, func(msg *message) bool { return !p.rewrites(msg) })
}

// rewrite replaces the passages from a position on: in place if it can, and else with new messages.
func (p *preview) rewrite(from int) {
	old := p.answers(from)
	if p.live != nil && p.live.Kind == Answer {
		old = append(old, p.live)
	}
	noneLeftOver := len(old) == 1 && len(p.answer.text) > from
	if p.rewritable(old) && (noneLeftOver || p.Manifest.Messages.Delete) {
		p.refill(from)
		return
	}
	for _, msg := range old {
		p.retire(msg)
	}
	if p.live != nil && !p.live.open() {
		p.live = nil
	}
	p.startPassage(from)
	p.grew()
}

// retire removes a message whose text no longer counts, or leaves it as it is if it must stay.
func (p *preview) retire(msg *message) {
	msg.origin = -1
	stays := msg.listed() && !p.removes(msg.Transport)
	if !stays || msg.open() && !p.freeze(msg) {
		p.withdraw(msg)
	}
}

// refill cuts the answer again from a position, into the messages that held it.
func (p *preview) refill(from int) {
	p.spare = p.answers(from)
	p.startPassage(from)
	p.flow.Write(p.take())
	if p.answer.stage == ended && (p.ending != "" || p.live == nil || p.live.Kind != Answer) {
		p.endPassage()
	} else {
		p.catchUp()
		p.vacate()
	}
	for _, msg := range p.spare {
		p.retire(msg)
	}
	p.spare = nil
}

// vacate leaves a live message whose text is gone for whatever comes next to overwrite.
func (p *preview) vacate() {
	switch {
	case p.live == nil || p.live.Kind != Answer || p.reach > 0:
	case p.live.listed():
		p.live.Kind = Activity
		p.show(p.live)
	default:
		p.discard()
	}
}

// recut starts the unsealed text again under the rules that now hold.
func (p *preview) recut() {
	if p.flow == nil {
		return
	}
	tail := p.flow.Tail()
	end := p.base + tail.End
	p.flow, p.base, p.reach = p.newFlow(), end-len(tail.Text), 0
	p.flow.Write(tail.Text + p.answer.since(end))
	p.catchUp()
}

func (p *preview) renew() {
	if p.live.Kind == Activity {
		p.discard()
		p.refresh()
		return
	}
	if piece, ok := p.flow.Cut(); ok {
		p.sealPiece(piece)
	} else {
		p.discard()
	}
	p.catchUp()
}

package reply

import (
	"slices"
	"time"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/turn"
)

// A very short first preview is held, so that its notification reads well.
const (
	holdChars = 30
	holdTime  = time.Second
	// holdSource is the most Markdown that is held, however little of it shows. That bounds the parsing.
	holdSource = 300
)

// message is a Message with its content. It has no ID until it is in the plan.
type message struct {
	Message
	index int // in the plan

	text   string      // Markdown, once it is sealed
	view   func() view // until then
	tasks  []*line     // the cards of a stream that has them
	origin int         // for an Answer: where the passage that it is a part of starts in the answer
	hold   *timer
}

func (msg *message) open() bool   { return msg.State == Live || msg.State == Held }
func (msg *message) listed() bool { return msg.ID != 0 }

func sealed(kind Kind, text string) *message {
	return &message{Message: Message{Kind: kind, State: Sealed}, text: text}
}

// board holds the turn's messages, and decides when each enters the plan.
type board struct {
	config
	clock

	limit     int                           // textChunkLimit, or less once the platform has refused a message as too long
	fitted    []*markdown.Renderer          // of the formats that every message must fit
	renderers map[string]*markdown.Renderer // by the name of their format
	dialect   markdown.Dialect
	silent    bool       // the preview should not notify
	target    string     // what the final event said that the answer replies to
	order     []*message // those in the plan
	byID      []*message
	changing  []*message // the open ones, in the plan or held

	previewed bool       // a preview has been in the plan
	delayed   []*message // messages on their way to the plan
	lastDue   time.Time  // when the last of those arrives
	parked    []*message // waiting for the end of the turn, since the reply quota is all but spent
	full      bool       // a message was refused for MaxMessages

	plan    []Message
	changed int
}

// messageRules are those for text that should take as few messages as it can.
func (b *board) messageRules() markdown.Rules {
	return b.chunkRules(turn.Chunk{MinChars: b.limit / 2, MaxChars: b.limit})
}

func (b *board) chunkRules(chunk turn.Chunk) markdown.Rules {
	most := min(chunk.MaxChars, b.limit)
	return markdown.Rules{
		Dialect: b.dialect, Min: min(chunk.MinChars, most), Max: most, Prefer: chunk.Prefer,
		EachParagraph: b.Settings.ChunkMode == turn.ChunkByNewline,
		MaxLines:      b.Settings.MaxLinesPerMessage,
		Renderers:     b.fitted,
	}
}

// hardRules are messageRules without the operator's wishes for how an answer is laid out.
func (b *board) hardRules() markdown.Rules {
	return markdown.Rules{Dialect: b.dialect, Min: b.limit / 2, Max: b.limit, Renderers: b.fitted}
}

func (b *board) fits(text string) bool { return b.hardRules().Fits(text) }

// cut makes as many sealed messages as a text needs.
func cut(kind Kind, text string, rules markdown.Rules) []*message {
	var messages []*message
	for _, piece := range rules.Split(text) {
		messages = append(messages, sealed(kind, piece.Text))
	}
	return messages
}

func units(text string) int { return markdown.Length(text, manifest.UTF16) }

// begin opens a message that will change. It enters the plan through show or offer.
func (b *board) begin(kind Kind, via Transport, view func() view) *message {
	msg := &message{Message: Message{Kind: kind, State: Live, Transport: via}, view: view}
	b.changing = append(b.changing, msg)
	return msg
}

// offer says that an open message has changed, and shows it unless it is a very short first preview.
func (b *board) offer(msg *message, size func() int) {
	if msg.listed() || b.previewed {
		b.show(msg)
		return
	}
	switch n := size(); {
	case n >= holdChars:
		b.show(msg)
	case n > 0 && msg.hold == nil:
		msg.hold = b.after(holdTime, func() { b.show(msg) })
	}
}

// show says that a message has changed, and puts it in the plan if it is not there.
func (b *board) show(msg *message) {
	msg.Revision++
	if msg.listed() {
		b.touch(msg)
		return
	}
	b.cancel(msg.hold)
	b.previewed = true
	b.list(msg)
}

func (b *board) touch(msg *message) {
	if msg.listed() {
		b.changed = min(b.changed, msg.index)
	}
}

// seal gives an open message its last text.
func (b *board) seal(msg *message, text string) {
	b.close(msg, Sealed)
	msg.text = text
	b.show(msg)
}

// reword changes the text of a sealed message.
func (b *board) reword(msg *message, text string) {
	if msg.text != text {
		msg.text = text
		msg.Revision++
		b.touch(msg)
	}
}

func (b *board) withdraw(msg *message) {
	b.close(msg, Withdrawn)
	b.cancel(msg.hold)
	b.touch(msg)
}

func (b *board) close(msg *message, state State) {
	msg.State, msg.view = state, nil
	b.changing = slices.DeleteFunc(b.changing, func(other *message) bool { return other == msg })
}

// list gives a message the last place in the plan.
func (b *board) list(msg *message) {
	b.address(msg)
	b.insert(len(b.order), msg)
	b.refit(msg)
}

func (b *board) insert(index int, msg *message) {
	b.byID = append(b.byID, msg)
	msg.ID = len(b.byID)
	b.order = slices.Insert(b.order, index, msg)
	for i := index; i < len(b.order); i++ {
		b.order[i].index = i
	}
	b.touch(msg)
}

// answers lists the messages of the passages that start at or after a position in the answer.
func (b *board) answers(from int) []*message {
	var found []*message
	for _, msg := range slices.Concat(b.order, b.parked) {
		if msg.Kind == Answer && msg.State == Sealed && msg.origin >= from {
			found = append(found, msg)
		}
	}
	return found
}

// publish returns the plan's messages, and the first that has changed since it was last called.
func (b *board) publish() (messages []Message, changed int) {
	changed, b.changed = b.changed, len(b.order)
	b.plan = b.plan[:changed]
	for _, msg := range b.order[changed:] {
		b.plan = append(b.plan, msg.Message)
	}
	return b.plan, changed
}

package reply

import "github.com/openclawd/openclawd/host/markdown"

// A writer turns the answer into messages in the way of one path.
type writer interface {
	grew()         // the answer is longer
	revise(at int) // the answer's last message has another text from this position on
	drop()         // the answer has lost all that was not flushed, since a tool call followed it
	endRun()       // a run of text ended
	endMessage()   // an assistant message ended
	flush()        // something else must follow the text so far
	end()          // the turn succeeded or failed
	refresh()      // the agent's activity changed
	recut()        // the transport or the limit changed
	renew()        // the live message's stream is about to expire
}

// finalOnly shows nothing until it must. The other writers build on it.
type finalOnly struct {
	*Machine
	read int // how much of the answer has been dealt with
}

func (f *finalOnly) revise(at int) { f.read = min(f.read, at) }
func (f *finalOnly) drop()         { f.revise(len(f.answer.text)) }
func (f *finalOnly) flush()        { f.post(f.pack()...) }
func (f *finalOnly) end()          { f.flush() }

func (*finalOnly) grew()       {}
func (*finalOnly) endRun()     {}
func (*finalOnly) endMessage() {}
func (*finalOnly) refresh()    {}
func (*finalOnly) recut()      {}
func (*finalOnly) renew()      {}

// take returns the part of the answer that has not been read.
func (f *finalOnly) take() string {
	text := f.answer.since(f.read)
	f.read += len(text)
	return text
}

// pack takes the rest of the answer as finished messages.
func (f *finalOnly) pack() []*message {
	f.read = max(f.read, f.answer.flushed)
	return cut(Answer, f.take(), f.messageRules())
}

// drain hands on every finished piece.
func drain(from interface{ Next() (markdown.Piece, bool) }, to func(markdown.Piece)) {
	for piece, ok := from.Next(); ok; piece, ok = from.Next() {
		to(piece)
	}
}

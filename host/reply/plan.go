package reply

import (
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/turn"
)

// Plan is what the chat should show now.
type Plan struct {
	// Messages is every message that the turn has wanted, in chat order. None ever leaves the
	// list. The slice belongs to the machine and is valid until its next call.
	Messages []Message
	// Changed is the index of the first message that differs from the previous Plan's, or
	// len(Messages), so that a long reply need not be read from its start.
	Changed int
	// Typing says that the agent is working and no live message shows it.
	Typing bool
	// Ending is Final, Error or Stop once the plan will change no more, and empty until then.
	Ending turn.EventType
	// Deadline is when the plan may next change without an event; zero for never.
	Deadline time.Time
}

// Message is one place in the chat. Its content is only rendered when a call is made.
type Message struct {
	ID        int // from 1, never reused within the turn
	Kind      Kind
	State     State
	Transport Transport // how it changes while it is Live
	// Revision changes whenever rendering the message may give something new.
	Revision int

	ReplyTo string // the id of the platform message that it replies to
	Quote   string
	Silent  bool

	MediaURL string // for Attachment
	Approval string // for Question: the approval's id while it is open
}

// Kind says what a message holds at present.
type Kind int

// The kinds of message.
const (
	Answer     Kind = iota // answer text, perhaps with lines around it
	Activity               // only tool lines, a progress draft or passing thinking
	Aside                  // text that stays but is not the answer: kept thinking, an error
	Attachment             // a file, with its caption as the content
	Question               // an approval
)

// State says how far a message has come.
type State int

// The states of a message.
const (
	Live      State = iota // it will change again
	Held                   // it will change again, and the chat should not follow until it is sealed
	Sealed                 // it is complete; only a revision, a decision or a setback changes it
	Withdrawn              // it should not be in the chat
)

// Transport is a way of changing a message that is in the chat.
type Transport int

// The transports, from none to the best. A preview steps down through them.
const (
	None Transport = iota
	Append
	Edit
	Stream
)

// Frame is a message's content as one call carries it.
type Frame struct {
	Format string      // the manifest's name for the format of Text
	Text   string      // in the platform's markup; empty if there is nothing to show yet
	Plain  string      // as the reader sees it
	Spans  []*abi.Span // for markup of kind "ranges"; frames share them, so they must not be changed

	Status bool        // Text is for the stream's status line
	Tasks  []*abi.Task // every task so far, for a stream with task cards
}

// Setback is news from the platform that changes the plan.
type Setback int

// The setbacks.
const (
	// TransportFailed steps the preview down from the message's transport, for the rest of the turn.
	TransportFailed Setback = iota + 1
	// TooLong cuts the message's text again, smaller, and later messages too.
	TooLong
	// StreamEnding seals the message at its last good break. The preview goes on in a new one.
	StreamEnding
	// MediaFailed replaces an attachment with text that says so.
	MediaFailed
)

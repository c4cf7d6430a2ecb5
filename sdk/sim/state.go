package sim

import (
	"slices"
	"time"
)

// State is everything that has happened on the platform.
type State struct {
	// Listening says that what a user writes now will reach the bot.
	Listening bool `json:"listening"`
	// Messages holds the users' and the bot's, oldest first, deleted ones included.
	Messages []*Message `json:"messages"`
	Drafts   []*Draft   `json:"drafts"` // every draft there has been
	Typing   []Place    `json:"typing"` // where the bot is shown as writing now
	Calls    []Record   `json:"calls"`
	// Unacknowledged names the events whose acknowledgement the platform is waiting for.
	Unacknowledged []string `json:"unacknowledged"`
	SocketsOpen    int      `json:"socketsOpen"`
	SocketsOpened  int      `json:"socketsOpened"` // since the start
}

// Replies returns the bot's messages that a reader sees in a place.
func (s State) Replies(place Place) []*Message {
	return slices.DeleteFunc(slices.Clone(s.Messages), func(m *Message) bool {
		return !m.FromBot() || m.Deleted || m.Place != place
	})
}

// Earned returns the calls that were refused through the bot's own fault.
func (s State) Earned() []Record {
	return slices.DeleteFunc(slices.Clone(s.Calls), func(r Record) bool { return !r.Earned })
}

// Place is a chat, or a thread in one, by the ids that the plugin gives the host.
type Place struct {
	Chat   string `json:"chat"`
	Thread string `json:"thread,omitempty"` // the id of the message that began it
	Group  bool   `json:"group,omitempty"`
}

// Message is one message in a chat.
type Message struct {
	Place
	ID     string    `json:"id"`
	Sender string    `json:"sender,omitempty"` // empty for the bot
	At     time.Time `json:"at"`

	Text    string   `json:"text"`              // as a reader sees it, without markup
	Payload string   `json:"payload,omitempty"` // as the bot sent it
	Spans   string   `json:"spans,omitempty"`   // the JSON beside Payload, where styles are ranges
	Frames  []string `json:"frames,omitempty"`  // each Text that the bot gave it, in order

	ReplyTo string   `json:"replyTo,omitempty"`
	Quote   string   `json:"quote,omitempty"`
	Files   []File   `json:"files,omitempty"`
	Buttons []Button `json:"buttons,omitempty"`
	Tasks   []Task   `json:"tasks,omitempty"`
	// Key is the idempotency key or the marker that it was sent with.
	Key    string      `json:"key,omitempty"`
	Stream StreamState `json:"stream,omitempty"`

	Silent   bool `json:"silent,omitempty"`
	Pinged   bool `json:"pinged,omitempty"`   // its text notified somebody, at any time
	Unfurled bool `json:"unfurled,omitempty"` // the platform fetched a link in it, at any time
	Deleted  bool `json:"deleted,omitempty"`
}

// FromBot reports whether the bot sent the message.
func (m *Message) FromBot() bool { return m.Sender == "" }

// Content is text from the bot, as the platform understood it.
type Content struct {
	Text    string
	Payload string
	Spans   string
	Pings   bool
	Unfurls bool
}

// Show makes the message show new content.
func (m *Message) Show(content Content) {
	m.Text, m.Payload, m.Spans = visible(content.Text), content.Payload, content.Spans
	m.Frames = append(m.Frames, m.Text)
	m.Pinged = m.Pinged || content.Pings
	m.Unfurled = m.Unfurled || content.Unfurls
}

// StreamState says how far a message that was opened as a native stream has come.
type StreamState string

// The states of a stream. An ordinary message has none.
const (
	StreamOpen    StreamState = "open"
	StreamEnded   StreamState = "ended"   // by the bot
	StreamExpired StreamState = "expired" // by the platform
	StreamStopped StreamState = "stopped" // by a user
)

// Draft is a preview that is no message, and fades by itself.
type Draft struct {
	Place
	ID        string   `json:"id"`
	Frames    []string `json:"frames"`
	Showing   bool     `json:"showing,omitempty"`
	Stoppable bool     `json:"stoppable,omitempty"`

	until time.Time
}

// File is an attachment.
type File struct {
	Name        string `json:"name"`
	ContentType string `json:"contentType,omitempty"`
	Data        []byte `json:"data"`
}

// Button is a button under a message.
type Button struct {
	Label string `json:"label"`
	Data  string `json:"data"`
}

// Task is a card in a stream that shows a tool at work.
type Task struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	State string `json:"state"` // "running", "done" or "failed"
}

// Record is a call that the bot made.
type Record struct {
	Name    string `json:"name"` // in the platform's own terms
	Chat    string `json:"chat,omitempty"`
	Refusal string `json:"refusal,omitempty"`
	// Earned says that the refusal was the bot's fault, and no fault's or accident's.
	Earned bool `json:"earned,omitempty"`
}

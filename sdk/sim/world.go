package sim

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

// Platform is the part of a simulator that differs between platforms. The kit calls it, and the
// handlers that it registers with the [World], one at a time, so it needs no locks.
type Platform interface {
	Profile() Profile
	// ID returns the nth id of a kind, counting from 1, in the platform's own form.
	ID(kind IDKind, n int) string
	// Deliver tells the bot of something that a user did.
	Deliver(Event)
	// Listening reports whether an event delivered now would reach the bot.
	Listening() bool
}

// IDKind is a kind of thing that has an id.
type IDKind int

// The kinds of id. A direct chat has the number of the user it is with.
const (
	UserID IDKind = iota
	DirectID
	GroupID
	MessageID
)

// Event is something that a user did.
type Event struct {
	Kind   EventKind
	Serial int  // rises by one with each new event, from 1
	Again  bool // the event has been delivered before
	Place  Place
	Sender string
	// Message is the one written, the one whose button was pressed, or the stream that was stopped.
	Message *Message
	Mention bool // the platform should put a mention of the bot before the text
	Button  Button
	Draft   *Draft // the draft that was stopped
}

// EventKind is a kind of thing that a user can do.
type EventKind int

// The kinds of event.
const (
	Wrote EventKind = iota
	Pressed
	Stopped
	Undelivered // no user's doing, but the fault FailLater
)

// World is the state of a simulated platform. Its methods are for a [Platform] and its handlers.
type World struct {
	mu       sync.Mutex
	changed  chan struct{} // closed and replaced whenever a long poll should look again
	platform Platform
	mux      *http.ServeMux
	url      string
	options  Options

	places    []Place
	threads   map[threadKey]Place
	messages  []*Message
	byID      map[string]*Message
	drafts    []*Draft
	typing    map[Place]time.Time // until when
	files     map[string]File
	calls     []Record
	expected  map[string]bool
	lastEvent Event

	faults        faults
	meters        map[Limit]*meter
	sockets       []*Socket
	socketsOpened int
	webhooks      []Webhook
}

// URL is the simulator's own address.
func (w *World) URL() string { return w.url }

// Place finds a chat, or with a thread's id a thread in it. Any message at the top level of a chat
// can begin a thread.
func (w *World) Place(chat, thread string) (Place, bool) {
	i := slices.IndexFunc(w.places, func(p Place) bool { return p.Chat == chat && p.Thread == "" })
	if i < 0 {
		return Place{}, false
	}
	place := w.places[i]
	if thread == "" {
		return place, true
	}
	root := w.byID[thread]
	found := root != nil && root.Place == place
	place.Thread = thread
	return place, found
}

// Thread finds one of the threads that users have begun.
func (w *World) Thread(id string) (Place, bool) {
	i := slices.IndexFunc(w.places, func(p Place) bool { return p.Thread != "" && p.Thread == id })
	if i < 0 {
		return Place{}, false
	}
	return w.places[i], true
}

// Post adds an empty message from the bot, which ends its typing and its draft in that place.
func (w *World) Post(place Place) *Message {
	delete(w.typing, place)
	if draft := w.draft(place); draft != nil {
		draft.until = time.Time{}
	}
	return w.add(place, "")
}

func (w *World) add(place Place, sender string) *Message {
	m := &Message{Place: place, ID: w.platform.ID(MessageID, len(w.messages)+1), Sender: sender, At: time.Now()}
	w.messages = append(w.messages, m)
	w.byID[m.ID] = m
	return m
}

// Message finds a message of a chat. It is nil if there is none or it was deleted.
func (w *World) Message(chat, id string) *Message {
	if m := w.byID[id]; m != nil && m.Chat == chat && !m.Deleted {
		return m
	}
	return nil
}

// SentWith finds the message that the bot sent with a key, even if it has been deleted since.
func (w *World) SentWith(key string) *Message {
	for _, m := range slices.Backward(w.messages) {
		if key != "" && m.Key == key {
			return m
		}
	}
	return nil
}

// History returns the messages that a reader sees in a place, oldest first.
func (w *World) History(place Place) []*Message {
	return slices.DeleteFunc(slices.Clone(w.messages), func(m *Message) bool { return m.Deleted || m.Place != place })
}

// ShowTyping shows the bot as writing for a while. A duration of 0 ends that.
func (w *World) ShowTyping(place Place, lasts time.Duration) {
	w.typing[place] = time.Now().Add(lasts)
}

// ShowDraft shows text in a place's one draft for a while. Another id replaces the draft.
func (w *World) ShowDraft(place Place, id, text string, lasts time.Duration) *Draft {
	draft := w.draft(place)
	if draft != nil && draft.ID != id {
		draft.until = time.Time{}
		draft = nil
	}
	if draft == nil {
		draft = &Draft{Place: place, ID: id}
		w.drafts = append(w.drafts, draft)
	}
	draft.Frames = append(draft.Frames, visible(text))
	draft.until = time.Now().Add(lasts)
	return draft
}

// draft returns the draft that is showing in a place, if any.
func (w *World) draft(place Place) *Draft {
	for _, draft := range w.drafts {
		if draft.Place == place && time.Now().Before(draft.until) {
			return draft
		}
	}
	return nil
}

// Keep stores a file, and returns the number by which File finds it.
func (w *World) Keep(file File) string {
	number := strconv.Itoa(len(w.files) + 1)
	w.files[number] = file
	return number
}

// File returns a file that Keep stored.
func (w *World) File(number string) (File, bool) {
	file, found := w.files[number]
	return file, found
}

// Download is a handler for a pattern with {number}. It serves a file that Keep stored.
func (w *World) Download(c *Call) Reply {
	file, found := w.files[c.Request.PathValue("number")]
	if !found {
		return Reply{Status: http.StatusNotFound, Refusal: "no such file"}
	}
	c.Header.Set("Content-Type", file.ContentType)
	return Reply{Body: file.Data}
}

// Expect notes that the bot owes an acknowledgement.
func (w *World) Expect(id string) { w.expected[id] = true }

// Acknowledge settles what Expect noted, and reports whether it was owed.
func (w *World) Acknowledge(id string) bool {
	owed := w.expected[id]
	delete(w.expected, id)
	return owed
}

// Log records a call that did not come through [World.Handle], such as a message on a socket.
func (w *World) Log(record Record) { w.calls = append(w.calls, record) }

func (w *World) wake() {
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *World) state() State {
	now := time.Now()
	for _, draft := range w.drafts {
		draft.Showing = now.Before(draft.until)
	}
	maps.DeleteFunc(w.typing, func(_ Place, until time.Time) bool { return !now.Before(until) })
	return State{
		Listening:      w.platform.Listening(),
		Messages:       w.messages,
		Drafts:         w.drafts,
		Typing:         slices.Collect(maps.Keys(w.typing)),
		Calls:          w.calls,
		Unacknowledged: slices.Sorted(maps.Keys(w.expected)),
		SocketsOpen:    len(w.sockets),
		SocketsOpened:  w.socketsOpened,
	}
}

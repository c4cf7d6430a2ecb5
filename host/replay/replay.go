// Package replay plays a reply through the real machines on a virtual clock, against a platform
// that accepts every call at once, and reports what the chat would see.
package replay

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/delivery"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

// Stage is where a reply is played.
type Stage struct {
	Manifest      *manifest.Manifest
	Settings      turn.Settings
	Secrets       []string
	AccountRate   float64
	Group, Thread bool
	// MaxCalls cuts the play short once it has made so many; 0 for no cap.
	MaxCalls int
}

// Path is the way in which a reply reaches the stage's chat.
func (s Stage) Path() reply.Path { return reply.Choose(s.Settings, s.Manifest, s.destination()) }

func (s Stage) destination() turn.Destination {
	to := turn.Destination{Chat: "chat", Group: s.Group, Question: "question"}
	if s.Thread || s.Manifest.Presentation.ReplyOpensThread && s.Settings.ReplyToMode != turn.ReplyToOff {
		to.Thread = "thread"
	}
	return to
}

// Timed is an event, and how long after the turn's start it happens.
type Timed struct {
	At time.Duration
	turn.Event
}

// Result is what a chat saw.
type Result struct {
	// Path says how the reply reached the chat.
	Path string `json:"path"`
	// Messages is what the chat is left with.
	Messages []Message `json:"messages"`
	Calls    []Call    `json:"calls"`
}

// Message is one message in the chat.
type Message struct {
	Number  int      `json:"number"`
	Text    string   `json:"text"`    // as the reader sees it, without markup
	Payload string   `json:"payload"` // the text field as sent
	Media   []string `json:"media"`
	Spans   []Span   `json:"spans,omitempty"` // where the platform styles ranges
	Buttons []string `json:"buttons,omitempty"`
	Reply   bool     `json:"reply,omitempty"` // it is a reply to the question

	Format string `json:"-"` // the manifest's name for the payload's
	Draft  bool   `json:"-"` // it leaves nothing behind
}

// Span is a styled range of a payload, in UTF-16 units.
type Span struct {
	Style  string `json:"style"`
	Start  int    `json:"start"`
	Length int    `json:"length"`
	Value  string `json:"value,omitempty"`
}

// Call is one call to the platform.
type Call struct {
	AtMs    int64  `json:"atMs"`
	Op      string `json:"op"`
	Message int    `json:"message,omitempty"` // its number, in the order that messages were made
	Text    string `json:"text"`              // what that message shows after the call
	// Status and Tasks are what a native stream shows beside its text.
	Status string   `json:"status,omitempty"`
	Tasks  []string `json:"tasks,omitempty"`

	// After is the whole of that message after the call, unless the call deleted it.
	After *Message `json:"-"`
	// Typing says that the call turns the typing indicator on.
	Typing bool `json:"-"`
}

// Play plays the events of one turn. If they do not end it, a final event does.
func Play(stage Stage, events iter.Seq[Timed]) Result {
	account := delivery.Account{
		Manifest: stage.Manifest,
		Budgets:  delivery.NewBudgets(stage.Manifest.Budgets, stage.AccountRate),
		Secrets:  redact.New(stage.Secrets...),
	}
	p := &player{manifest: stage.Manifest, maxCalls: cmp.Or(stage.MaxCalls, math.MaxInt), chat: map[uint32]*Message{}}
	p.result = Result{Path: stage.Path().String(), Messages: []Message{}, Calls: []Call{}}
	p.now, p.wake = start, start
	p.turn = delivery.New(account, "replay", stage.destination(), stage.Settings, start)

	for e := range events {
		p.runBefore(start.Add(e.At))
		p.apply(e.Event)
	}
	p.apply(turn.Event{Type: turn.Final})
	p.runBefore(start.AddDate(100, 0, 0))

	for _, m := range p.chat {
		if !m.Draft {
			p.result.Messages = append(p.result.Messages, *m)
		}
	}
	slices.SortFunc(p.result.Messages, func(a, b Message) int { return a.Number - b.Number })
	return p.result
}

var start = time.Unix(0, 0)

// player is the clock, the driver and the platform.
type player struct {
	manifest  *manifest.Manifest
	maxCalls  int
	turn      *delivery.Turn
	now, wake time.Time

	chat   map[uint32]*Message // by ordinal
	made   int
	result Result
}

func (p *player) apply(e turn.Event) {
	if p.turn.Apply(p.now, e) {
		p.wake = p.now
	}
}

// runBefore makes every call that is due before a time, and moves the clock there. Events of the
// same instant thus arrive together.
func (p *player) runBefore(end time.Time) {
	for !p.wake.IsZero() && p.wake.Before(end) && len(p.result.Calls) < p.maxCalls {
		p.now = p.wake
		call, wake := p.turn.Next(p.now)
		if call == nil {
			p.wake = wake
			continue
		}
		p.turn.Report(call, p.accept(call), 1, p.now)
	}
	if end.After(p.now) {
		p.now = end
	}
}

func (p *player) accept(call *delivery.Call) *abi.Result {
	action := call.Action
	logged := Call{AtMs: p.now.Sub(start).Milliseconds(), Op: manifest.ActionName(action.Kind)}
	defer func() { p.result.Calls = append(p.result.Calls, logged) }()
	if action.Kind == abi.Action_KIND_TYPING {
		logged.Typing = !action.Last
		return &abi.Result{}
	}

	m := p.message(action)
	logged.Message = m.Number
	switch frame := call.Frame; {
	case action.Kind == abi.Action_KIND_DELETE:
		delete(p.chat, action.Ordinal)
		return &abi.Result{}
	case frame.Status:
		logged.Status = frame.Plain
	case frame.Text != "":
		m.Text, m.Payload, m.Spans, m.Format = frame.Plain, frame.Text, spansOf(frame), frame.Format
	}
	if call.MediaURL != "" {
		m.Media = append(m.Media, call.MediaURL)
	}
	m.Buttons = nil
	for _, button := range action.Content.GetButtons() {
		m.Buttons = append(m.Buttons, button.Label)
	}
	for _, task := range call.Frame.Tasks {
		logged.Tasks = append(logged.Tasks, task.Title)
	}
	logged.Text, logged.After = m.Text, new(*m)
	return &abi.Result{Message: &abi.Message{Id: strconv.Itoa(m.Number)}}
}

// message returns the message that an action is about, making it if it is new.
func (p *player) message(action *abi.Action) *Message {
	m := p.chat[action.Ordinal]
	if m == nil {
		p.made++
		m = &Message{Number: p.made, Media: []string{}, Reply: action.ReplyTo != ""}
		m.Draft = action.Kind == abi.Action_KIND_STREAM_START && p.manifest.Stream.Draft
		p.chat[action.Ordinal] = m
	}
	return m
}

func spansOf(frame reply.Frame) []Span {
	var spans []Span
	for _, s := range frame.Spans {
		style := strings.ToLower(strings.TrimPrefix(s.Style.String(), "STYLE_"))
		spans = append(spans, Span{Style: style, Start: int(s.Start), Length: int(s.Length), Value: s.Value})
	}
	return spans
}

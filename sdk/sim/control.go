package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Profile describes a simulator to a test.
type Profile struct {
	Variants []Variant `json:"variants"` // the platform's default comes first
	Features []Feature `json:"features"`
}

// Has reports whether the simulator has a feature.
func (p Profile) Has(feature Feature) bool { return slices.Contains(p.Features, feature) }

// Variant is one way in which the platform's events can reach an account.
type Variant struct {
	Name     string            `json:"name"`
	Settings map[string]string `json:"settings"` // of the plugin, secrets included
	// Webhook says that the account needs a public address, which also goes in [Options].
	Webhook bool `json:"webhook,omitempty"`
}

// Feature is something that users can do on a platform, or a fault that it can have.
type Feature string

// What users can do, beyond writing in a direct chat.
const (
	Groups        Feature = "groups"
	GroupThreads  Feature = "groupThreads"
	DirectThreads Feature = "directThreads"
	Replies       Feature = "replies"
	Quotes        Feature = "quotes"
	Attachments   Feature = "attachments"
	Buttons       Feature = "buttons"
	StopButton    Feature = "stopButton"
)

// Options change how a simulator runs. Those left out stay as they are.
type Options struct {
	// WebhookURL is where webhooks go, whatever address the bot has registered.
	WebhookURL string `json:"webhookUrl,omitempty"`
	// Speed makes every rate limit refill this many times as fast.
	Speed float64 `json:"speed,omitempty"`
}

// Where names a user and a place by numbers, which mean the same on every platform.
// The zero value is the direct chat with user 1.
type Where struct {
	User   int `json:"user,omitempty"`   // 0 means 1
	Group  int `json:"group,omitempty"`  // 0 for the user's direct chat
	Thread int `json:"thread,omitempty"` // 0 for the chat's top level
}

// Post is a message for a user to write.
type Post struct {
	Where
	Text    string `json:"text"`
	Mention bool   `json:"mention,omitempty"` // it starts with a mention of the bot
	ReplyTo string `json:"replyTo,omitempty"` // a message's id
	Quote   string `json:"quote,omitempty"`   // the selected part of that message
	File    *File  `json:"file,omitempty"`
}

// Press is a press on a button.
type Press struct {
	User    int    `json:"user,omitempty"`
	Message string `json:"message"`
	Button  int    `json:"button,omitempty"` // counted from 0
}

// Stop is a press on the stop button of the stream or draft in a place.
type Stop struct {
	Place
	User int `json:"user,omitempty"`
}

// ErrUnsupported is the error for a request that needs a [Feature] which the platform lacks.
var ErrUnsupported = errors.New("the platform has no such feature")

// require checks that the platform has each feature that a request uses.
func (w *World) require(used map[Feature]bool) error {
	for feature, needed := range used {
		if needed && !w.platform.Profile().Has(feature) {
			return fmt.Errorf("%w: %s", ErrUnsupported, feature)
		}
	}
	return nil
}

func (w *World) user(n int) string { return w.platform.ID(UserID, max(n, 1)) }

func (w *World) configure(options Options) error {
	if options.Speed < 0 {
		return errors.New("speed cannot be negative")
	}
	if options.WebhookURL != "" && !Loopback(options.WebhookURL) {
		return fmt.Errorf("webhookUrl %q is not a loopback address", options.WebhookURL)
	}
	w.options.WebhookURL = cmp.Or(options.WebhookURL, w.options.WebhookURL)
	w.options.Speed = cmp.Or(options.Speed, w.options.Speed)
	return nil
}

func (w *World) open(where Where) (Place, error) {
	group, thread := where.Group > 0, where.Thread > 0
	if err := w.require(map[Feature]bool{Groups: group, GroupThreads: group && thread, DirectThreads: !group && thread}); err != nil {
		return Place{}, err
	}
	place := Place{Chat: w.platform.ID(DirectID, max(where.User, 1))}
	if group {
		place = Place{Chat: w.platform.ID(GroupID, where.Group), Group: true}
	}
	if !slices.Contains(w.places, place) {
		w.places = append(w.places, place)
	}
	if !thread {
		return place, nil
	}
	key := threadKey{place.Chat, where.Thread}
	if _, begun := w.threads[key]; !begun {
		place.Thread = w.add(place, w.user(where.User)).ID
		w.threads[key] = place
		w.places = append(w.places, place)
	}
	return w.threads[key], nil
}

type threadKey struct {
	chat   string
	number int
}

func (w *World) write(post Post) (*Message, error) {
	if err := w.require(map[Feature]bool{Replies: post.ReplyTo != "", Quotes: post.Quote != "", Attachments: post.File != nil}); err != nil {
		return nil, err
	}
	place, err := w.open(post.Where)
	if err != nil {
		return nil, err
	}
	if post.ReplyTo != "" || post.Quote != "" {
		if original := w.Message(place.Chat, post.ReplyTo); original == nil || !strings.Contains(original.Text, post.Quote) {
			return nil, errors.New("replyTo must name a message of that chat, and quote be a part of it")
		}
	}
	m := w.add(place, w.user(post.User))
	m.Text, m.ReplyTo, m.Quote = post.Text, post.ReplyTo, post.Quote
	if post.File != nil {
		m.Files = []File{*post.File}
	}
	w.deliver(Event{Kind: Wrote, Place: place, Sender: m.Sender, Message: m, Mention: post.Mention})
	return m, nil
}

func (w *World) press(press Press) error {
	if err := w.require(map[Feature]bool{Buttons: true}); err != nil {
		return err
	}
	m := w.byID[press.Message]
	if m == nil || m.Deleted || press.Button < 0 || press.Button >= len(m.Buttons) {
		return fmt.Errorf("message %q shows no button %d", press.Message, press.Button)
	}
	w.deliver(Event{Kind: Pressed, Place: m.Place, Sender: w.user(press.User), Message: m, Button: m.Buttons[press.Button]})
	return nil
}

func (w *World) stop(stop Stop) error {
	if err := w.require(map[Feature]bool{StopButton: true}); err != nil {
		return err
	}
	event := Event{Kind: Stopped, Place: stop.Place, Sender: w.user(stop.User)}
	for _, m := range w.History(stop.Place) {
		if m.Stream == StreamOpen {
			m.Stream, event.Message = StreamStopped, m
		}
	}
	if draft := w.draft(stop.Place); draft != nil && draft.Stoppable {
		draft.until, event.Draft = time.Time{}, draft
	}
	if event.Message == nil && event.Draft == nil {
		return errors.New("no stream or draft shows a stop button there")
	}
	w.deliver(event)
	return nil
}

func (w *World) deliver(event Event) {
	event.Serial = w.lastEvent.Serial + 1
	w.lastEvent = event
	w.platform.Deliver(event)
}

func (w *World) redeliver(struct{}) error {
	if w.lastEvent.Serial == 0 {
		return errors.New("there has been no event")
	}
	w.lastEvent.Again = true
	w.platform.Deliver(w.lastEvent)
	return nil
}

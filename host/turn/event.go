// Package turn is the vocabulary that the rest of the host shares. A turn is one agent reply to
// one conversation: a series of events, a destination, and the settings that apply there.
package turn

import (
	"errors"
	"fmt"
	"slices"
)

// EventType says what an [Event] reports.
type EventType string

// The events of a turn. Every agent protocol and the HTTP API are translated into these.
const (
	Status         EventType = "status"          // Phase: how far start-up has come
	TextDelta      EventType = "text_delta"      // Text: more answer Markdown
	TextEnd        EventType = "text_end"        // one run of text ended
	MessageEnd     EventType = "message_end"     // one assistant message ended
	ReasoningDelta EventType = "reasoning_delta" // Text: thinking, never answer text
	Commentary     EventType = "commentary"      // Text: narration before a tool call, never answer text
	ToolStart      EventType = "tool_start"      // ID, Name, and perhaps Detail and Command
	ToolProgress   EventType = "tool_progress"   // ID, Text: shown AfterMs later, if the tool still runs
	ToolEnd        EventType = "tool_end"        // ID, Failed
	Media          EventType = "media"           // MediaURL or MediaURLs, with Text as a caption
	Approval       EventType = "approval"        // ID, Text: a tool waits for a person
	Final          EventType = "final"           // the turn succeeded; Text is the last message in full
	Error          EventType = "error"           // the turn failed; Text is what the reader is told
)

// Events that only the host raises.
const (
	// Stop ends the turn at the wish of the sender Name. Unsent text is dropped.
	Stop EventType = "stop"
	// Revise gives the current message's text in full, as Final does, without ending the turn.
	Revise EventType = "revise"
	// Decision closes the approval ID: the sender Name granted it, or refused it if Failed.
	Decision EventType = "decision"
)

// Phases are the start-up phases that a Status event can report, in their usual order.
var Phases = []string{"preparing_workspace", "provisioning_environment", "preparing_context", "starting_model"}

// Event is one step of a turn. Its Type says which fields apply.
type Event struct {
	Type      EventType `json:"type"`
	Text      string    `json:"text,omitempty"`
	Phase     string    `json:"phase,omitempty"`
	ID        string    `json:"id,omitempty"`
	Name      string    `json:"name,omitempty"`
	Detail    string    `json:"detail,omitempty"`
	Command   string    `json:"command,omitempty"`
	AfterMs   int       `json:"afterMs,omitempty"`
	Failed    bool      `json:"failed,omitempty"`
	MediaURL  string    `json:"mediaUrl,omitempty"`
	MediaURLs []string  `json:"mediaUrls,omitempty"`
	ReplyTo   string    `json:"replyTo,omitempty"`
}

// Ends reports whether the event is its turn's last.
func (e Event) Ends() bool { return e.Type == Final || e.Type == Error || e.Type == Stop }

// Attachments lists the event's media URLs.
func (e Event) Attachments() []string {
	if e.MediaURL == "" {
		return e.MediaURLs
	}
	return append([]string{e.MediaURL}, e.MediaURLs...)
}

// Check says what is wrong with an event that came from outside the host.
func (e Event) Check() error {
	switch e.Type {
	case TextDelta, TextEnd, MessageEnd, ReasoningDelta, Commentary, Final:
		return nil
	case Status:
		return e.needs(slices.Contains(Phases, e.Phase), fmt.Sprintf("a phase from %q", Phases))
	case ToolStart:
		return e.needs(e.ID != "" && e.Name != "", "an id and a name")
	case ToolProgress:
		return e.needs(e.ID != "" && e.Text != "" && e.AfterMs >= 0, "an id, text and no negative afterMs")
	case ToolEnd:
		return e.needs(e.ID != "", "an id")
	case Media:
		return e.needs(len(e.Attachments()) > 0, "mediaUrl or mediaUrls")
	case Approval:
		return e.needs(e.ID != "" && e.Text != "", "an id and text")
	case Error:
		return e.needs(e.Text != "", "text")
	case "":
		return errors.New("the event has no type")
	default:
		return fmt.Errorf("unknown event type %q", e.Type)
	}
}

func (e Event) needs(has bool, what string) error {
	if !has {
		return fmt.Errorf("a %s event needs %s", e.Type, what)
	}
	return nil
}

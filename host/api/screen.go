package api

import (
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

// Reading a message's text costs its length, so it is read only once it has grown by this share.
// That keeps the work in proportion to the deltas, and shows a short message at every one.
const growthToRead = 512

// screen keeps from a run's readers what a chat would not be shown. Answer text goes through the
// machine that chats use, so the two cannot differ.
type screen struct {
	secrets *redact.Set
	show    func(turn.Event)

	message  *reply.Machine // nil between messages
	shown    string         // of that message
	unread   int            // bytes that it was given since
	written  int            // bytes of answer text in all
	answer   []string       // the messages that have ended
	thinking redact.Filter
}

func newScreen(secrets *redact.Set, show func(turn.Event)) *screen {
	return &screen{secrets: secrets, show: show, thinking: secrets.Filter()}
}

func (s *screen) write(e turn.Event) {
	switch e.Type {
	case turn.ReasoningDelta:
		s.think(s.thinking.Write(e.Text))
		return
	case turn.TextDelta, turn.Revise:
		s.think(s.thinking.Flush())
		s.say(e)
		return
	case turn.MessageEnd, turn.ToolStart:
		s.endMessage()
	default:
		s.read()
	}
	for _, field := range []*string{&e.Text, &e.Name, &e.Detail, &e.Command, &e.MediaURL} {
		*field = s.secrets.Markdown(*field)
	}
	urls := e.MediaURLs
	e.MediaURLs = nil
	for _, url := range urls {
		e.MediaURLs = append(e.MediaURLs, s.secrets.Markdown(url))
	}
	s.show(e)
}

func (s *screen) think(text string) {
	if text != "" {
		s.show(turn.Event{Type: turn.ReasoningDelta, Text: text})
	}
}

func (s *screen) say(e turn.Event) {
	if s.message == nil {
		// A platform that can only send, so that the machine prepares no previews.
		plain := &manifest.Manifest{Formats: map[string]manifest.Format{"": {Limit: reply.MaxReplyBytes}}}
		s.message = reply.New(reply.Config{Settings: turn.DefaultSettings(), Manifest: plain, Secrets: s.secrets}, time.Time{})
	}
	s.message.Apply(e, time.Time{})
	s.written += len(e.Text)
	if s.unread += len(e.Text); e.Type == turn.Revise || s.unread*growthToRead >= len(s.shown) {
		s.read()
	}
}

// read shows what is new in the message.
func (s *screen) read() {
	if s.message == nil {
		return
	}
	text := s.message.Answer()
	if added, grew := strings.CutPrefix(text, s.shown); !grew {
		s.show(turn.Event{Type: turn.Revise, Text: text})
	} else if added != "" {
		s.show(turn.Event{Type: turn.TextDelta, Text: added})
	}
	s.shown, s.unread = text, 0
}

func (s *screen) endMessage() {
	s.think(s.thinking.Flush())
	if s.message == nil {
		return
	}
	s.message.Apply(turn.Event{Type: turn.MessageEnd}, time.Time{})
	if s.read(); s.shown != "" {
		s.answer = append(s.answer, s.shown)
	}
	s.message, s.shown = nil, ""
}

// end shows what was held back, and returns the whole answer.
func (s *screen) end() string {
	s.endMessage()
	return strings.Join(s.answer, "\n\n")
}

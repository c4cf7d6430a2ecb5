package host

import (
	"bytes"

	"github.com/openclawd/openclawd/host/turn"
)

// transcript is what an agent had said when a crash cut it off. When the agent is asked again, it
// hides what the new answer repeats, and has the rest continue or replace the old text.
type transcript struct {
	old  answerText
	new  answerText
	over bool // the new answer has passed the old one, or left it
}

// answerText is the answer text of a turn's messages, joined.
type answerText struct {
	text    []byte
	current int // where the current message starts
}

func (a *answerText) add(e turn.Event) {
	switch e.Type {
	case turn.TextDelta:
		a.text = append(a.text, e.Text...)
	case turn.Revise:
		a.text = append(a.text[:a.current], e.Text...)
	case turn.MessageEnd, turn.ToolStart:
		a.current = len(a.text)
	}
}

// catchUp returns those events of the new answer that the turn should be given.
func (t *transcript) catchUp(events []turn.Event) []turn.Event {
	if t.over = t.over || len(t.old.text) == 0; t.over {
		return events
	}
	var passed []turn.Event
	for _, e := range events {
		if t.over {
			passed = append(passed, e)
		} else {
			passed = append(passed, t.compare(e)...)
		}
	}
	return passed
}

func (t *transcript) compare(e turn.Event) []turn.Event {
	old, before := t.old.text, len(t.new.text)
	switch e.Type {
	case turn.TextDelta:
		t.new.add(e)
		common := min(len(old), len(t.new.text))
		if !bytes.Equal(old[before:common], t.new.text[before:common]) {
			return t.revise()
		}
		if t.over = common == len(old); len(t.new.text) > len(old) {
			return []turn.Event{{Type: turn.TextDelta, Text: string(t.new.text[len(old):])}}
		}
		return nil
	case turn.MessageEnd, turn.ToolStart, turn.Final:
		if before > t.old.current { // the new message ends short of the old one
			return append(t.revise(), e)
		}
		t.new.add(e)
		if e.Type != turn.Final {
			return nil
		}
	case turn.TextEnd, turn.ReasoningDelta, turn.Commentary, turn.ToolProgress, turn.ToolEnd:
		return nil
	}
	return []turn.Event{e}
}

// revise puts the new answer's current message in the place of the old one's.
func (t *transcript) revise() []turn.Event {
	t.over = true
	return []turn.Event{{Type: turn.Revise, Text: string(t.new.text[t.new.current:])}}
}

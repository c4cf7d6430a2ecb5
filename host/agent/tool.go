package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/turn"
)

// How much of a tool's input is shown, in characters.
const (
	maxDetail   = 500
	maxApproval = 1500
)

// toolStart describes a tool call by the part of its input that a reader cares about. A command
// goes only in Command, so that the setting which hides commands hides all of it.
func toolStart(id, name string, input gjson.Result) turn.Event {
	event := turn.Event{Type: turn.ToolStart, ID: id, Name: cmp.Or(name, "tool")}
	if command := firstText(input, "command", "commands", "cmd", "code"); command != "" {
		event.Command = oneLine(command, maxDetail)
	} else {
		event.Detail = oneLine(firstText(input, "query", "url", "path", "file_path", "pattern", "description"), maxDetail)
	}
	return event
}

// firstText returns the first of an object's keys that holds a string or a list of words.
func firstText(object gjson.Result, keys ...string) string {
	for _, key := range keys {
		var words []string
		for _, word := range object.Get(key).Array() {
			words = append(words, word.Str)
		}
		if text := strings.TrimSpace(strings.Join(words, " ")); text != "" {
			return text
		}
	}
	return ""
}

func toolEnd(id string, failed bool) turn.Event {
	return turn.Event{Type: turn.ToolEnd, ID: id, Failed: failed}
}

const askPermission = "May the agent do this?"

// approval is a question for a person, and what to do with the answer.
type approval struct {
	text   string
	answer func(granted bool)
}

// approvalText shows a tool and its input as they are, in a code block where no markup can hide
// a part of them, and says so if that is not all.
func approvalText(question, tool string, input gjson.Result) string {
	question = oneLine(question, maxDetail)
	whole := tool
	if len(input.Map()) > 0 {
		whole = strings.TrimSpace(tool + "\n" + input.Get("@ugly").Raw)
	}
	if whole == "" {
		return question
	}
	shown := fmt.Sprintf("%.*s", maxApproval, whole)
	text := question + "\n\n" + fenced(shown)
	if len(shown) < len(whole) {
		text += fmt.Sprintf("\n\n%d more bytes are not shown.", len(whole)-len(shown))
	}
	return text
}

// askPerson shows an approval and waits for the answer, with the time limits stopped.
func (r Request) askPerson(ctx context.Context, dog *watchdog, text string, show func(turn.Event)) (bool, error) {
	if r.Approve == nil {
		return false, nil
	}
	dog.hold()
	defer dog.release()
	// An id of our own, because an agent's may repeat, or be too long for a button.
	id := rand.Text()[:12]
	show(turn.Event{Type: turn.Approval, ID: id, Text: text})
	granted, err := r.Approve(ctx, id)
	if err != nil {
		return false, failf(sayUnanswered, "waiting for an approval: %v", err)
	}
	return granted, nil
}

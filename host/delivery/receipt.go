package delivery

import (
	"slices"

	"github.com/openclawd/openclawd/host/reply"
)

// Receipt is what the platform has acknowledged of a turn.
type Receipt struct {
	// Messages are the platform's ids of the messages that stay, in the order that they were made.
	Messages []string
	// DuplicatePossible says that the chat may hold some of the reply twice.
	DuplicatePossible bool
	// Failure is why delivery was given up; empty if it was not.
	Failure string
	Stopped bool
}

// Receipt reports on the turn so far.
func (t *Turn) Receipt() Receipt {
	r := Receipt{Failure: t.failure, Stopped: t.stopped}
	for _, p := range t.posts {
		r.DuplicatePossible = r.DuplicatePossible || p.Doubled
		if p.Id != "" && !t.isDraft(p) && (p.State == shown || p.State == streaming) {
			r.Messages = append(r.Messages, p.Id)
		}
	}
	return r
}

// Approval returns the id of the open approval that a message asks for, if any.
func (t *Turn) Approval(message int) string {
	if index := t.indexOf(message); index >= 0 && t.plan.Messages[index].Kind == reply.Question {
		return t.plan.Messages[index].Approval
	}
	return ""
}

// Asked returns the id of the oldest open approval whose question is in the chat, if there is one.
func (t *Turn) Asked() string {
	for _, m := range t.plan.Messages {
		if p := t.current[m.ID]; m.Approval != "" && p != nil && p.State == shown {
			return m.Approval
		}
	}
	return ""
}

// Undelivered takes in a platform's later word that a message it had accepted did not arrive.
// If the message is this turn's, the turn fails, and a retry sends that message again.
func (t *Turn) Undelivered(messageID, reason string) bool {
	index := slices.IndexFunc(t.posts, func(p *post) bool { return p.Id == messageID && p.State == shown })
	if index < 0 {
		return false
	}
	t.posts[index].State = gone
	t.retire(t.posts[index])
	if t.health == sound {
		t.failWith("not delivered: " + reason)
	}
	return true
}

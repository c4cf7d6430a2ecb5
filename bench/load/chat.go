package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// chat is one person's conversation with the bot.
type chat struct {
	id int

	mu         sync.Mutex
	dice       *rand.Rand // for faults
	limit      *rate.Limiter
	signals    []time.Time // of the latest drafts and chat actions
	stormUntil time.Time
	earlier    int // how many messages the replies before this one made
	exchange
}

// exchange is what has become of a chat's latest question.
type exchange struct {
	reply
	streams   int         // the model's that are open
	writtenAt []time.Time // when each mark left the model
	shownAt   []time.Time // when each was first seen
	beganAt   time.Time   // when the chat first showed anything
	finalAt   time.Time   // when a message first held the last mark
	messages  []content   // a deleted one is empty

	frames, rawFrames, refused int
}

func newChat(id int, seed uint64) *chat {
	return &chat{id: id, dice: rand.New(rand.NewPCG(seed, uint64(id))), limit: rate.NewLimiter(1, 3)}
}

// expect sets the answer to the next question, and forgets the last.
func (c *chat) expect(r reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.earlier += len(c.messages)
	c.exchange = exchange{reply: r, shownAt: make([]time.Time, len(r.marks))}
}

// wrote notes how many bytes of the reply have left the model.
func (c *chat) wrote(bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.writtenAt) < len(c.marks) && c.marks[len(c.writtenAt)].end <= bytes {
		c.writtenAt = append(c.writtenAt, time.Now())
	}
}

// see notes a frame of a message or a draft.
func (e *exchange) see(text string, draft bool) {
	now := time.Now()
	if e.frames++; e.frames == 1 {
		e.beganAt = now
	}
	if showsMarkdown(text) {
		e.rawFrames++
	}
	for i := range e.writtenAt {
		if e.shownAt[i].IsZero() && strings.Contains(text, e.marks[i].word) {
			e.shownAt[i] = now
		}
	}
	if !draft && e.finalAt.IsZero() && len(e.writtenAt) == len(e.marks) && strings.Contains(text, e.marks[len(e.marks)-1].word) {
		e.finalAt = now
	}
}

func locked[T any](c *chat, read func() T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return read()
}

func (c *chat) finished() bool         { return locked(c, func() bool { return !c.finalAt.IsZero() }) }
func (c *chat) reciting() bool         { return locked(c, func() bool { return c.streams > 0 }) }
func (c *chat) firstTextAt() time.Time { return locked(c, func() time.Time { return c.beganAt }) }

// verdict sums up the latest replies of some chats.
type verdict struct {
	// complete replies lack nothing, and whole ones also have nothing twice or out of order.
	complete, whole            int
	frames, rawFrames, refused int
	staleness                  time.Duration // the mean, over the marks that were shown
	final                      time.Duration // the median, over the complete replies
}

// tally says how many replies are whole, and how many more have text twice.
func (v verdict) tally() string {
	if v.complete > v.whole {
		return fmt.Sprintf("%s, and %s doubled", grouped(v.whole), grouped(v.complete-v.whole))
	}
	return grouped(v.whole)
}

func judge(chats []*chat) (v verdict) {
	var finals []time.Duration
	marks := 0
	for _, c := range chats {
		c.mu.Lock()
		v.frames, v.rawFrames, v.refused = v.frames+c.frames, v.rawFrames+c.rawFrames, v.refused+c.refused
		var page strings.Builder
		for _, message := range c.messages {
			page.WriteString(message.text + "\n")
		}
		complete, whole := c.heldBy(page.String())
		if complete {
			v.complete++
			finals = append(finals, c.finalAt.Sub(slices.MaxFunc(c.writtenAt, time.Time.Compare)))
		}
		if whole {
			v.whole++
		}
		for i, at := range c.shownAt {
			if !at.IsZero() {
				v.staleness, marks = v.staleness+at.Sub(c.writtenAt[i]), marks+1
			}
		}
		c.mu.Unlock()
	}
	v.staleness, v.final = v.staleness/time.Duration(max(marks, 1)), median(finals)
	return v
}

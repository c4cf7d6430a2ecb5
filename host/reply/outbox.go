package reply

import (
	"cmp"
	"slices"
	"time"
)

func (b *board) count() int { return len(b.order) + len(b.delayed) + len(b.parked) }

// lastReply reports whether the reply quota allows at most one more message.
func (b *board) lastReply() bool { return b.quota() > 0 && b.count() >= b.quota()-1 }

// post sends sealed messages after all that were posted before.
func (b *board) post(messages ...*message) {
	for _, msg := range messages {
		b.postAfter(0, msg)
	}
}

// postAfter is post with a wait, which starts once the message is next in line.
func (b *board) postAfter(wait time.Duration, msg *message) {
	if b.count() >= MaxMessages {
		b.full = true
		return
	}
	b.admit(wait, msg)
}

// admit keeps the last reply of the quota for the end of the turn, which cannot come while a
// question waits.
func (b *board) admit(wait time.Duration, msg *message) {
	if b.lastReply() && msg.Kind != Question {
		b.parked = append(b.parked, msg)
	} else {
		b.enqueue(wait, msg)
	}
}

func (b *board) enqueue(wait time.Duration, msg *message) {
	if wait == 0 && len(b.delayed) == 0 {
		b.list(msg)
		return
	}
	wait += max(b.lastDue.Sub(b.now), 0)
	b.lastDue = b.now.Add(wait)
	b.delayed = append(b.delayed, msg)
	b.after(wait, func() {
		b.delayed = b.delayed[1:]
		b.list(msg)
	})
}

// unpark puts what waited into as few messages as it can: the answer, then asides, then attachments.
func (b *board) unpark() {
	slices.SortStableFunc(b.parked, func(x, y *message) int { return cmp.Compare(x.Kind, y.Kind) })
	var merged []*message
	for _, msg := range b.parked {
		switch {
		case msg.State == Withdrawn:
		case len(merged) == 0 || msg.Kind == Attachment || !b.addTo(merged[len(merged)-1], msg.text):
			merged = append(merged, msg)
		}
	}
	b.parked = nil
	for _, msg := range merged {
		b.enqueue(0, msg)
	}
}

// addTo adds a paragraph to a message that is not yet in the plan, if it fits.
func (b *board) addTo(msg *message, paragraph string) bool {
	text := msg.text + paragraphBreak(msg.text) + paragraph
	if !b.fits(text) {
		return false
	}
	msg.text = text
	return true
}

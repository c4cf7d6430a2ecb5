package delivery

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/openclawd/openclawd/host/delivery/ledger"
	"github.com/openclawd/openclawd/host/reply"
)

// The states of a post.
const (
	absent    = ledger.Post_STATE_ABSENT
	inDoubt   = ledger.Post_STATE_IN_DOUBT
	streaming = ledger.Post_STATE_STREAMING
	shown     = ledger.Post_STATE_SHOWN
	gone      = ledger.Post_STATE_GONE
	skipped   = ledger.Post_STATE_SKIPPED
)

// post is a message on the platform: what the ledger says of it, and what a crash may forget.
type post struct {
	ledger.Post

	seen    uint64        // the digest of what it shows; 0 if that is not known
	checked reply.Message // the message as it was when it last needed no call
	// frame is what was last sent to it, until its message is sealed, and exact says that it arrived.
	frame     reply.Frame
	exact     bool
	updatedAt time.Time
	bare      bool // its stream would not stop with text, so it is stopped without
	rolling   bool // the machine has been told that its stream is about to end
}

// postFor returns the post that shows a message, or will.
func (t *Turn) postFor(message int) *post {
	p := t.current[message]
	if p == nil {
		p = &post{}
		p.Message = uint32(message)
		t.current[message] = p
	}
	return p
}

// save records a post's state, once there has been a call for it.
func (t *Turn) save(p *post) {
	if p.Ordinal != 0 {
		t.record(&ledger.Record{Post: &p.Post})
	}
}

// retire takes a post out of use. If it is in the chat, it is removed once its place is taken.
func (t *Turn) retire(p *post) {
	delete(t.current, int(p.Message))
	p.Stale = true
	if p.State == shown {
		t.leaving = append(t.leaving, p)
	} else {
		p.State = gone
	}
	t.save(p)
}

// replace retires a post so that its message is sent anew, at the foot of the chat.
func (t *Turn) replace(p *post) {
	t.retire(p)
	next := t.postFor(int(p.Message))
	next.Plain, next.Unlinked = p.Plain, p.Unlinked
}

// keepOrder replaces a part of the answer that stands above the part before it, as it does once
// that one has been sent anew.
func (t *Turn) keepOrder(index int) {
	m := t.plan.Messages[index]
	p := t.current[m.ID]
	if m.Kind != reply.Answer || m.State == reply.Withdrawn || p == nil || p.State != shown || !t.canDelete(p) || t.frozen(m) {
		return
	}
	for _, earlier := range slices.Backward(t.plan.Messages[:index]) {
		if before := t.current[earlier.ID]; before != nil && before.State != absent && earlier.Kind == reply.Answer {
			if before.Ordinal > p.Ordinal {
				t.replace(p)
			}
			return
		}
	}
}

func (t *Turn) indexOf(message int) int {
	return slices.IndexFunc(t.plan.Messages, func(m reply.Message) bool { return m.ID == message })
}

func (t *Turn) canDelete(p *post) bool { return t.account.Manifest.Messages.Delete && p.Id != "" }

// isDraft reports whether a post is a stream that leaves nothing behind.
func (t *Turn) isDraft(p *post) bool { return p.Streamed && t.account.Manifest.Stream.Draft }

// text is the part of the last frame that belongs to the message.
func (p *post) text() string {
	if p.frame.Status {
		return ""
	}
	return p.frame.Text
}

// key is the idempotency key of a call on a post. Every call that makes the post has the same.
func (t *Turn) key(p *post, makes bool) string {
	const length = 22
	name := fmt.Appendf(nil, "%s/%d", t.id, p.Ordinal)
	if !makes {
		name = fmt.Appendf(name, "/%d/%d", p.Sequence, t.elapsedMs()) // a crash can forget the sequence
	}
	sum := sha256.Sum256(name)
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:length])
}

// digest hashes all that a reader could notice about a frame. It is never 0.
func digest(f reply.Frame, m reply.Message) uint64 {
	extras := append(append(make([]byte, 0, 512), m.Approval...), m.MediaURL...)
	for _, span := range f.Spans {
		extras = append(extras, byte(span.Style))
		extras = binary.AppendUvarint(extras, uint64(span.Start))
		extras = binary.AppendUvarint(extras, uint64(span.Length))
		extras = append(extras, span.Value...)
	}
	for _, task := range f.Tasks {
		extras = append(append(extras, task.Title...), byte(task.State))
	}
	hash := fnv.New64a()
	hash.Write([]byte(f.Text))
	hash.Write(extras)
	return max(hash.Sum64(), 1)
}

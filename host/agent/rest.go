package agent

import (
	"sync/atomic"
	"time"
)

const (
	// shortRest is for text that somebody waits for, and longestRest for any.
	shortRest   = 100 * time.Millisecond
	longestRest = 2 * time.Second
	// maxUnread is how much may gather in a resting socket.
	maxUnread = 32 << 10
)

// Demand lets a caller that shows text only now and then have it read only then, which saves most of
// a reply's cost under load. It is safe for concurrent use, with one Fetch at a time.
type Demand struct {
	held atomic.Bool
	body atomic.Pointer[pacedBody]
}

// Hold says whether text may wait for the next Fetch. It still comes unasked when the agent
// pauses or ends, or when much has gathered.
func (d *Demand) Hold(held bool) { d.held.Store(held) }

// Fetch returns once the text that has arrived is emitted. It does not wait for more.
func (d *Demand) Fetch() {
	if body := d.body.Load(); body != nil {
		body.fetch()
	}
}

// rest is one stream's wait between two reads.
type rest struct {
	began  time.Time
	least  time.Duration // how long it lasts if its text is not held
	unread int           // the bytes in the socket at the last look; -1 before the first
}

// newRest is short for a young stream, so that a reply's first frame is not late.
func newRest(opened, now time.Time) rest {
	return rest{began: now, least: min(now.Sub(opened)/4, shortRest), unread: -1}
}

// isOver takes a look at the socket, and reports whether to read it before the next tick.
func (r *rest) isOver(unread int, held bool, nextTick time.Time) bool {
	// Silence may be the end of the reply, or a tool that has started.
	silent := unread == r.unread
	r.unread = unread
	length := nextTick.Sub(r.began)
	return silent || unread >= maxUnread || length > longestRest || !held && length > r.least
}

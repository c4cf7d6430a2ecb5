package agent

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

// pacedBody is a response's body. It emits what it has read before it waits for more.
type pacedBody struct {
	body   io.Reader
	socket *socket
	out    *batch
	dog    *watchdog
	demand *Demand
	opened time.Time

	size, emitted int  // the bytes read, and how many of them were at the last emit
	joined        bool // the pacer knows it
	owed          bool // a fetch waits for the next emit

	mu      sync.Mutex
	rest    rest
	resting bool
	closed  bool
	wake    chan bool // ends a rest; true if for a fetch
	fetched chan struct{}
}

// openBody starts reading a response. Its close must follow.
func openBody(resp response, out *batch, dog *watchdog, demand *Demand) *pacedBody {
	b := &pacedBody{
		body: resp.Body, socket: resp.socket, out: out, dog: dog, demand: cmp.Or(demand, &Demand{}), opened: time.Now(),
		wake: make(chan bool, 1), fetched: make(chan struct{}, 1),
	}
	b.demand.body.Store(b)
	pace.streams.Add(1)
	return b
}

func (b *pacedBody) close() {
	b.emit()
	pace.streams.Add(-1)
	b.demand.body.Store(nil)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.size > maxBody {
		return 0, errBodyTooLarge
	}
	if b.mayRest() {
		b.socket.paced.Store(b)
		defer b.socket.paced.CompareAndSwap(b, nil)
	} else {
		b.emit()
	}
	n, err := b.body.Read(p)
	b.dog.alive()
	b.size += n
	if err != nil && !errors.Is(err, io.EOF) {
		err = failf(sayBrokeOff, "the stream broke off: %v", err)
	}
	return n, err
}

// mayRest is false for an empty body, whose socket may already serve another reply.
func (b *pacedBody) mayRest() bool {
	return b.out.spoken && pace.busy() && b.size-b.emitted < 2*maxUnread && b.body != http.NoBody
}

func (b *pacedBody) emit() {
	b.out.flush()
	b.emitted = b.size
	if b.owed {
		b.owed = false
		b.fetched <- struct{}{}
	}
}

// takeRest emits what has been read, and returns when it is time to read again.
func (b *pacedBody) takeRest() {
	b.socket.quiet.mute()
	b.emit()
	if !b.joined {
		b.joined = true
		pace.join(b)
	}
	b.mu.Lock()
	b.rest, b.resting = newRest(b.opened, time.Now()), true
	b.mu.Unlock()
	b.owed = <-b.wake
}

// look ends the body's rest if it is time, and reports whether the body is still open.
func (b *pacedBody) look(nextTick time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case !b.resting:
	case b.rest.isOver(b.socket.quiet.unread(), b.demand.held.Load(), nextTick):
		b.resting = false
		b.wake <- false
	default:
		b.dog.alive()
	}
	return !b.closed
}

// fetch wakes the body only if there is something to read, so that it emits before it can block.
func (b *pacedBody) fetch() {
	b.mu.Lock()
	waiting := b.resting && b.socket.quiet.unread() > 0
	b.resting = b.resting && !waiting
	b.mu.Unlock()
	if waiting {
		b.wake <- true
		<-b.fetched
	}
}

package host

import (
	"slices"
	"sync"

	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
)

// place is where a conversation happens.
type place struct{ chat, thread string }

// conversation is the queue of turns for one place. It is in memory only while something holds it.
type conversation struct {
	account *account
	place   place
	holders int // guarded by account.mu

	mu    sync.Mutex
	queue []*run // the first is being delivered

	memoryMu sync.Mutex
	memory   *memory // nil until it is read
}

// enter returns the conversation of a destination. Its leave must follow.
func (a *account) enter(to turn.Destination) *conversation {
	a.mu.Lock()
	defer a.mu.Unlock()
	at := place{to.Chat, to.Thread}
	c := a.conversations[at]
	if c == nil {
		c = &conversation{account: a, place: at}
		a.conversations[at] = c
	}
	c.holders++
	return c
}

func (c *conversation) leave() {
	a := c.account
	a.mu.Lock()
	defer a.mu.Unlock()
	if c.holders--; c.holders == 0 {
		delete(a.conversations, c.place)
	}
}

// runs returns the conversation's turns, the one being delivered first.
func (c *conversation) runs() []*run {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.queue)
}

// enqueue adds a turn, and starts a driver if it is the only one.
func (c *conversation) enqueue(r *run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queue = append(c.queue, r); len(c.queue) == 1 {
		c.account.startDriver(func() { c.drive(r) })
	}
}

// drive delivers the queue's turns one after another, so a conversation has one call in flight.
func (c *conversation) drive(r *run) {
	erased := c.account.tenant.life // its turns are then forgotten, finished or not
	for r != nil && (r.deliver() || erased.Err() != nil) {
		finished := r
		c.mu.Lock()
		if c.queue, r = c.queue[1:], nil; len(c.queue) > 0 {
			r = c.queue[0]
		}
		c.mu.Unlock()
		finished.forget()
	}
}

func (c *conversation) key() store.Key { return c.account.key(c.place.chat, c.place.thread) }

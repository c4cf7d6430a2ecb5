// Package cluster lets daemons that share a store share its work. Each piece of work has a key,
// each key falls in a slot, and one node at a time holds each slot, under that node's one lease.
// NATS does the agreeing, and carries HTTP requests to the node that holds their key.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/openclawd/openclawd/host/store"
)

// handOverTime is how long work may take to reach a good place to stop, when its slot moves.
const handOverTime = 15 * time.Second

// Work is what a node does for the keys that it holds.
type Work interface {
	// Take starts the work of every key that the node [Node.Owns]. It is called again at each beat,
	// and gained says that the node owns more than at the last call.
	Take(ctx context.Context, gained bool)
	// HandOver stops the work of some keys: in good order until ctx ends, and then at once.
	HandOver(ctx context.Context, leaving func(key string) bool)
}

// Node is one daemon's part in a cluster. It is safe for concurrent use.
type Node struct {
	conn      *nats.Conn
	kv        jetstream.KeyValue
	log       *slog.Logger
	transport *http.Transport

	term     atomic.Pointer[term] // nil before Join
	draining atomic.Bool
	stop     func() // returns once the node has stopped
}

// New returns a node that has not joined yet, or nil for an embedded store.
func New(ctx context.Context, s *store.Store, log *slog.Logger) (*Node, error) {
	conn, kv, err := s.Shared(ctx)
	if conn == nil || err != nil {
		return nil, err
	}
	n := &Node{conn: conn, kv: kv, log: log, stop: func() {}}
	n.transport = &http.Transport{DialContext: n.dial, DisableCompression: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	return n, nil
}

// Join makes the node a member until [Node.Leave]. It returns once the node has started the work
// that was free for it. Requests from other nodes go to handler.
func (n *Node) Join(ctx context.Context, work Work, handler http.Handler) error {
	_ = n.kv.PurgeDeletes(ctx) // of old leases; a failure leaves them for the next node
	first, err := n.newTerm(ctx, work)
	if err != nil {
		return fmt.Errorf("joining the cluster: %w", err)
	}
	living, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { n.live(living, first, handler) })
	n.stop = func() {
		cancel()
		running.Wait()
	}
	select {
	case <-first.started:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// live runs one term after another, as a node whose lease is lost joins again as a new one.
func (n *Node) live(ctx context.Context, t *term, handler http.Handler) {
	for work := t.work; ctx.Err() == nil; {
		if t != nil {
			t.run(ctx, handler)
		}
		select {
		case <-ctx.Done():
		case <-time.After(beat):
			t, _ = n.newTerm(ctx, work) // the lost lease has been logged
		}
	}
}

// Leave hands the node's work to the others, as far as ctx allows, and ends its membership.
func (n *Node) Leave(ctx context.Context) {
	n.draining.Store(true)
	if t := n.term.Load(); t != nil {
		t.nudge()
		for ctx.Err() == nil && t.lease.valid() && t.holdsAny() {
			time.Sleep(beat / 10)
		}
	}
	n.stop()
	n.transport.CloseIdleConnections()
}

// Ready says why the node should be given no new work, if it should not.
func (n *Node) Ready() error {
	switch t := n.term.Load(); {
	case n.draining.Load():
		return errors.New("the daemon is shutting down")
	case t == nil || !t.lease.valid():
		return errors.New("the daemon is out of touch with its cluster")
	default:
		return nil
	}
}

// Owns reports whether a key's work should be running on this node.
func (n *Node) Owns(key string) bool {
	t := n.term.Load()
	if t == nil {
		return false
	}
	state, _ := t.slot(slotOf(key))
	return state == opening || state == serving
}

// Hold returns once it is certain that no other node has been given this one's work. It belongs
// just before each effect on the outside. If the lease is lost it waits for ctx, which the work's
// hand-over must end.
func (n *Node) Hold(ctx context.Context) error {
	for lease := n.term.Load().lease; !lease.valid(); {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(beat / 5):
		}
	}
	return nil
}

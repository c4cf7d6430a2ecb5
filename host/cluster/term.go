package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	tableKey = "table"
	// changedSubject spares the others the wait for their next beat. Nothing depends on it.
	changedSubject = "openclawd.cluster.changed"
)

// slotState is how far a slot has come on this node. It goes through them in order.
type slotState int

const (
	elsewhere slotState = iota
	opening             // it is ours, and its work is starting
	serving
	leaving // its work is stopping
	left    // its work has stopped, and the table may still name us
)

// term is a node's membership under one lease.
type term struct {
	node    *Node
	work    Work
	lease   *lease
	lookout lookout

	nudged, adopted chan struct{}
	started         chan struct{} // closed when the work has first been taken
	tasks           sync.WaitGroup
	revision        uint64 // of the table

	mu     sync.Mutex
	table  *table
	states [slotCount]slotState
	peers  map[string]peer
}

// peer is a member of the table. Its context ends when it no longer is one.
type peer struct {
	context.Context
	cancel context.CancelFunc
}

func (n *Node) newTerm(ctx context.Context, work Work) (*term, error) {
	ctx, cancel := context.WithTimeout(ctx, trustTime)
	defer cancel()
	lease, err := newLease(ctx, n.kv)
	if err != nil {
		return nil, err
	}
	t := &term{
		node: n, work: work, lease: lease, lookout: lookout{kv: n.kv}, table: &table{}, peers: map[string]peer{},
		nudged: make(chan struct{}, 1), adopted: make(chan struct{}, 1), started: make(chan struct{}),
	}
	n.term.Store(t)
	return t, nil
}

// run takes part in the cluster until ctx ends or the lease is lost. No work is left running.
func (t *term) run(living context.Context, handler http.Handler) {
	n := t.node
	n.log.Info("joined the cluster", "node", t.lease.id)
	ctx, cancel := context.WithCancel(living)
	defer n.serve(t.lease.id, handler)()
	if changes, err := n.conn.Subscribe(changedSubject, func(*nats.Msg) { t.nudge() }); err == nil {
		defer func() { _ = changes.Unsubscribe() }()
	}
	t.tasks.Go(func() { t.steer(ctx) })
	t.tasks.Go(func() { t.take(ctx) })

	if err := t.lease.keep(ctx); ctx.Err() == nil {
		n.log.Error("lost the lease, so this node drops its accounts and joins again", "node", t.lease.id, "error", err)
	}
	cancel()
	t.tasks.Wait()
	t.mu.Lock()
	t.states, t.table = [slotCount]slotState{}, &table{}
	t.mu.Unlock()
	t.work.HandOver(ctx, func(string) bool { return true })

	// A failure only makes the others wait for the lease to run out.
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), exchangeTimeout)
	defer cancel()
	_ = n.kv.Delete(ctx, leaseKey(t.lease.id))
	_ = n.conn.Publish(changedSubject, nil)
	_ = n.conn.FlushWithContext(ctx)
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (t *term) nudge() { signal(t.nudged) }

// steer keeps the table and this node's slots in step.
func (t *term) steer(ctx context.Context) {
	for ctx.Err() == nil {
		if agreed, err := t.agree(ctx); err == nil {
			t.adopt(ctx, agreed)
		} else {
			t.node.log.Debug("the cluster's table was not updated", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-t.nudged:
		case <-time.After(beat):
		}
	}
}

// agree reads the table, makes this node's changes to it, and returns it as it is stored.
func (t *term) agree(ctx context.Context) (*table, error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	next, stored, revision := &table{Nodes: map[string]member{}}, []byte(nil), uint64(0)
	entry, err := t.node.kv.Get(ctx, tableKey)
	if err == nil {
		stored, revision = entry.Value(), entry.Revision()
		err = json.Unmarshal(stored, next)
	}
	if err != nil && !errors.Is(err, jetstream.ErrKeyNotFound) {
		t.lookout.seen = nil
		return nil, err
	}
	if revision < t.revision || !t.lease.valid() {
		return nil, errors.New("this node or its server is behind")
	}

	next.Nodes[t.lease.id] = member{Draining: t.node.draining.Load()}
	for _, id := range t.lookout.ended(ctx, next.watchedBy(t.lease.id)) {
		next.remove(id)
	}
	t.claim(next)
	if encoded, _ := json.Marshal(next); !bytes.Equal(encoded, stored) { // cannot fail for strings
		if revision, err = t.node.kv.Update(ctx, tableKey, encoded, revision); err != nil {
			return nil, err
		}
		_ = t.node.conn.Publish(changedSubject, nil)
	}
	t.revision = revision
	return next, nil
}

// claim frees the slots that this node has left, and takes the free ones that it should have.
func (t *term) claim(next *table) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for slot, holder := range next.Slots {
		switch state := t.states[slot]; {
		case holder == t.lease.id && state == left:
			next.Slots[slot] = ""
		case holder == "" && state == elsewhere && next.preferred(slot) == t.lease.id:
			next.Slots[slot] = t.lease.id
		}
	}
}

// adopt starts and stops work as a stored table says.
func (t *term) adopt(ctx context.Context, agreed *table) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.table = agreed
	for slot, holder := range agreed.Slots {
		switch state, ours := t.states[slot], holder == t.lease.id; {
		case !ours && state == left:
			t.states[slot] = elsewhere
		case ours && state == elsewhere:
			t.states[slot] = opening
		case (state == opening || state == serving) && agreed.preferred(slot) != t.lease.id:
			t.states[slot] = leaving
			t.tasks.Go(func() { t.handOver(ctx, slot) })
		}
	}
	for id := range agreed.Nodes {
		if _, known := t.peers[id]; !known {
			member, cancel := context.WithCancel(ctx)
			t.peers[id] = peer{member, cancel}
		}
	}
	for id, p := range t.peers {
		if _, stays := agreed.Nodes[id]; !stays {
			t.node.log.Info("a node has left the cluster", "node", id)
			p.cancel()
			delete(t.peers, id)
		}
	}
	signal(t.adopted)
}

func (t *term) handOver(ctx context.Context, slot int) {
	ctx, cancel := context.WithTimeout(ctx, handOverTime)
	defer cancel()
	t.work.HandOver(ctx, func(key string) bool { return slotOf(key) == slot })
	t.mu.Lock()
	t.states[slot] = left
	t.mu.Unlock()
	t.nudge()
}

// take starts the work of the slots that are opening. It may be slow, so it runs beside steer.
func (t *term) take(ctx context.Context) {
	started := sync.OnceFunc(func() { close(t.started) })
	defer started()
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.adopted:
		}
		t.mu.Lock()
		before := t.states
		t.mu.Unlock()
		t.work.Take(ctx, slices.Contains(before[:], opening))
		t.mu.Lock()
		for slot, state := range before {
			if state == opening && t.states[slot] == opening {
				t.states[slot] = serving
			}
		}
		t.mu.Unlock()
		started()
	}
}

func (t *term) slot(slot int) (state slotState, holder string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.states[slot], t.table.Slots[slot]
}

func (t *term) holdsAny() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.states != [slotCount]slotState{}
}

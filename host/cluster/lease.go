package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// beat is how often a node renews its lease and reads the table.
	beat = 500 * time.Millisecond
	// leaseTime is how long others must see a lease go unrenewed before they end it.
	leaseTime = 5 * time.Second
	// trustTime is how long a renewal lets its node act. The rest of leaseTime is for calls to arrive.
	trustTime = 4 * time.Second
	// giveUpTime is how long a node that cannot renew keeps its work, idle. It outlasts an election
	// among the NATS servers, after which every node can go on where it was.
	giveUpTime = 20 * time.Second
	// exchangeTimeout bounds one exchange with NATS.
	exchangeTimeout = 2 * time.Second
)

var errEnded = errors.New("the other nodes have ended it")

// lease is a node's right to all of its slots. It is a key that its node rewrites and that another
// may delete, each naming the last revision, so that only one of the two can succeed.
type lease struct {
	id       string // of the node, which takes a new one with each lease
	kv       jetstream.KeyValue
	revision uint64
	renewed  atomic.Pointer[time.Time] // when the last renewal that succeeded was sent
	ended    atomic.Bool
}

func leaseKey(id string) string { return "lease." + id }

func newLease(ctx context.Context, kv jetstream.KeyValue) (_ *lease, err error) {
	l := &lease{id: strings.ToLower(rand.Text()[:10]), kv: kv}
	l.renewed.Store(new(time.Now()))
	l.revision, err = kv.Create(ctx, leaseKey(l.id), nil)
	return l, err
}

// age goes by the monotonic clock, and also by the wall's, since the first stops while a machine sleeps.
func (l *lease) age() time.Duration {
	renewed := *l.renewed.Load()
	return max(time.Since(renewed), time.Since(renewed.Round(0)))
}

func (l *lease) valid() bool { return !l.ended.Load() && l.age() < trustTime }

// keep renews the lease until ctx ends or it is lost, and says why.
func (l *lease) keep(ctx context.Context) error {
	defer l.ended.Store(true)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(beat):
		}
		if err := l.renew(ctx); errors.Is(err, errEnded) || err != nil && l.age() > giveUpTime {
			return err
		}
	}
}

func (l *lease) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	sent := time.Now()
	revision, err := l.kv.Update(ctx, leaseKey(l.id), nil, l.revision)
	if err == nil {
		l.revision = revision
		l.renewed.Store(&sent)
		return nil
	}
	// Either it was deleted, or an earlier renewal was stored without our hearing of it.
	switch entry, err := l.kv.Get(ctx, leaseKey(l.id)); {
	case errors.Is(err, jetstream.ErrKeyNotFound):
		return errEnded
	case err == nil:
		l.revision = entry.Revision()
	}
	return err
}

// lookout ends the leases that are no longer renewed. It compares no two machines' clocks.
type lookout struct {
	kv   jetstream.KeyValue
	seen map[string]sighting
}

type sighting struct {
	revision uint64
	since    time.Time
}

// ended returns those of the nodes whose lease has ended. Time counts against a lease only while
// the store answers, since nobody can renew while it does not.
func (o *lookout) ended(ctx context.Context, ids []string) (ended []string) {
	seen := map[string]sighting{}
	for _, id := range ids {
		entry, err := o.kv.Get(ctx, leaseKey(id))
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			ended = append(ended, id)
		}
		if err != nil {
			continue
		}
		last := o.seen[id]
		if last.revision != entry.Revision() {
			last = sighting{entry.Revision(), time.Now()}
		}
		seen[id] = last
		if time.Since(last.since) > leaseTime && o.kv.Delete(ctx, leaseKey(id), jetstream.LastRevision(last.revision)) == nil {
			ended = append(ended, id)
		}
	}
	o.seen = seen
	return ended
}

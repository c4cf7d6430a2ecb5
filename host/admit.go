package host

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"hash/crc32"
	"strings"
	"time"

	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
)

// Bounds on turns that are waiting or running.
const (
	maxOpenTurns   = 20_000 // for one account
	MaxQueuedTurns = 32     // for one conversation
)

// turnID is the id of the turn that a key stands for. A repeated message or request thus finds
// the turn that it already has.
func turnID(key store.Key) string {
	const length = 26
	sum := sha256.Sum256([]byte(key.String()))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:length])
}

// lockTurn is held from finding that an id is new until its turn is open. A message needs no lock,
// because only its own account opens its turn, and that takes one delivery at a time.
func (t *Tenant) lockTurn(id string) (unlock func()) {
	lock := &t.turnLocks[crc32.ChecksumIEEE([]byte(id))%uint32(len(t.turnLocks))]
	lock.Lock()
	return lock.Unlock
}

// known reports whether a turn exists or lately did. If it is open, its commit must be waited for.
func (t *Tenant) known(ctx context.Context, id string) (*store.Commit, bool, error) {
	if r := t.run(id); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.commit, true, nil
	}
	receipt, err := t.host.Store.Receipts.Get(ctx, t.receiptKey(id))
	return nil, receipt != nil, err
}

// admit opens a new turn with its first events, and returns the commit that stores it.
// The caller has found the id to be new: see lockTurn.
func (a *account) admit(ctx context.Context, c *conversation, id string, o origin, events ...turn.Event) (*store.Commit, error) {
	a.open.Add(1) // so that a reload does not close the account from here on
	defer a.release()
	if a.setup.Load().removed {
		return nil, Errorf(ErrNotFound, "the account %s has been removed", a.id)
	}
	m, err := c.recall(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.house(ctx, id); err != nil {
		return nil, err
	}
	o.At = time.Now()
	r := a.newRun(id, o)
	records := r.originRecord()
	// A question begins when the agent is asked, so one that is still waiting is safe to ask after a crash.
	if o.Source != FromAgent || len(c.runs()) == 0 {
		r.begin(m)
		r.apply(events...)
		records = append(records, r.turn.Unstored()...)
	}
	a.tenant.meter.wrote(len(records))
	commit := a.journal.Append(id, records)
	r.commit = commit
	r.open()
	return commit, nil
}

// open makes a run findable and puts it in its conversation's queue.
func (r *run) open() {
	a := r.account
	a.open.Add(1)
	r.conversation = a.enter(r.origin.To)
	a.tenant.mu.Lock()
	if a.calling.Err() == nil { // or the account has just closed
		a.tenant.runs[r.id] = r
	}
	a.tenant.mu.Unlock()
	r.conversation.enqueue(r)
}

// forget undoes open, once the turn's receipt is stored and it has left the queue.
func (r *run) forget() {
	a, t := r.account, r.account.tenant
	t.mu.Lock()
	delete(t.runs, r.id)
	t.mu.Unlock()
	r.conversation.leave()
	a.release()
}

// release counts a turn out, and closes an account that was only waiting for that.
func (a *account) release() {
	t := a.tenant
	if a.open.Add(-1) == 0 && a.setup.Load().removed {
		go func() {
			t.host.reconfiguring.Lock()
			defer t.host.reconfiguring.Unlock()
			if t.host.accepting.Err() == nil {
				t.closeRemoved()
			}
		}()
	}
}

// inThread moves a destination into a thread under its question, where that is how the platform replies.
func (s *setup) inThread(to turn.Destination) turn.Destination {
	if s.Manifest.Presentation.ReplyOpensThread && to.Thread == "" && s.Settings(to.Chat, "").ReplyToMode != turn.ReplyToOff {
		to.Thread = to.Question
	}
	return to
}

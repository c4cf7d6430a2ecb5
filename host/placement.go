package host

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
)

// In a cluster every node has every tenant and its config, and opens only the accounts that it owns.

const (
	// maxOpening bounds the accounts that are taken over at once.
	maxOpening = 32
	// retakeEvery is the pause after an account could not be opened.
	retakeEvery = time.Second
)

// placed is an account of the config, with all that is needed to open it.
type placed struct {
	key    string
	setup  setup
	config *config.Config
	code   *plugin.Package
}

// place notes an account of a new config, and reports whether opening it is left to [Host.Take].
func (c *tenantChange) place(r *reload, s *setup) bool {
	if r.host.Cluster == nil {
		return false
	}
	c.placed = append(c.placed, placed{c.tenant.Placement(s.ID()), *s, r.config, r.plugins[s.Plugin]})
	return c.tenant.accounts[s.ID()] == nil && r.plugins[s.Plugin] != nil
}

// Take opens the accounts that this node has come to own, and resumes their turns.
func (h *Host) Take(ctx context.Context, gained bool) {
	h.reconfiguring.Lock()
	defer h.reconfiguring.Unlock()
	if due := !h.takeAt.IsZero() && !time.Now().Before(h.takeAt); !gained && !due || h.accepting.Err() != nil {
		return
	}
	var opening errgroup.Group
	opening.SetLimit(maxOpening)
	for _, t := range h.Tenants() {
		open := t.allAccounts()
		for _, p := range t.placed {
			if h.Cluster.Owns(p.key) && !slices.ContainsFunc(open, func(a *account) bool { return a.placement == p.key }) {
				opening.Go(func() error { return t.take(ctx, p) })
			}
		}
	}
	if h.takeAt = (time.Time{}); opening.Wait() != nil {
		h.takeAt = time.Now().Add(retakeEvery)
	}
}

func (t *Tenant) take(ctx context.Context, p placed) error {
	h, s := t.host, &p.setup
	a, unfinished, err := t.openAccount(ctx, s.ID())
	if err == nil {
		s.link, err = a.openLink(ctx, p.config, s.Account, p.code)
	}
	if err == nil {
		if err = a.fence(ctx); err != nil {
			s.link.close()
		}
	}
	if err != nil {
		if a != nil && a.journal != nil {
			a.end()
			_ = a.journal.Close(a.calling) // at once, as it holds nothing but the fence
		}
		t.log.Error("an account could not be taken over, and will be tried again", "account", s.ID(), "error", err)
		return err
	}
	a.budgets.Configure(s.Manifest.Budgets, s.RateLimit)
	a.setup.Store(s)
	a.recover(unfinished)
	t.mu.Lock()
	t.accounts[a.id] = a
	t.mu.Unlock()
	h.mu.Lock()
	h.webhooks[a.placement] = a
	h.mu.Unlock()
	s.link.listen(a)
	a.log.Info("this node now runs the account")
	return nil
}

// fence shuts the account's earlier owners out of its journal, which has just been read.
func (a *account) fence(ctx context.Context) error {
	// With the lease still good after the reading, any later owner's fence comes after that, and makes this one fail.
	if err := a.hold(ctx); err != nil {
		return err
	}
	return a.journal.Fence(ctx)
}

// HandOver closes the accounts that are leaving this node, and leaves their open turns in the
// journal. Until ctx ends, it waits for the replies that agents are writing.
func (h *Host) HandOver(ctx context.Context, leaving func(key string) bool) {
	var handing sync.WaitGroup
	h.reconfiguring.Lock()
	for _, t := range h.Tenants() {
		for _, a := range t.allAccounts() {
			if leaving(a.placement) {
				a.stopDrivers()
				stopListening := a.setup.Load().link.stopListening
				handing.Go(func() { a.handOver(ctx, stopListening) })
			}
		}
	}
	h.reconfiguring.Unlock()
	handing.Wait()
}

func (a *account) handOver(ctx context.Context, stopListening func()) {
	t, h := a.tenant, a.tenant.host
	stopListening()
	for ctx.Err() == nil && slices.ContainsFunc(a.runs(), (*run).beingWritten) {
		time.Sleep(50 * time.Millisecond)
	}
	a.stopRunning()
	grace := callGrace
	if errors.Is(ctx.Err(), context.Canceled) { // the lease is gone
		grace = 0
	}
	defer time.AfterFunc(grace, a.stopCalling).Stop()
	a.drivers.Wait()

	h.reconfiguring.Lock()
	h.mu.Lock()
	delete(h.webhooks, a.placement)
	h.mu.Unlock()
	t.mu.Lock()
	delete(t.accounts, a.id)
	t.mu.Unlock()
	t.closeRemoved()
	h.reconfiguring.Unlock()

	a.close()
	t.mu.Lock()
	maps.DeleteFunc(t.runs, func(_ string, r *run) bool { return r.account == a })
	t.mu.Unlock()
	a.log.Info("this node has let go of the account")
}

func (a *account) runs() (runs []*run) {
	a.mu.Lock()
	conversations := slices.Collect(maps.Values(a.conversations))
	a.mu.Unlock()
	for _, c := range conversations {
		runs = append(runs, c.runs()...)
	}
	return runs
}

// beingWritten reports whether the turn would lose the rest of its reply by moving.
func (r *run) beingWritten() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.origin.Source == FromAgent && r.turn != nil && !r.turn.Ended()
}

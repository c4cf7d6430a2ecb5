package host

import (
	"context"
	"sync"
	"time"
)

// callGrace is how long a call in flight may still take once the host has stopped waiting for turns.
const callGrace = 3 * time.Second

// phases are how a host or an account stops: no new work, then no more waiting for turns, then no calls.
type phases struct {
	accepting, running, calling             context.Context
	stopAccepting, stopRunning, stopCalling context.CancelFunc
	drivers                                 sync.WaitGroup
}

// begin starts phases that each end with the outer one at the latest.
func (p *phases) begin(outer *phases) {
	p.accepting, p.stopAccepting = context.WithCancel(outer.accepting)
	p.running, p.stopRunning = context.WithCancel(outer.running)
	p.calling, p.stopCalling = context.WithCancel(outer.calling)
}

func (p *phases) end() {
	p.stopAccepting()
	p.stopRunning()
	p.stopCalling()
}

// Shutdown stops taking new work, lets running turns finish until ctx ends, and stores the rest
// for the next start.
func (h *Host) Shutdown(ctx context.Context) {
	h.reconfiguring.Lock()
	defer h.reconfiguring.Unlock()
	h.mu.Lock()
	h.stopAccepting() // under the lock, so that no driver starts after the wait below has begun
	h.mu.Unlock()

	cancelDeadline := context.AfterFunc(ctx, func() {
		h.stopRunning()
		time.AfterFunc(callGrace, h.stopCalling)
	})
	h.drivers.Wait()
	cancelDeadline()

	var closing sync.WaitGroup
	for _, t := range h.Tenants() {
		closing.Go(t.close)
	}
	closing.Wait()
	h.stopCalling()
}

// startDriver runs a conversation's driver, unless the account is stopping.
func (a *account) startDriver(drive func()) {
	h := a.tenant.host
	h.mu.RLock()
	defer h.mu.RUnlock()
	if h.accepting.Err() == nil && a.accepting.Err() == nil {
		a.drivers.Add(1)
		h.drivers.Go(func() {
			defer a.drivers.Done()
			drive()
		})
	}
}

// stopDrivers has the account take no new work. No driver starts once it has returned.
func (a *account) stopDrivers() {
	a.tenant.host.mu.Lock()
	defer a.tenant.host.mu.Unlock()
	a.stopAccepting()
}

package host

import (
	"context"
	"time"

	"github.com/openclawd/openclawd/abi"
)

// Backdate makes it as if an open turn had started that much earlier, and last heard of its source
// that much earlier. It returns how long the turn will then wait.
func (t *Tenant) Backdate(id string, started, heard time.Duration) time.Duration {
	r := t.run(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.origin.At, r.heardAt = r.origin.At.Add(-started), r.heardAt.Add(-heard)
	r.wakeDriver()
	return time.Until(r.expiry())
}

// Receive gives the tenant's only account a delivery. Its platform must be delivering nothing meanwhile.
func (t *Tenant) Receive(ctx context.Context, events ...*abi.Event) error {
	return t.allAccounts()[0].receive(ctx, events)
}

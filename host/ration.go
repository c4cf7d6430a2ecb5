package host

import (
	"context"
	"sync"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/plugin"
)

const (
	// An instance stays this long after a message or an action, and this briefly after other work.
	busyLinger, idleLinger = 30 * time.Second, 200 * time.Millisecond
	// An instance counts as busy once it has been needed again this soon after it was dropped, more
	// often in a row than a socket's greeting accounts for.
	chatterGap, greetingMisses = 5 * time.Second, 3
	// maxConnecting bounds the instances that a start or an outage brings up at once. A place is
	// held for at most connectingFor, so that a slow platform keeps nobody else from connecting.
	maxConnecting, connectingFor = 32, 2 * time.Second
)

// rationed runs a named tenant's plugin within its quota of CPU, if it has one, and keeps no
// instance that has nothing to do.
type rationed struct {
	tenant     *Tenant
	supervisor *plugin.Supervisor

	mu      sync.Mutex
	charged time.Duration
	linger  linger
	drop    *time.Timer
}

func (r *rationed) Run(ctx context.Context, op *abi.Operation, call func(context.Context, *abi.Request) *abi.Response) (
	*abi.Result, error,
) {
	began := time.Now()
	r.tenant.awaitCPU(ctx)
	if op.GetConnect() != nil {
		defer r.tenant.host.awaitConnecting(ctx)()
	}
	result, err := r.supervisor.Run(ctx, op, func(ctx context.Context, req *abi.Request) *abi.Response {
		r.charge()
		defer r.tenant.awaitCPU(ctx)
		return call(ctx, req)
	})
	r.charge()
	r.dropLater(began, op.GetAction() != nil || len(result.GetListening().GetEvents()) > 0)
	return result, err
}

func (r *rationed) charge() {
	r.mu.Lock()
	defer r.mu.Unlock()
	total := max(r.charged, r.supervisor.Stats().CPU)
	r.tenant.spendCPU(total - r.charged)
	r.charged = total
}

func (r *rationed) dropLater(began time.Time, busy bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.linger.note(began, time.Now(), busy)
	if r.drop != nil {
		r.drop.Stop()
	}
	r.drop = time.AfterFunc(time.Until(r.linger.until), r.supervisor.DropIdle)
}

// linger is how long an instance stays.
type linger struct {
	until  time.Time
	misses int // in a row
}

// note takes in an operation that has ended.
func (l *linger) note(began, ended time.Time, busy bool) {
	switch gone := began.Sub(l.until); {
	case gone >= chatterGap:
		l.misses = 0
	case gone > 0:
		l.misses++
	}
	stay := idleLinger
	// Chatter that holds no event would otherwise start an instance for each frame.
	if busy || l.misses > greetingMisses {
		stay, l.misses = busyLinger, 0
	}
	if until := ended.Add(stay); until.After(l.until) {
		l.until = until
	}
}

// awaitConnecting waits for a place among the accounts that are connecting.
func (h *Host) awaitConnecting(ctx context.Context) (done func()) {
	select {
	case h.connecting <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	leave := time.AfterFunc(connectingFor, func() { <-h.connecting })
	return func() {
		if leave.Stop() {
			<-h.connecting
		}
	}
}

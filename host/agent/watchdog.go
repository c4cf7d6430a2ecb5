package agent

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclawd/openclawd/host/config"
)

// watchdog ends a reply that is silent or takes too long. A sign of life costs one store:
// the timer is left alone, and works out when it fires whether it was early.
type watchdog struct {
	idle, total time.Duration // 0 is no limit
	cancel      context.CancelCauseFunc
	start       time.Time
	heard       atomic.Int64 // the last sign of life, as a duration since start

	mu       sync.Mutex
	timer    *time.Timer
	holds    int
	heldAt   time.Duration
	deadline time.Duration
}

// watch returns a context that ends, with an *Error as its cause, when a limit has passed.
func watch(ctx context.Context, cfg *config.Agent) (context.Context, *watchdog) {
	const never = 100 * 365 * 24 * time.Hour
	w := &watchdog{idle: never, total: never, start: time.Now()}
	if cfg.IdleTimeout > 0 {
		w.idle = cfg.IdleTimeout
	}
	if cfg.Timeout > 0 {
		w.total = cfg.Timeout
	}
	ctx, w.cancel = context.WithCancelCause(ctx)

	w.mu.Lock()
	defer w.mu.Unlock()
	w.deadline = w.total
	w.timer = time.AfterFunc(min(w.idle, w.total), w.check)
	return ctx, w
}

func (w *watchdog) alive() { w.heard.Store(int64(time.Since(w.start))) }

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Since(w.start)
	quietUntil := time.Duration(w.heard.Load()) + w.idle
	switch {
	case w.holds > 0:
	case now >= w.deadline:
		w.cancel(failf(sayTooSlow, "no complete answer within %v; raise timeout if the agent needs longer", w.total))
	case now >= quietUntil:
		w.cancel(failf(sayTooSlow, "silent for %v; raise idleTimeout if the agent needs longer", w.idle))
	default:
		w.timer.Reset(min(w.deadline, quietUntil) - now)
	}
}

// hold stops both clocks until it is matched by a release.
func (w *watchdog) hold() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.holds++; w.holds == 1 {
		w.heldAt = time.Since(w.start)
	}
}

func (w *watchdog) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.holds--; w.holds == 0 {
		w.deadline += time.Since(w.start) - w.heldAt
		w.alive()
		w.timer.Reset(0)
	}
}

func (w *watchdog) stop() {
	w.hold()
	w.timer.Stop()
	w.cancel(nil)
}

// causeOr prefers the reason why ctx ended to err, which is then only a symptom.
func causeOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

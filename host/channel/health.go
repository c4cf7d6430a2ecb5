package channel

import (
	"log/slog"
	"sync"
	"time"
)

// Health says how an account is doing.
type Health struct {
	Status Status
	Since  time.Time
	Reason string // why it is retrying or has failed
}

// Status is the state of an account's connection.
type Status string

// The states.
const (
	Connecting Status = "connecting" // nothing is known yet
	Connected  Status = "connected"
	Retrying   Status = "retrying" // a fault that should pass by itself
	Failed     Status = "failed"   // somebody has to act; it is tried again only rarely
)

// healthLog keeps an account's health, and logs a line when its status changes.
type healthLog struct {
	log *slog.Logger

	mu        sync.Mutex
	listening Health // how the subscription is doing
	// refusal is why actions are unauthorized. It counts for more than a working subscription,
	// which may run on other credentials, or on none.
	refusal string
	current Health
}

func newHealthLog(log *slog.Logger) *healthLog {
	start := Health{Status: Connecting, Since: time.Now()}
	return &healthLog{log: log, listening: start, current: start}
}

func (h *healthLog) get() Health {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.current
}

func (h *healthLog) listeningNow() Health {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.listening
}

// set records how the subscription is doing.
func (h *healthLog) set(status Status, reason string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listening.Status == Failed && status == Connected {
		h.refusal = "" // somebody has acted
	}
	h.listening = Health{Status: status, Reason: reason}
	h.publish()
}

// refuse records that the platform refused an action's credentials.
func (h *healthLog) refuse(reason string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refusal = reason
	h.publish()
}

// accept records that the platform accepted an action's credentials.
func (h *healthLog) accept() { h.refuse("") }

func (h *healthLog) publish() {
	next := h.listening
	if h.refusal != "" && next.Status != Failed {
		next = Health{Status: Failed, Reason: h.refusal}
	}
	if next.Status == h.current.Status {
		h.current.Reason = next.Reason
		return
	}
	h.current = Health{Status: next.Status, Since: time.Now(), Reason: next.Reason}
	switch next.Status {
	case Retrying:
		h.log.Warn("channel interrupted, retrying", "reason", next.Reason)
	case Failed:
		h.log.Error("channel failed", "reason", next.Reason)
	default:
		h.log.Info("channel " + string(next.Status))
	}
}

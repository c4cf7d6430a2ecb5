package host

import (
	"time"

	"github.com/openclawd/openclawd/host/turn"
)

const (
	// AbandonAfter is how long a pushed turn may go without an event.
	AbandonAfter = 10 * time.Minute
	// MaxPushedTurn is how long one may stay open, since its account's journal is kept from its start.
	MaxPushedTurn = 24 * time.Hour
	// ApprovalLifetime is how long an approval waits before it counts as refused.
	ApprovalLifetime = time.Hour
)

// abandoned ends a pushed turn whose program has gone silent.
var abandoned = turn.Event{Type: turn.Error, ID: "abandoned", Text: "The reply was never finished."}

// expiry is when the turn stops waiting for a person or a program; zero if it waits for neither.
func (r *run) expiry() time.Time {
	pushed := r.origin.Source == FromAPI && !r.turn.Ended()
	var at time.Time
	switch {
	case len(r.openApprovals()) > 0:
		at = r.heardAt.Add(ApprovalLifetime)
	case pushed:
		at = r.heardAt.Add(AbandonAfter)
	}
	if limit := r.origin.At.Add(MaxPushedTurn); pushed && limit.Before(at) {
		return limit
	}
	return at
}

// expire refuses the approvals that nobody has answered or, with none open, ends an abandoned turn.
func (d *driver) expire() {
	d.mu.Lock()
	if expiry := d.expiry(); expiry.IsZero() || time.Now().Before(expiry) { // an event has just come
		d.mu.Unlock()
		return
	}
	unanswered := d.openApprovals()
	if len(unanswered) == 0 {
		d.apply(abandoned)
	}
	d.mu.Unlock()
	for _, id := range unanswered {
		_ = d.decide(d.account.running, id, false, "") // a person may just have answered
	}
}

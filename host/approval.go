package host

import (
	"context"
	"slices"
	"strconv"

	"github.com/openclawd/openclawd/host/turn"
)

// approval is a tool's question to a person. Its id may be used again once it is decided.
type approval struct {
	id      string
	decided chan struct{}
	open    bool
	granted bool
}

// latestApproval returns the position in r.approvals of the latest with an id, or -1.
func (r *run) latestApproval(id string) int {
	for i, asked := range slices.Backward(r.approvals) {
		if asked.id == id {
			return i
		}
	}
	return -1
}

func (r *run) openApproval(id string) {
	if i := r.latestApproval(id); i < 0 || !r.approvals[i].open {
		r.approvals = append(r.approvals, &approval{id: id, open: true, decided: make(chan struct{})})
	}
}

func (r *run) closeApproval(decision turn.Event) {
	i := r.latestApproval(decision.ID)
	if i < 0 || !r.approvals[i].open {
		return
	}
	asked := r.approvals[i]
	asked.open, asked.granted = false, !decision.Failed
	close(asked.decided)
	r.report(strconv.Itoa(i), InboxItem{Type: "approval", Approval: asked.id, Granted: &asked.granted, Sender: decision.Name})
}

// openApprovals lists the ids of the approvals that wait for a person, oldest first.
func (r *run) openApprovals() []string {
	var ids []string
	for _, asked := range r.approvals {
		if asked.open && !r.turn.Ended() {
			ids = append(ids, asked.id)
		}
	}
	return ids
}

// asked returns the oldest open approval that the chat shows, if there is one.
func (r *run) asked() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turn == nil {
		return ""
	}
	return r.turn.Asked()
}

// Asks reports whether a turn has a question that the platform has acknowledged, which /approve
// would therefore answer.
func (t *Tenant) Asks(id string) bool {
	r := t.run(id)
	return r != nil && r.asked() != ""
}

// decide answers an open approval.
func (r *run) decide(ctx context.Context, id string, granted bool, by string) error {
	r.mu.Lock()
	open := slices.Contains(r.openApprovals(), id)
	if open {
		r.apply(turn.Event{Type: turn.Decision, ID: id, Failed: !granted, Name: by})
	}
	r.mu.Unlock()
	if !open {
		return Errorf(ErrNotFound, "the turn has no open approval %q", id)
	}
	return r.publish(ctx)
}

// awaitApproval is how an agent waits for the answer.
func (r *run) awaitApproval(ctx context.Context, id string) (bool, error) {
	r.mu.Lock()
	i := r.latestApproval(id)
	if i < 0 {
		r.mu.Unlock()
		return false, nil
	}
	asked := r.approvals[i]
	r.mu.Unlock()
	select {
	case <-asked.decided:
		return asked.granted, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

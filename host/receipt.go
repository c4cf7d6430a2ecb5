package host

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
)

// State is how far a turn has come.
type State string

// The states of a turn.
const (
	Running   State = "running"
	Delivered State = "delivered"
	Failed    State = "failed" // the platform would not take it; it can be retried
	Stopped   State = "stopped"
)

// Receipt says what became of a turn. It holds none of its text.
type Receipt struct {
	ID      string `json:"id"`
	State   State  `json:"state"`
	Source  Source `json:"source"`
	Channel string `json:"channel"`
	Account string `json:"account"`
	Chat    string `json:"chat"`
	Thread  string `json:"thread,omitempty"`

	// MessageIDs are the platform's ids of the turn's messages.
	MessageIDs []string `json:"messageIds"`
	// DuplicatePossible says that the chat may hold some of the reply twice.
	DuplicatePossible bool `json:"duplicatePossible"`
	// Error is why a failed turn failed.
	Error string `json:"error,omitempty"`

	// Events counts the events that the turn has taken, and Ending is the type of the last, once it has come.
	Events int            `json:"events"`
	Ending turn.EventType `json:"ending,omitempty"`
	// Approvals are the ids of those that wait for an answer.
	Approvals []string `json:"approvals,omitempty"`

	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

func (t *Tenant) receiptKey(id string) store.Key { return store.Key{t.Name, "turn", id} }

// Receipt reports on a turn that is running, or that ended lately.
func (t *Tenant) Receipt(ctx context.Context, id string) (Receipt, error) {
	if r := t.run(id); r != nil {
		return r.receipt(), nil
	}
	var receipt Receipt
	found, err := t.host.Store.Receipts.GetJSON(ctx, t.receiptKey(id), &receipt)
	if !found && err == nil {
		var summary []byte
		if summary, err = t.host.Store.Failed.Summary(ctx, t.receiptKey(id)); summary != nil {
			err = json.Unmarshal(summary, &receipt)
		}
	}
	if err == nil && receipt.ID == "" {
		err = t.movedAway(ctx, id)
	}
	if err == nil && receipt.ID == "" {
		err = Errorf(ErrNotFound, "there is no turn %q; a receipt is kept for %v", id, store.ReceiptLifetime)
	}
	return receipt, err
}

// Turns lists the turns in a state, the newest first.
func (t *Tenant) Turns(ctx context.Context, state State) ([]Receipt, error) {
	receipts, err := t.receipts(ctx, state)
	receipts = slices.DeleteFunc(receipts, func(r Receipt) bool {
		return r.State != state || state != Running && t.run(r.ID) != nil // a retry leaves its old receipt until it ends
	})
	slices.SortFunc(receipts, func(a, b Receipt) int { return b.StartedAt.Compare(a.StartedAt) })
	return receipts, err
}

func (t *Tenant) receipts(ctx context.Context, state State) ([]Receipt, error) {
	var receipts []Receipt
	var stored [][]byte
	var err error
	switch state {
	case Running:
		for _, r := range t.allRuns() {
			receipts = append(receipts, r.receipt())
		}
	case Failed:
		stored, err = t.host.Store.Failed.Summaries(ctx, store.Key{t.Name})
	default:
		stored, err = t.host.Store.Receipts.Values(ctx, store.Key{t.Name, "turn"})
	}
	for _, data := range stored {
		var receipt Receipt
		if err := json.Unmarshal(data, &receipt); err != nil {
			return nil, err
		}
		receipts = append(receipts, receipt)
	}
	return receipts, err
}

// receipt reports on an open turn, which counts as running until its end is stored.
func (r *run) receipt() Receipt {
	s := r.account.setup.Load()
	receipt := Receipt{
		ID: r.id, State: Running, Source: r.origin.Source, Channel: s.Channel, Account: s.Name,
		Chat: r.origin.To.Chat, Thread: r.origin.To.Thread, MessageIDs: []string{}, StartedAt: r.origin.At,
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turn != nil {
		acknowledged := r.turn.Receipt()
		receipt.MessageIDs = append(receipt.MessageIDs, acknowledged.Messages...)
		receipt.DuplicatePossible, receipt.Error = acknowledged.DuplicatePossible, acknowledged.Failure
		receipt.Events, receipt.Ending, receipt.Approvals = r.events, r.turn.Ending(), r.openApprovals()
	}
	return receipt
}

package host

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
)

// finish stores what became of a turn that needs no more calls, and closes it in the journal.
// After a crash it is done again, so each step can be repeated.
func (r *run) finish(ctx context.Context) error {
	r.mu.Lock()
	stopped, answer, heardAt := r.turn.Receipt().Stopped, "", r.heardAt
	if r.turn.Ending() != turn.Error && r.origin.Question != nil {
		answer = r.turn.Answer()
	}
	r.mu.Unlock()

	receipt := r.receipt()
	receipt.State, receipt.EndedAt = Delivered, time.Now()
	switch {
	case receipt.Error != "":
		receipt.State = Failed
	case stopped:
		receipt.State = Stopped
	}
	if err := r.addToHistory(ctx, answer); err != nil {
		return err
	}
	if err := r.storeEnd(ctx, receipt); err != nil {
		return err
	}
	r.account.journal.Finish(r.id)

	r.account.tenant.meter.count(Usage{Turns: 1})
	r.account.tenant.host.metrics.ended(r.account, receipt, receipt.EndedAt.Sub(heardAt))
	if r.account.setup.Load().logText {
		r.log().Info("answered", "text", answer)
	}
	return nil
}

func (r *run) addToHistory(ctx context.Context, answer string) error {
	q, agent := r.origin.Question, r.account.setup.Load().Agent
	if q == nil || agent == nil || r.retried {
		return nil
	}
	return r.conversation.remember(ctx, func(m *memory) {
		m.see(r.origin.To)
		if m.Session != q.Session {
			return
		}
		m.Last = q
		if answer != "" {
			m.History = m.without(q.Replaces)
			m.add(exchange{Turn: r.id, Question: q.Text, Answer: answer}, agent.HistoryTurns)
		}
	})
}

// storeEnd stores a turn's receipt, and its records for as long as they may be needed again.
func (r *run) storeEnd(ctx context.Context, receipt Receipt) (err error) {
	s, key := r.account.store(), r.account.tenant.receiptKey(r.id)
	encoded, _ := json.Marshal(receipt) // cannot fail for plain data
	switch {
	case receipt.State == Failed:
		r.log().Error("a reply could not be delivered: see `openclawd turns`", "chat", receipt.Chat, "error", receipt.Error)
		err = s.Failed.Put(ctx, key, encoded, r.records())
	case r.resumed:
		err = s.Failed.Delete(ctx, key)
	}
	if err == nil && r.account.setup.Load().Manifest.Messages.FailsLater {
		err = r.keepForLateFailure(ctx, receipt)
	}
	if err != nil {
		return err
	}
	return s.Receipts.Put(ctx, key, encoded)
}

// keepForLateFailure lets a message's id lead back to its turn.
func (r *run) keepForLateFailure(ctx context.Context, receipt Receipt) error {
	a := r.account
	if err := a.store().Sent.Put(ctx, a.tenant.receiptKey(r.id), nil, r.records()); err != nil {
		return err
	}
	for _, id := range receipt.MessageIDs {
		if err := a.store().Receipts.Put(ctx, a.messageKey(id), []byte(r.id)); err != nil {
			return err
		}
	}
	return nil
}

func (a *account) messageKey(id string) store.Key {
	return store.Key{a.tenant.Name, "message", a.id, id}
}

func (r *run) records() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Concat(r.originRecord(), r.turn.Log())
}

package host

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/delivery"
	"github.com/openclawd/openclawd/host/delivery/ledger"
	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
)

// recover takes up the turns that the last run of the daemon left open.
func (a *account) recover(unfinished []*store.OpenTurn) {
	for _, r := range a.resumeAll(unfinished) {
		if r.turn != nil {
			r.turn.Restarted(time.Now())
		}
		r.open()
	}
	if len(unfinished) > 0 {
		a.log.Info("resumed the turns that were open", "turns", len(unfinished))
	}
}

// resumeAll rebuilds runs on every core, and returns in order those that could be read.
func (a *account) resumeAll(unfinished []*store.OpenTurn) []*run {
	runs := make([]*run, len(unfinished))
	var rebuilding errgroup.Group
	rebuilding.SetLimit(runtime.GOMAXPROCS(0))
	for i, stored := range unfinished {
		rebuilding.Go(func() error {
			if r, err := a.resume(stored.ID, stored.Records); err == nil {
				runs[i] = r
			} else {
				a.log.Error("a stored turn cannot be read, and is dropped", "turn", stored.ID, "error", err)
				a.journal.Finish(stored.ID)
			}
			return nil
		})
	}
	_ = rebuilding.Wait() // they return no errors
	return slices.DeleteFunc(runs, func(r *run) bool { return r == nil })
}

// resume rebuilds a run from its records.
func (a *account) resume(id string, log []byte) (*run, error) {
	records, err := ledger.Read(log)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, errors.New("it has no records")
	}
	r := a.newRun(id, origin{})
	r.resumed = true
	if err := json.Unmarshal(records[0].Origin, &r.origin); err != nil || len(records) == 1 {
		return r, err
	}
	if r.origin.Source == FromAgent {
		r.cutOff = &transcript{}
	}
	r.turn, err = delivery.Resume(a.delivery(), id, records[1:], func(e turn.Event) {
		r.observe(e)
		if r.cutOff != nil {
			r.cutOff.old.add(e)
		}
	})
	return r, err
}

// Retry delivers what is missing of a failed turn.
func (t *Tenant) Retry(ctx context.Context, id string) error {
	defer t.lockTurn(id)()
	receipt, err := t.Receipt(ctx, id)
	if err != nil {
		return err
	}
	log, err := t.host.Store.Failed.Get(ctx, t.receiptKey(id))
	if err != nil {
		return err
	}
	if receipt.State != Failed || log == nil {
		return Errorf(ErrConflict, "only a failed turn that was not pruned can be retried, and this one is %s", receipt.State)
	}
	a, err := t.account((&config.Account{Channel: receipt.Channel, Name: receipt.Account}).ID())
	if err != nil {
		return err
	}
	if err := a.ready(); err != nil {
		return err
	}
	r, err := a.resume(id, log)
	if err != nil {
		return err
	}
	r.retried, r.news = true, nil
	commit := a.journal.Append(id, log)
	r.commit = commit
	r.open()
	return commit.Wait(ctx)
}

// Prune forgets the failed turns that ended before a time, and counts them.
func (t *Tenant) Prune(ctx context.Context, before time.Time) (pruned int, err error) {
	failed, err := t.Turns(ctx, Failed)
	for _, receipt := range failed {
		if err == nil && receipt.EndedAt.Before(before) {
			err = t.host.Store.Failed.Delete(ctx, t.receiptKey(receipt.ID))
			pruned++
		}
	}
	return pruned, err
}

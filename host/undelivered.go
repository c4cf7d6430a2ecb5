package host

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/openclawd/openclawd/abi"
)

// maxRecentFailures is well above the number that can arrive while one send waits for its answer.
const maxRecentFailures = 256

// recentFailures holds an account's latest reports of undelivered messages. A report can outrun
// the answer that gives its message's id.
type recentFailures struct {
	mu      sync.Mutex
	reports []*abi.Undelivered
}

func (f *recentFailures) add(report *abi.Undelivered) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reports = append(f.reports[max(len(f.reports)+1-maxRecentFailures, 0):], report)
}

func (f *recentFailures) find(messageID string) *abi.Undelivered {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.reports, func(r *abi.Undelivered) bool { return r.MessageId == messageID }); i >= 0 {
		return f.reports[i]
	}
	return nil
}

// undelivered fails the turn whose message the platform had accepted and then could not deliver.
// It goes by the message's id alone, since a report may spell the chat otherwise than the turn does.
func (in *arrival) undelivered(ctx context.Context, report *abi.Undelivered) error {
	in.failures.add(report) // first, so that a send which ends during the search finds it
	for _, r := range in.tenant.allRuns() {
		if r.account != in.account {
			continue
		}
		if found, err := in.failOpen(r, report); found {
			return err
		}
	}
	return in.failEnded(ctx, report)
}

// failOpen reports whether the message is an open turn's.
func (in *arrival) failOpen(r *run, report *abi.Undelivered) (found bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turn == nil || !slices.Contains(r.turn.Receipt().Messages, report.MessageId) {
		return false, nil
	}
	if r.turn.Done() {
		return true, Errorf(ErrBusy, "the turn is storing its end") // the platform will report it again
	}
	r.turn.Undelivered(report.MessageId, report.Detail)
	in.commit = r.flush()
	r.wakeDriver()
	return true, nil
}

func (in *arrival) failEnded(ctx context.Context, report *abi.Undelivered) error {
	id, err := in.store().Receipts.Get(ctx, in.messageKey(report.MessageId))
	if id == nil {
		return err
	}
	defer in.tenant.lockTurn(string(id))()
	log, err := in.store().Sent.Get(ctx, in.tenant.receiptKey(string(id)))
	if log == nil {
		return err
	}
	r, err := in.resume(string(id), log)
	if err != nil || !r.turn.Undelivered(report.MessageId, report.Detail) {
		return err
	}
	failed := r.receipt()
	failed.State, failed.EndedAt = Failed, time.Now()
	return r.storeEnd(ctx, failed)
}

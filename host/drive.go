package host

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/host/delivery"
	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
)

const (
	// typingTimeout keeps a slow typing call from holding up the text behind it.
	typingTimeout = 3 * time.Second
	storeRetry    = time.Second
)

// driver makes the calls of the turn at the head of a conversation.
type driver struct {
	*run
	host  *Host
	timer *time.Timer
	file  attachment
}

// deliver takes a turn to its end. It reports false if the host shut down first, which leaves the
// turn in the journal for the next start.
func (r *run) deliver() bool {
	d := &driver{run: r, host: r.account.tenant.host, timer: time.NewTimer(time.Hour)}
	defer d.timer.Stop()
	defer d.file.close()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.flush()
	}()
	if r.origin.Source == FromAgent {
		stopAgent, started := d.startAgent()
		if !started {
			return false
		}
		defer stopAgent()
	}
	for {
		// Rendering and calling need a deep stack, which thousands of sleeping drivers would each keep.
		var wake time.Time
		var state progress
		var working sync.WaitGroup
		working.Go(func() { state, wake = d.work() })
		working.Wait()
		if state != waiting || !d.sleep(wake) {
			return state == finished
		}
	}
}

// progress is where a driver's work has left its turn.
type progress int

const (
	waiting  progress = iota // for a time or an event
	finished                 // its end is stored
	halted                   // the host is stopping, and the next start takes it up
)

// work does all that can be done now. For a turn that then waits, it says until when.
func (d *driver) work() (progress, time.Time) {
	for ok := true; ok && d.account.running.Err() == nil && d.account.tenant.life.Err() == nil; {
		d.fetchText()
		d.mu.Lock()
		call, wake := d.turn.Next(time.Now())
		if d.turn.Ended() {
			d.stopAsking()
		}
		wake = d.holdText(call, wake)
		done, commit, hasNews := d.turn.Done(), d.commit, len(d.news) > 0
		if done || call != nil && call.Store {
			commit = d.flush()
		}
		d.mu.Unlock()

		switch {
		case hasNews && !d.persist(d.publish):
			ok = false
		case done:
			if ok = d.persist(d.finish); ok {
				return finished, time.Time{}
			}
		case call == nil:
			return waiting, wake
		default:
			if ok = d.persist(commit.Wait); ok {
				d.perform(call)
			}
		}
	}
	return halted, time.Time{}
}

// persist repeats a step that needs the store until it works, or the host stops.
func (d *driver) persist(step func(context.Context) error) bool {
	for logged := false; ; logged = true {
		err := d.account.hold(d.account.calling)
		if err == nil {
			err = step(d.account.calling)
		}
		if err == nil {
			return true
		}
		if !logged && d.account.calling.Err() == nil {
			d.log().Error("the turn waits for the store", "error", err)
		}
		if errors.Is(err, store.ErrTakenOver) || d.account.tenant.life.Err() != nil {
			return false
		}
		select {
		case <-time.After(storeRetry):
		case <-d.account.running.Done():
			return false
		}
	}
}

// perform makes one call and reports its result.
func (d *driver) perform(call *delivery.Call) {
	d.mu.Lock()
	unshownAt := d.unshownAt
	if call.Text != "" {
		d.unshownAt = time.Time{}
	}
	d.mu.Unlock()

	result, httpCalls := d.call(call)

	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	d.turn.Report(call, result, httpCalls, now)
	if early := d.account.failures.find(result.GetMessage().GetId()); early != nil {
		d.turn.Undelivered(early.MessageId, early.Detail)
	}
	if call.Store {
		d.flush()
	}
	d.account.tenant.meter.count(Usage{Calls: int64(httpCalls)})
	d.host.metrics.called(d.account, call.Action.Kind, result.Outcome)
	switch {
	case result.Outcome != abi.Outcome_OUTCOME_DONE:
		d.log().Debug("a call did not succeed", "action", call.Action.Kind, "outcome", result.Outcome, "detail", result.Detail)
		if !unshownAt.IsZero() {
			d.unshownAt = unshownAt
		}
	case call.Text != "" && !unshownAt.IsZero():
		d.host.metrics.shown(d.account, now.Sub(unshownAt))
	}
	if result.Outcome == abi.Outcome_OUTCOME_STOPPED {
		d.observe(turn.Event{Type: turn.Stop})
	}
}

func (d *driver) call(call *delivery.Call) (result *abi.Result, httpCalls int) {
	ctx := d.account.calling
	payload := channel.Payload{Text: call.Text, Plain: call.Plain}
	switch call.Action.Kind {
	case abi.Action_KIND_TYPING:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, typingTimeout)
		defer cancel()
	case abi.Action_KIND_MEDIA:
		if failed := d.fetch(call.MediaURL); failed != nil {
			return failed, 0
		}
		payload.File = d.file.File
		call.Action.File = &abi.File{Name: d.file.Name, ContentType: d.file.ContentType, Size: uint64(d.file.Size)}
	}
	err := d.account.withLink(func(l *link) { result, httpCalls = l.channel.Do(ctx, call.Action, payload) })
	if err != nil {
		return &abi.Result{Outcome: abi.Outcome_OUTCOME_UNAVAILABLE, Detail: err.Error()}, 0
	}
	return result, httpCalls
}

// sleep waits for the time to wake or for an event. It reports false if the turn should rather
// wait for the next start.
func (d *driver) sleep(wake time.Time) bool {
	d.mu.Lock()
	expiry := d.expiry()
	d.mu.Unlock()
	draining := d.account.running.Done()
	if !expiry.IsZero() && d.origin.Source == FromAPI {
		draining = d.account.accepting.Done() // its next events cannot reach this process
	}
	if wake.IsZero() || !expiry.IsZero() && expiry.Before(wake) {
		wake = expiry
	}
	d.timer.Stop()
	if !wake.IsZero() {
		d.timer.Reset(time.Until(wake))
	}
	select {
	case <-d.wake:
	case <-d.timer.C:
		if wake.Equal(expiry) {
			d.expire()
		}
	case <-draining:
		return false
	}
	return true
}

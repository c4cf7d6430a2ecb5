package channel

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/egress"
)

// maxTries is how often data that only the host still has is given to a plugin that reports a passing fault.
const maxTries = 8

// arrive handles one thing from a source.
func (l *listener) arrive(ctx context.Context, a arrival) {
	defer l.room.Release(int64(len(a.data)))
	current := a.from == l.current
	switch {
	case a.ended != nil && current:
		if a.from.conn != nil && time.Since(a.from.opened) > stableTime {
			l.failures, l.refusals = 0, 0
		}
		l.current = nil
		l.ended(ctx, a.ended)
	case a.settled && current && a.from.live():
		l.health.set(Connected, "")
	case a.ended != nil || a.settled:
	case a.from.conn != nil:
		l.receivePushed(ctx, a)
	case current:
		l.receivePolled(ctx, a)
	}
}

// receivePushed handles a socket's message or a stream's event, which may never come again.
func (l *listener) receivePushed(ctx context.Context, a arrival) {
	done, _ := l.receive(ctx, &abi.Receive{Data: a.data}, true)
	switch {
	case ctx.Err() != nil:
	case done.Outcome == abi.Outcome_OUTCOME_UNAUTHORIZED:
		a.from.end(done.fault(0))
	case !done.ok():
		l.skip(done, a.data)
	case l.storePatiently(ctx, done.Listening):
		if l.isNews(done.Listening) && a.from == l.current {
			l.recovered()
		}
		l.follow(ctx, a.from, done.Listening)
	}
}

// receivePolled handles a poll's response, and starts the next poll. The plugin alone can move the
// cursor, so data that it cannot read is not skipped but polled for again.
func (l *listener) receivePolled(ctx context.Context, a arrival) {
	succeeded, spec := a.status/100 == 2, a.from.spec
	if succeeded && a.from.ignores(a.data) {
		l.recovered()
		l.subscribe(ctx, spec, a.from.opened.Add(idlePollGap))
		return
	}
	done, _ := l.receive(ctx, &abi.Receive{Data: a.data, Status: a.status}, false)
	pause := max(done.pause(), a.pause) // the plugin sees no headers of a poll
	if !done.ok() {
		cause := done.fault(a.status)
		cause.pause = pause
		l.end(ctx, cause)
		return
	}
	listening := done.Listening
	if !l.storePatiently(ctx, listening) {
		return
	}
	l.makeCalls(ctx, listening.GetCalls())
	next := cmp.Or(listening.GetSubscription(), spec)
	switch {
	case listening.GetReconnect() && listening.Subscription == nil:
		l.end(ctx, &fault{code: a.status, reason: "the plugin asked to reconnect", pause: pause})
		return
	case !succeeded:
		l.end(ctx, &fault{code: a.status, reason: fmt.Sprintf("the poll was answered with status %d", a.status), pause: pause})
		return
	}
	l.recovered()
	gap := idlePollGap
	if l.isNews(listening) {
		gap = 0
	} else if !reflect.DeepEqual(next.Request, spec.Request) {
		gap = movedPollGap
	}
	l.subscribe(ctx, next, time.Now().Add(max(gap-time.Since(a.from.opened), pause)))
}

// receive gives data to the plugin until an instance survives it. It is deadly if it goes on killing
// a plugin that can do other work. A patient call also outlasts the plugin's passing faults.
func (l *listener) receive(ctx context.Context, data *abi.Receive, patient bool) (done report, deadly bool) {
	const convictions = 2
	survived := 0
	defer l.resume(ctx, l.health.listeningNow())
	for tries := 1; ; tries++ {
		done = l.run(ctx, &abi.Operation{Kind: &abi.Operation_Receive{Receive: data}}, &egress.Scope{}, l.endpoint)
		delay := afterCrash.delay(tries)
		switch {
		case done.crashed && survived == convictions:
			return done, true
		case done.crashed && !patient && tries > convictions+1:
			return done, false
		case done.crashed:
			if tries > 1 && l.pluginWorks(ctx) {
				survived++
			} else if tries > convictions+1 {
				l.health.set(Retrying, done.Detail)
			}
		case patient && done.passing() && tries < maxTries:
			delay = max(afterPassing.delay(tries), done.pause())
		default:
			return done, false
		}
		if !sleep(ctx, delay) {
			return done, false
		}
	}
}

// pluginWorks tries the plugin on work that needs no network.
func (l *listener) pluginWorks(ctx context.Context) bool {
	_, err := l.plugin.Run(ctx, checkOperation(), func(context.Context, *abi.Request) *abi.Response {
		return &abi.Response{Failure: abi.Response_FAILURE_NOT_SENT, Detail: "the host is only testing the instance"}
	})
	return err == nil
}

func (l *listener) skip(done report, data []byte) {
	l.log.Error("skipped inbound data that the plugin cannot read; a message may be lost", "reason", done.Detail, "bytes", len(data))
}

// store stores the events, and only then takes the checkpoint that says they were had.
func (l *listener) store(ctx context.Context, listening *abi.Listening) error {
	if events := listening.GetEvents(); len(events) > 0 {
		if err := l.deliver(ctx, events); err != nil {
			return fmt.Errorf("cannot store events: %w", err)
		}
	}
	l.checkpoint.set(listening.GetCheckpoint())
	return nil
}

// storePatiently tries until the events are stored, and reports false only if ctx ended first.
// Asking the platform for them again would lose them where it has no replay.
func (l *listener) storePatiently(ctx context.Context, listening *abi.Listening) bool {
	defer l.resume(ctx, l.health.listeningNow())
	for tries := 1; ; tries++ {
		err := l.store(ctx, listening)
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		l.health.set(Retrying, l.tidy(err.Error()))
		if !sleep(ctx, afterPassing.delay(tries)) {
			return false
		}
	}
}

// resume puts back the health from before a hold-up that is now over.
func (l *listener) resume(ctx context.Context, before Health) {
	if ctx.Err() == nil {
		l.health.set(before.Status, before.Reason)
	}
}

// isNews reports whether there are events, and not the same ones as last time.
func (l *listener) isNews(listening *abi.Listening) bool {
	events := listening.GetEvents()
	if len(events) == 0 || events[len(events)-1].GetId() == l.lastEvent {
		return false
	}
	l.lastEvent = events[len(events)-1].GetId()
	return true
}

// follow does what the plugin asked for about data from a connection or the webhook, once its events
// are stored. A connection on its way out gets its acknowledgements, and no say in what follows it.
func (l *listener) follow(ctx context.Context, from *source, listening *abi.Listening) {
	l.makeCalls(ctx, listening.GetCalls())
	if from == nil || listening == nil {
		return
	}
	from.send(ctx, listening.Send)
	switch {
	case from != l.current || !from.live():
	case listening.Subscription != nil && l.replacements.Allow():
		if l.subscribe(ctx, listening.Subscription, time.Time{}) {
			from = l.current
		}
	case listening.Subscription != nil:
		l.end(ctx, &fault{reason: "the plugin keeps replacing its subscription"})
	case listening.Reconnect:
		l.end(ctx, &fault{reason: "the plugin asked to reconnect"})
	}
	from.keepAlive(listening.KeepAlive)
}

// makeCalls starts requests whose responses do not matter.
func (l *listener) makeCalls(ctx context.Context, calls []*abi.Request) {
	for _, req := range calls[:min(len(calls), abi.MaxRequests)] {
		l.sideCalls.Go(func() error {
			if response := l.network.Call(ctx, req, &egress.Scope{}); response.Failure == abi.Response_FAILURE_DENIED {
				l.warnDenied(l.tidy(response.Detail))
			}
			return nil
		})
	}
}

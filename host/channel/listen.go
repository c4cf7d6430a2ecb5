package channel

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/egress"
)

const (
	// Data waits in the inbox while the plugin or the store is slow. Past either bound, reading stops.
	inboxLength = 512
	inboxBytes  = 16 << 20
	// maxSideCalls bounds the calls in flight whose responses nobody waits for.
	maxSideCalls = 16

	saveEvery   = time.Second
	saveTimeout = 5 * time.Second
	// settleTime is how long a subscription must last before a troubled account counts as connected.
	// Platforms accept a socket first and refuse its credentials afterwards.
	settleTime = 2 * time.Second
	// stableTime is how long a connection must last for earlier failures to be forgotten.
	stableTime = 30 * time.Second
	// lingerTime is how long a replaced connection is still read.
	lingerTime = 2 * time.Second
)

// Listen receives the account's events until ctx ends.
//
// deliver returns once the events are stored. Until it has succeeded, nothing is acknowledged and
// the checkpoint stays. It may be given an event more than once, but is never called concurrently.
func (c *Channel) Listen(ctx context.Context, deliver func(context.Context, []*abi.Event) error) {
	l := &listener{
		Channel:      c,
		deliver:      deliver,
		inbox:        make(chan arrival, inboxLength),
		room:         semaphore.NewWeighted(inboxBytes),
		next:         &abi.Connect{},
		reconnect:    time.NewTimer(0),
		replacements: rate.NewLimiter(rate.Every(10*time.Second), 10),
	}
	l.sideCalls.SetLimit(maxSideCalls)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-l.reconnect.C:
			l.connect(ctx)
		case arrived := <-l.inbox:
			l.arrive(ctx, arrived)
		case call := <-c.hooks:
			call.answer <- l.receiveHook(ctx, call.receive)
		case <-l.saveDue:
			l.saveDue = nil
		}
		l.saveLazily(ctx)
	}
	if c.checkpoint.unsaved {
		l.save(ctx)
	}
	l.sources.Wait()
	_ = l.sideCalls.Wait() // they return no errors
}

// listener is the state of one Listen. Its goroutine alone runs Connect and Receive, which is
// what keeps them from overlapping; sources reach it through the inbox.
type listener struct {
	*Channel
	deliver func(context.Context, []*abi.Event) error

	inbox     chan arrival
	room      *semaphore.Weighted
	sources   sync.WaitGroup
	sideCalls errgroup.Group

	current      *source // nil between subscriptions
	endpoint     string  // the last subscription's
	next         *abi.Connect
	reconnect    *time.Timer // runs Connect
	replacements *rate.Limiter
	failures     int    // in a row
	refusals     int    // those of them that were lasting
	lastEvent    string // its id, which tells new events from repeated ones

	saveDue    <-chan time.Time // not nil while the last save is too recent for another
	saveFailed bool
}

// fault is why a subscription ended, or could not begin.
type fault struct {
	code    uint32
	reason  string
	lasting bool          // somebody has to act
	pause   time.Duration // the least wait that the platform asked for
}

func (r report) fault(code uint32) *fault {
	return &fault{code: code, reason: r.Detail, lasting: !r.passing(), pause: r.pause()}
}

// networkFault describes an error of package egress on an endpoint.
func (c *Channel) networkFault(err error, endpoint string) *fault {
	f := &fault{reason: c.tidy(err.Error())}
	if failure, ok := errors.AsType[*egress.Error](err); ok {
		f.code, f.pause = uint32(failure.Code), failure.Pause
		f.lasting = failure.Failure == abi.Response_FAILURE_DENIED || failure.Failure == abi.Response_FAILURE_UNAUTHORIZED
		if failure.Failure == abi.Response_FAILURE_UNAUTHORIZED {
			f.reason = c.blame(f.reason, endpoint)
		}
	}
	return f
}

// connect asks the plugin how to listen, and does so.
func (l *listener) connect(ctx context.Context) {
	done := l.run(ctx, &abi.Operation{Kind: &abi.Operation_Connect{Connect: l.next}}, &egress.Scope{}, l.endpoint)
	if !done.ok() {
		// A plugin that has given its verdict on the code would only give it again.
		if verdict := !done.crashed && (!done.asked || !done.passing()); verdict {
			l.next = &abi.Connect{Again: l.next.Again}
		}
		l.retry(ctx, done.fault(0))
		return
	}
	listening := done.GetListening()
	if !l.storePatiently(ctx, listening) {
		return
	}
	l.makeCalls(ctx, listening.GetCalls())
	if !l.subscribe(ctx, listening.GetSubscription(), time.Time{}) {
		return
	}
	l.current.send(ctx, listening.GetSend())
	l.current.keepAlive(listening.GetKeepAlive())

	switch kind := l.current.spec.GetKind(); {
	case kind == abi.Subscription_KIND_WEBHOOK:
		l.recovered()
	case l.health.listeningNow().Status == Connecting && (kind != abi.Subscription_KIND_POLL || done.calls > 0):
		l.health.set(Connected, "")
	}
}

// subscribe opens a subscription in place of the current one, and reports whether it could.
func (l *listener) subscribe(ctx context.Context, spec *abi.Subscription, notBefore time.Time) bool {
	l.endpoint = spec.GetRequest().GetEndpoint()
	opened, err := l.open(ctx, spec, notBefore)
	if err != nil {
		l.ended(ctx, l.networkFault(err, l.endpoint))
		return false
	}
	if l.current != nil {
		l.current.retire()
	}
	l.current = opened
	l.reconnect.Stop()
	return true
}

// end gives up the current subscription. What a connection has already delivered is still read
// first, so its end comes through the inbox.
func (l *listener) end(ctx context.Context, cause *fault) {
	l.current.end(cause)
	if l.current.conn == nil {
		l.current = nil
		l.ended(ctx, cause)
	}
}

// ended arranges for Connect to be told why a subscription is over.
func (l *listener) ended(ctx context.Context, cause *fault) {
	l.next = &abi.Connect{Again: true, Code: cause.code, Reason: cause.reason}
	l.retry(ctx, cause)
}

func (l *listener) retry(ctx context.Context, cause *fault) {
	if ctx.Err() != nil {
		return
	}
	l.failures++
	delay := afterPassing.delay(l.failures)
	switch {
	case cause.lasting:
		l.refusals++
		delay = afterLasting.delay(l.refusals)
		l.health.set(Failed, cause.reason)
	case l.failures > 1 || l.health.listeningNow().Status != Connected:
		l.health.set(Retrying, cause.reason)
	default:
		// Platforms drop connections all the time. It is news only if the next one fails too.
		l.log.Debug("channel reconnecting", "reason", cause.reason)
	}
	l.reconnect.Reset(max(delay, cause.pause))
}

// recovered notes that the subscription has shown that it works.
func (l *listener) recovered() {
	l.failures, l.refusals = 0, 0
	l.health.set(Connected, "")
}

// saveLazily saves a changed checkpoint at once if the last save is a while ago, and else later.
func (l *listener) saveLazily(ctx context.Context) {
	if l.checkpoint.unsaved && l.saveDue == nil {
		l.save(ctx)
		l.saveDue = time.After(saveEvery)
	}
}

func (l *listener) save(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	err := l.checkpoint.save(ctx)
	if err != nil && !l.saveFailed {
		l.log.Warn("cannot save the channel's checkpoint; after a restart, recent events would come again", "error", err)
	}
	l.saveFailed = err != nil
}

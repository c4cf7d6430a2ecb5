package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/egress"
	"github.com/openclawd/openclawd/host/internal/retryafter"
)

const defaultSilence = 90 * time.Second

// source is a subscription as it is held open: a connection, or a single poll.
type source struct {
	*listener
	spec   *abi.Subscription
	opened time.Time

	ctx    context.Context // ends when the source is given up, with the fault as its cause
	cancel context.CancelCauseFunc

	conn   connection     // nil for a poll or a webhook
	socket *egress.Socket // conn, if it is one
	pulse  *pulse
}

// connection is a socket or an event stream.
type connection interface {
	Read() ([]byte, error)
	Close()
}

// arrival is what a source has for the listener: data, that it has settled, or that it has ended.
type arrival struct {
	from    *source
	data    []byte
	status  uint32        // a poll's
	pause   time.Duration // what its Retry-After asks for
	settled bool
	ended   *fault
}

func (f *fault) Error() string { return f.reason }

// open starts a subscription. A poll starts no earlier than notBefore.
func (l *listener) open(ctx context.Context, spec *abi.Subscription, notBefore time.Time) (*source, error) {
	s := &source{listener: l, spec: cmp.Or(spec, &abi.Subscription{}), opened: time.Now()}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	var err error
	switch spec.GetKind() {
	case abi.Subscription_KIND_WEBHOOK:
	case abi.Subscription_KIND_POLL:
		if notBefore.After(s.opened) {
			s.opened = notBefore
		}
		l.sources.Go(s.poll)
	case abi.Subscription_KIND_SOCKET, abi.Subscription_KIND_EVENT_STREAM:
		err = s.dial(ctx)
	default:
		err = &egress.Error{Failure: abi.Response_FAILURE_DENIED, Detail: fmt.Sprintf("the subscription has the unknown kind %d", spec.Kind)}
	}
	if err != nil {
		s.cancel(nil)
		return nil, err
	}
	return s, nil
}

func (s *source) live() bool { return s.ctx.Err() == nil }

// end gives the source up. Only the first cause counts.
func (s *source) end(cause *fault) { s.cancel(cause) }

// retire ends a source that has been replaced. A platform may still send on the old connection
// until it has seen the new one.
func (s *source) retire() {
	if s.conn == nil {
		s.cancel(nil)
		return
	}
	time.AfterFunc(lingerTime, func() { s.cancel(nil) })
}

func (s *source) ignores(data []byte) bool {
	return slices.ContainsFunc(s.spec.Ignore, func(filter *abi.Filter) bool { return egress.Matches(filter, data) })
}

// post waits for room in the inbox, and reports whether there was any before ctx ended.
func (s *source) post(ctx context.Context, a arrival) bool {
	a.from = s
	if s.room.Acquire(ctx, int64(len(a.data))) != nil {
		return false
	}
	select {
	case s.inbox <- a:
		return true
	case <-ctx.Done():
		s.room.Release(int64(len(a.data)))
		return false
	}
}

// settleLater tells the listener if the source lasts a while, unless it needs no convincing.
func (s *source) settleLater() {
	if s.health.listeningNow().Status != Connected {
		time.AfterFunc(settleTime, func() { s.post(s.ctx, arrival{settled: true}) })
	}
}

// poll makes the request once. The next is its acknowledgement, so only the listener starts it.
func (s *source) poll() {
	if !sleep(s.ctx, time.Until(s.opened)) {
		return
	}
	scope := &egress.Scope{Timeout: cmp.Or(milliseconds(s.spec.SilenceMs), defaultSilence), OnSent: s.settleLater}
	whole := *cmp.Or(s.spec.Request, &abi.Request{})
	whole.Pick, whole.PickHeaders = nil, []string{"Retry-After"} // a Receive carries the body
	response := s.network.Call(s.ctx, &whole, scope)
	arrived := arrival{data: response.Body, status: response.Status}
	if response.Failure != abi.Response_FAILURE_NONE {
		arrived.ended = s.networkFault(&egress.Error{Failure: response.Failure, Detail: response.Detail}, whole.Endpoint)
	} else {
		arrived.pause = retryafter.Parse(response.Headers[0])
	}
	s.post(s.ctx, arrived)
}

func (s *source) dial(ctx context.Context) error {
	s.pulse = newPulse(milliseconds(s.spec.SilenceMs), time.Now())
	heard := func() { s.pulse.heard(time.Now()) }
	var err error
	if s.spec.Kind == abi.Subscription_KIND_SOCKET {
		s.socket, err = s.network.Dial(s.ctx, s.spec.Request, heard)
		s.conn = s.socket
	} else {
		s.conn, err = s.network.OpenStream(s.ctx, s.spec.Request, heard)
	}
	if err != nil {
		return err
	}
	heard()
	s.sources.Go(func() { s.read(ctx) })
	s.sources.Go(func() {
		<-s.ctx.Done()
		s.conn.Close() // also frees a send that the peer is not reading
	})
	s.send(ctx, s.spec.Opening)
	s.keepAlive(s.spec.KeepAlive)
	s.sources.Go(s.watch)
	s.settleLater()
	return nil
}

// read posts what a connection delivers, to the last message, and then why it ended.
func (s *source) read(ctx context.Context) {
	data, err := s.conn.Read()
	for ; err == nil; data, err = s.conn.Read() {
		if s.pulse.acknowledges(data) || s.ignores(data) {
			continue
		}
		s.pulse.stall()
		if !s.post(ctx, arrival{data: data}) {
			return
		}
		s.pulse.flow(time.Now())
	}
	cause := s.networkFault(err, s.spec.Request.GetEndpoint())
	// A close code of the platform's says more than a send that failed because of it.
	if own, ok := errors.AsType[*fault](context.Cause(s.ctx)); ok && (own.lasting || cause.code == 0) {
		cause = own
	}
	s.end(cause)
	s.post(ctx, arrival{ended: cause})
}

// send writes messages if the source is a socket, and gives it up if one fails.
func (s *source) send(ctx context.Context, messages []*abi.SocketMessage) {
	for _, message := range messages {
		if s.socket == nil || !s.live() {
			return
		}
		if err := s.socket.Send(ctx, message); err != nil {
			s.end(s.networkFault(err, s.spec.Request.GetEndpoint()))
		}
	}
}

func (s *source) keepAlive(keepAlive *abi.KeepAlive) {
	if s.socket != nil && keepAlive != nil {
		s.pulse.keep(keepAlive, time.Now())
	}
}

// watch keeps a connection alive whatever the listener is busy with.
func (s *source) watch() {
	timer := time.NewTimer(0)
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-timer.C:
		case <-s.pulse.changed:
		}
		due := s.pulse.due(time.Now())
		switch {
		case due.dead != "":
			s.end(&fault{reason: due.dead})
		case due.message != nil:
			s.send(s.ctx, []*abi.SocketMessage{due.message})
		case due.ping && s.socket != nil:
			s.sources.Go(func() {
				ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), time.Until(due.next))
				defer cancel()
				s.socket.Ping(ctx)
			})
		}
		timer.Reset(time.Until(due.next))
	}
}

package agent

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

func underLoad(t *testing.T) {
	pace.streams.Add(unpacedStreams)
	t.Cleanup(func() { pace.streams.Add(-unpacedStreams) })
}

// withoutTicks keeps the pacer from looking, so that only a fetch ends a rest.
func withoutTicks(t *testing.T) {
	swap := func(from, to bool) bool {
		pace.mu.Lock()
		defer pace.mu.Unlock()
		if pace.watching != from {
			return false
		}
		pace.watching, pace.joined = to, nil
		return true
	}
	until(func() bool { return swap(false, true) })
	t.Cleanup(func() { swap(true, false) })
}

func until(condition func() bool) {
	for !condition() {
		time.Sleep(time.Millisecond)
	}
}

func (d *Demand) restsWithText() bool {
	b := d.body.Load()
	if b == nil {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.resting && b.socket.quiet.unread() > 0
}

func TestUnderLoadOnlyTextAfterTheFirstWaitsToBeFetched(t *testing.T) {
	const burst = 200 // several buffers, and as many TLS records as deltas
	for name, secure := range map[string]bool{"plain": false, "TLS": true} {
		t.Run(name, func(t *testing.T) {
			next := make(chan struct{})
			var clients []string
			s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				clients = append(clients, r.RemoteAddr)
				send(w, chunk("first"))
				<-next
				for range burst {
					send(w, chunk("x"))
				}
				next <- struct{}{}
				<-next
				send(w, "[DONE]")
			}))
			defer s.Close()
			transport := newTransport(nil)
			if secure {
				s.StartTLS()
				transport.TLSClientConfig.RootCAs = x509.NewCertPool()
				transport.TLSClientConfig.RootCAs.AddCert(s.Certificate())
			} else {
				s.Start()
			}
			agent := open(t, config.Agent{BaseURL: s.URL})
			agent.(*remote).transport = transport
			underLoad(t)
			withoutTicks(t)

			// The second reply shows that the connection is as quick as a new one.
			for range 2 {
				var demand Demand
				var got transcript
				var emits atomic.Int32
				done := make(chan error, 1)
				go func() {
					done <- agent.Reply(t.Context(), Request{Demand: &demand}, func(events []turn.Event) {
						got.emit(events)
						emits.Add(1)
					})
				}()
				until(func() bool { return emits.Load() == 1 })
				next <- struct{}{}
				<-next
				until(demand.restsWithText)
				wantEqual(t, emits.Load(), 1)

				demand.Fetch()
				wantEqual(t, emits.Load(), 2)
				for whole := "text_delta first" + strings.Repeat("x", burst); got.String() != whole; {
					demand.Fetch() // the kernel may have held some back
				}
				next <- struct{}{}
				until(demand.restsWithText)
				demand.Fetch()
				wantEqual(t, <-done, nil)
			}
			wantEqual(t, clients[0], clients[1])
		})
	}
}

func TestHeldTextComesUnaskedWhenTheAgentPausesOrEnds(t *testing.T) {
	next := make(chan struct{})
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		send(w, chunk("a"))
		<-next
		send(w, chunk("b"))
		<-next
		time.Sleep(4 * beat) // so that the read after the rest finds nothing
		send(w, chunk("c"))
		<-next
		send(w, "[DONE]")
	})
	underLoad(t)
	var demand Demand
	demand.Hold(true)
	err := open(t, config.Agent{BaseURL: s.URL}).Reply(t.Context(), Request{Demand: &demand}, func([]turn.Event) { next <- struct{}{} })
	wantEqual(t, err, nil)
}

func TestARestingReplyCanBeStopped(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			send(w, chunk("a"))
			time.Sleep(5 * time.Millisecond)
		}
	})
	underLoad(t)
	var demand Demand
	demand.Hold(true)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		until(demand.restsWithText)
		stop()
	}()
	err := open(t, config.Agent{BaseURL: s.URL}).Reply(ctx, Request{Demand: &demand}, func([]turn.Event) {})
	wantEqual(t, errors.Is(err, context.Canceled), true)
}

func TestAnEmptyResponseLeavesItsSocketToTheNextReply(t *testing.T) {
	underLoad(t)
	var reused socket
	next := &pacedBody{}
	reused.paced.Store(next)

	_, dog := watch(t.Context(), &config.Agent{})
	defer dog.stop()
	empty := openBody(response{&http.Response{Body: http.NoBody}, &reused}, &batch{spoken: true}, dog, nil)
	defer empty.close()
	_, err := empty.Read(make([]byte, 1))
	wantEqual(t, errors.Is(err, io.EOF), true)
	wantEqual(t, reused.paced.Load() == next, true)
}

package agent

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

func TestThePauseGrowsWithTheLoad(t *testing.T) {
	for streams, want := range map[int64]time.Duration{40: longestPause / 5, 250: longestPause / 2, 1000: longestPause, 5000: longestPause} {
		var p pacer
		p.streams.Store(streams)
		wantEqual(t, p.pause(), want)
		wantEqual(t, p.busy(), true)
	}
}

func TestPausedStreamsWakeTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pacer
		p.streams.Store(busyStreams)
		start := time.Now()
		var group sync.WaitGroup
		for i := range 5 {
			group.Go(func() {
				time.Sleep(time.Duration(i) * 10 * time.Millisecond)
				p.wait()
				wantEqual(t, time.Since(start), longestPause)
			})
		}
		group.Wait()
	})
}

// manualTicks makes the process look busy, and holds each tick back until it is asked for.
func manualTicks(t *testing.T) chan<- struct{} {
	ticks := make(chan struct{})
	pace.mu.Lock()
	defer pace.mu.Unlock()
	pace.tick = ticks
	pace.streams.Add(busyStreams)
	t.Cleanup(func() {
		pace.streams.Add(-busyStreams)
		pace.mu.Lock()
		defer pace.mu.Unlock()
		pace.tick = nil
	})
	return ticks
}

// tickUntil counts the ticks that a paused stream takes.
func tickUntil(done <-chan struct{}, ticks chan<- struct{}) int {
	for taken := 0; ; taken++ {
		select {
		case ticks <- struct{}{}:
			time.Sleep(50 * time.Millisecond)
		case <-done:
			return taken
		}
	}
}

func TestUnderLoadOnlyTextAfterTheFirstWaitsForATick(t *testing.T) {
	const burst = 2000 // 25 buffers, and as many TLS records as deltas
	for _, secure := range []bool{false, true} {
		t.Run(map[bool]string{false: "plain", true: "TLS"}[secure], func(t *testing.T) {
			next, written := make(chan struct{}), make(chan struct{})
			var clients []string
			s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				clients = append(clients, r.RemoteAddr)
				send(w, chunk("first"))
				<-next
				for range burst {
					send(w, chunk("x"))
				}
				send(w, "[DONE]")
				written <- struct{}{}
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
			ticks := manualTicks(t)

			// The second reply shows that the connection is as quick as a new one.
			for range 2 {
				done, pauses := make(chan struct{}), make(chan int)
				go func() {
					<-written
					pauses <- tickUntil(done, ticks)
				}()
				var got transcript
				err := agent.Reply(t.Context(), Request{}, func(events []turn.Event) {
					if got.emit(events); got.String() == "text_delta first" {
						next <- struct{}{}
					}
				})
				close(done)
				if n := <-pauses; n < 1 || n > 10 {
					t.Errorf("the stream paused %d times, and should only when nothing is waiting", n)
				}
				wantEqual(t, err, nil)
				wantEqual(t, got.String(), "text_delta first"+strings.Repeat("x", burst))
			}
			wantEqual(t, clients[0], clients[1])
		})
	}
}

func TestAQuietSpellAfterAPauseDoesNotHoldTextBack(t *testing.T) {
	next := make(chan struct{})
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		send(w, chunk("a"))
		<-next
		time.Sleep(20 * time.Millisecond) // so that the read after the pause finds nothing
		send(w, chunk("b"))
		<-next
		send(w, "[DONE]")
	})
	go tickUntil(t.Context().Done(), manualTicks(t))
	wantEqual(t, open(t, config.Agent{BaseURL: s.URL}).Reply(t.Context(), Request{}, func([]turn.Event) { next <- struct{}{} }), nil)
}

func TestDeltasAreMergedWithoutAnAllocationEach(t *testing.T) {
	const deltas = 2000
	for protocol, event := range typicalDelta {
		body := strings.Repeat(sse(event), deltas)
		var got transcript
		allocations := testing.AllocsPerRun(3, func() { got, _ = replay(httpProtocols[protocol], "", strings.NewReader(body)) })
		if allocations > deltas/20 || got[0].Text != strings.Repeat("word", deltas) {
			t.Errorf("%s: %v allocations for %d deltas, giving %d bytes", protocol, allocations, deltas, len(got[0].Text))
		}
	}
}

var typicalDelta = map[string]string{
	"openai": `{"id":"chatcmpl-0123456789","object":"chat.completion.chunk","created":1800000000,"model":"some-model",` +
		`"choices":[{"index":0,"delta":{"content":"word"},"finish_reason":null}]}`,
	"openai-responses": `{"type":"response.output_text.delta","sequence_number":7,"item_id":"msg_0123456789","output_index":0,"delta":"word"}`,
	"anthropic":        `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"word"}}`,
	"ag-ui":            `{"type":"TEXT_MESSAGE_CONTENT","messageId":"0123456789","delta":"word"}`,
	"ai-sdk":           `{"type":"text-delta","id":"0","delta":"word"}`,
}

func BenchmarkDecodeDelta(b *testing.B) {
	const deltas = 1000
	for protocol, event := range typicalDelta {
		body := strings.Repeat(sse(event), deltas)
		b.Run(protocol, func(b *testing.B) {
			for b.Loop() {
				_, _ = replay(httpProtocols[protocol], "", strings.NewReader(body))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*deltas), "ns/delta")
		})
	}
}

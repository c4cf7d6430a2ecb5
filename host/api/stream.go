package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

const (
	eventStream = "text/event-stream"
	// maxStreams bounds the responses of server-sent events that one tenant has open.
	maxStreams = 256
	// writeTimeout is how long a reader may leave its stream unread.
	writeTimeout = 30 * time.Second
)

var errRevoked = errors.New("the token is no longer valid")

// stream is a response of server-sent events.
type stream struct {
	allowed func() bool

	mu sync.Mutex
	w  http.ResponseWriter
}

// stream answers with what produce sends. Its context ends when the reader leaves, their token is
// revoked, or the daemon shuts down.
func (s *server) stream(ctx context.Context, produce func(context.Context, *stream) error) (*huma.StreamResponse, error) {
	if s.closing.Err() != nil {
		return nil, shuttingDown()
	}
	who := callerOf(ctx)
	open := &s.share(who.Tenant).streams
	if open.Add(1) > maxStreams {
		open.Add(-1)
		return nil, problemf(http.StatusTooManyRequests, "%d streams are open, which is the limit", maxStreams)
	}
	return handOver(func(w http.ResponseWriter, _ *http.Request) {
		defer open.Add(-1)
		w.Header().Set("Content-Type", eventStream)
		w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
		out := &stream{w: w, allowed: func() bool { return s.identify(who.token).Tenant == who.Tenant }}

		ctx, cancel := context.WithCancel(ctx)
		defer context.AfterFunc(s.closing, cancel)()
		var beating sync.WaitGroup
		beating.Go(func() {
			defer cancel()
			out.keepAlive(ctx, s.keepAlive)
		})
		_ = produce(ctx, out) // after a failure the reader resumes, as after any other end
		cancel()
		beating.Wait()
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	}), nil
}

// keepAlive sends comments, of which the first also sends the headers.
func (s *stream) keepAlive(ctx context.Context, every time.Duration) {
	for s.write([]byte(":\n\n")) == nil {
		select {
		case <-time.After(every):
		case <-ctx.Done():
			return
		}
	}
}

func (s *stream) write(frames ...[]byte) error {
	if !s.allowed() {
		return errRevoked
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	for _, frame := range frames {
		if _, err := s.w.Write(frame); err != nil {
			return err
		}
	}
	return control.Flush()
}

// frame is one server-sent event, with JSON as its data.
func frame(id, value any) []byte { return fmt.Appendf(nil, "id: %v\ndata: %s\n\n", id, toJSON(value)) }

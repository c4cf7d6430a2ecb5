package sim

import (
	"context"
	"fmt"
	"net/http"
)

// EventStream is a stream of server-sent events that the bot has opened. It counts as a socket in
// the [State] and for faults.
type EventStream struct {
	socket *Socket
	outbox chan string
}

// HandleEventStream serves event streams at a pattern. Unless accept refuses the call, the stream
// opens and what accept has sent on it goes first.
func (w *World) HandleEventStream(pattern, name string, accept func(*Call, *EventStream) Reply) {
	w.mux.HandleFunc(pattern, func(out http.ResponseWriter, r *http.Request) {
		ctx, cut := context.WithCancel(r.Context())
		defer cut()
		s := &EventStream{socket: &Socket{world: w, cut: cut}, outbox: make(chan string, socketBacklog)}
		if w.admit(name, out, r, s.socket, func(c *Call) Reply { return accept(c, s) }) {
			s.serve(ctx, out)
		}
	})
}

func (s *EventStream) serve(ctx context.Context, out http.ResponseWriter) {
	out.Header().Set("Content-Type", "text/event-stream")
	for ctx.Err() == nil && http.NewResponseController(out).Flush() == nil {
		select {
		case <-ctx.Done():
		case event := <-s.outbox:
			fmt.Fprint(out, event)
		}
	}
	s.socket.world.mu.Lock()
	defer s.socket.world.mu.Unlock()
	s.socket.forget()
}

// Send sends an event whose data is JSON.
func (s *EventStream) Send(name string, data any) {
	select {
	case s.outbox <- fmt.Sprintf("event:%s\ndata:%s\n\n", name, JSON(data)):
	default:
		s.socket.cut()
	}
}

// Open reports whether the stream is still open. A nil stream is not.
func (s *EventStream) Open() bool { return s != nil && s.socket.Open() }

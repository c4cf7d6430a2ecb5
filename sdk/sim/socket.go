package sim

import (
	"context"
	"net/http"
	"slices"

	"github.com/coder/websocket"
)

// socketBacklog is how many messages a bot may leave unread before its socket is cut.
const socketBacklog = 4096

// Socket is a websocket that the bot has opened.
type Socket struct {
	// OnMessage and OnClose are for the platform to set. OnClose is told the code with which the
	// bot closed the socket, or -1 if it ended otherwise.
	OnMessage func(data []byte)
	OnClose   func(code int)

	world  *World
	outbox chan func(context.Context, *websocket.Conn) error
	cut    context.CancelFunc
}

// HandleSocket serves websockets at a pattern. Unless accept refuses the call, the socket opens and
// what accept has sent on it goes first.
func (w *World) HandleSocket(pattern, name string, accept func(*Call, *Socket) Reply) {
	w.mux.HandleFunc(pattern, func(out http.ResponseWriter, r *http.Request) {
		ctx, cut := context.WithCancel(r.Context())
		defer cut()
		s := &Socket{world: w, outbox: make(chan func(context.Context, *websocket.Conn) error, socketBacklog), cut: cut}
		if w.admit(name, out, r, s, func(c *Call) Reply { return accept(c, s) }) {
			s.serve(ctx, out, r)
		}
	})
}

// admit counts a socket as open, or answers with accept's refusal and returns false.
func (w *World) admit(name string, out http.ResponseWriter, r *http.Request, s *Socket, accept func(*Call) Reply) bool {
	reply, ok := w.run(name, out, r, func(c *Call) Reply {
		reply := accept(c)
		if reply.Refusal == "" {
			w.sockets = append(w.sockets, s)
			w.socketsOpened++
		}
		return reply
	})
	if ok && reply.Refusal != "" {
		reply.write(out)
	}
	return ok && reply.Refusal == ""
}

func (s *Socket) serve(ctx context.Context, out http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(out, r, nil)
	if err == nil {
		defer conn.CloseNow() //nolint:errcheck // it has usually been closed already
		conn.SetReadLimit(maxBody)
		go s.write(ctx, conn)
		err = s.read(ctx, conn)
	}
	s.world.mu.Lock()
	defer s.world.mu.Unlock()
	if s.Open() && s.OnClose != nil {
		s.OnClose(int(websocket.CloseStatus(err)))
	}
	s.forget()
}

func (s *Socket) read(ctx context.Context, conn *websocket.Conn) error {
	for {
		_, data, err := conn.Read(ctx)
		if err != nil {
			return err
		}
		s.world.mu.Lock()
		if s.Open() && s.OnMessage != nil {
			s.OnMessage(data)
		}
		s.world.mu.Unlock()
	}
}

func (s *Socket) write(ctx context.Context, conn *websocket.Conn) {
	for {
		select {
		case <-ctx.Done():
			return
		case step := <-s.outbox:
			if step(ctx, conn) != nil {
				return
			}
		}
	}
}

// Send sends bytes as a binary message, and any other value as JSON text.
func (s *Socket) Send(value any) {
	kind := websocket.MessageBinary
	data, binary := value.([]byte)
	if !binary {
		kind, data = websocket.MessageText, JSON(value)
	}
	s.queue(func(ctx context.Context, conn *websocket.Conn) error { return conn.Write(ctx, kind, data) })
}

// Close closes the socket with a code, after what has been sent.
func (s *Socket) Close(code int, reason string) {
	s.queue(func(_ context.Context, conn *websocket.Conn) error {
		return conn.Close(websocket.StatusCode(code), reason)
	})
	s.forget()
}

// Open reports whether the socket is still open. A nil socket is not.
func (s *Socket) Open() bool { return s != nil && slices.Contains(s.world.sockets, s) }

func (s *Socket) queue(step func(context.Context, *websocket.Conn) error) {
	select {
	case s.outbox <- step:
	default:
		s.cut()
	}
}

func (s *Socket) forget() {
	s.world.sockets = slices.DeleteFunc(s.world.sockets, func(open *Socket) bool { return open == s })
}

// Sockets returns the open sockets, oldest first.
func (w *World) Sockets() []*Socket { return slices.Clone(w.sockets) }

func (w *World) dropSockets() {
	for _, s := range w.sockets {
		s.cut()
	}
	w.sockets = nil
}

package egress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/internal/retryafter"
)

// closeWait is how long a peer has to answer a close.
const closeWait = time.Second

// Socket is an open websocket. One goroutine reads it; any may do the rest.
// Its errors are of type [*Error].
type Socket struct {
	client  *Client
	target  *target
	conn    *websocket.Conn
	fills   []*fill
	handles []handleRule
	alive   func()

	open    context.Context // ending it drops the connection
	drop    context.CancelFunc
	closing atomic.Bool // a close code that comes back may be only the echo of ours

	mu     sync.Mutex
	tokens lease // those that it was opened or filled with
}

// Dial opens a websocket. It calls alive for every sign of life: a message, a ping or a pong.
func (c *Client) Dial(ctx context.Context, req *abi.Request, alive func()) (*Socket, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	t, err := c.resolveRead(ctx, req)
	if err != nil {
		return nil, c.hidden().failure(err)
	}
	if c.cfg.Trace {
		c.trace(c.hidden(t.opened...), "dial", t.address.String(), nil)
	}
	//nolint:bodyclose // The library owns the body.
	conn, answer, err := websocket.Dial(ctx, t.address.String(), &websocket.DialOptions{
		HTTPClient: &http.Client{
			Transport:     c.transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		HTTPHeader:     t.header,
		OnPingReceived: func(context.Context, []byte) bool { alive(); return true },
		OnPongReceived: func(context.Context, []byte) { alive() },
	})
	switch {
	case err != nil && answer != nil:
		return nil, c.refusedOpening(t, answer)
	case err != nil:
		return nil, c.hidden(t.opened...).failure(networkError(t.address, err, false))
	}
	conn.SetReadLimit(maxDataBytes)
	s := &Socket{client: c, target: t, conn: conn, handles: t.handlesFor(true), alive: alive, tokens: lease{}}
	s.fills = t.endpoint.fillsWhere(func(f *fill) bool { return f.Route == "" })
	s.open, s.drop = context.WithCancel(context.Background())
	return s, nil
}

// resolveRead checks the request that opens a socket.
func (c *Client) resolveRead(ctx context.Context, req *abi.Request) (*target, error) {
	if req.GetMethod() != http.MethodGet {
		return nil, denied("a socket is opened with GET")
	}
	return c.resolve(ctx, req)
}

// refusedOpening is the error for a socket or stream that the server would not open.
func (c *Client) refusedOpening(t *target, answer *http.Response) *Error {
	failure, status := abi.Response_FAILURE_NOT_SENT, answer.StatusCode
	if stale := c.expireStale(t.tokens, status, nil); status == http.StatusUnauthorized && !stale && t.endpoint.secret {
		failure = abi.Response_FAILURE_UNAUTHORIZED
	}
	detail := fmt.Sprintf("%s refused the connection with status %d", t.address.Host, status)
	return &Error{Failure: failure, Code: status, Detail: detail, Pause: retryafter.Parse(answer.Header.Get("Retry-After"))}
}

// Read returns the next message.
func (s *Socket) Read() ([]byte, error) {
	kind, data, err := s.conn.Read(s.open)
	hidden := s.client.hidden(s.target.opened...)
	if err != nil {
		return nil, hidden.failure(s.ended(err))
	}
	s.alive()
	if kind == websocket.MessageBinary && !json.Valid(data) {
		data = hidden.scrubBinary(data)
	} else {
		data = s.client.conceal(data, s.handles, hidden)
	}
	if s.client.cfg.Trace {
		s.client.trace(hidden, "received", s.target.address.Host, data)
	}
	return data, nil
}

func (s *Socket) ended(err error) error {
	closed, ok := errors.AsType[websocket.CloseError](err)
	if !ok || s.closing.Load() && closed.Code == websocket.StatusServiceRestart {
		return fmt.Errorf("the socket ended: %w", err)
	}
	// Only the plugin knows which of a platform's own codes means a stale token, and a new one is cheap.
	if closed.Code >= 4000 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.client.expireStale(s.tokens, http.StatusUnauthorized, nil)
	}
	return &Error{
		Failure: abi.Response_FAILURE_LOST,
		Code:    int(closed.Code),
		Detail:  fmt.Sprintf("the socket was closed with code %d %q", closed.Code, closed.Reason),
	}
}

// Send writes a message, with the endpoint's fills.
func (s *Socket) Send(ctx context.Context, message *abi.SocketMessage) error {
	data, err := s.fill(ctx, message.GetData())
	if err == nil {
		err = s.write(data, message.GetBinary())
	}
	if err != nil {
		return s.client.hidden(s.target.opened...).failure(err)
	}
	return nil
}

// write takes no context of the caller's, whose end would drop the connection without a close code.
func (s *Socket) write(data []byte, binary bool) error {
	if s.client.cfg.Trace {
		s.client.trace(s.client.hidden(s.target.opened...), "sent", s.target.address.Host, data)
	}
	ctx, cancel := context.WithTimeout(s.open, callTimeout)
	defer cancel()
	if binary {
		return s.conn.Write(ctx, websocket.MessageBinary, data)
	}
	return s.conn.Write(ctx, websocket.MessageText, data)
}

// fill leaves alone a message that asks for no fill, whatever its format.
func (s *Socket) fill(ctx context.Context, data []byte) ([]byte, error) {
	if !slices.ContainsFunc(s.fills, func(f *fill) bool { return f.when.holdIn(data) }) {
		return data, nil
	}
	if err := checkUnambiguous(data); err != nil {
		return nil, err
	}
	data, tokens, err := s.client.fill(ctx, s.fills, data, nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.tokens, tokens)
	return data, err
}

// Ping asks the peer for a sign of life, and waits for it until ctx ends.
func (s *Socket) Ping(ctx context.Context) { _ = s.conn.Ping(ctx) }

// Close ends the socket as a restart does. Some platforms take a normal closure for the end of
// the session, which could then not be resumed.
func (s *Socket) Close() {
	s.closing.Store(true)
	defer s.drop()
	defer time.AfterFunc(closeWait, s.drop).Stop()
	_ = s.conn.Close(websocket.StatusServiceRestart, "")
}

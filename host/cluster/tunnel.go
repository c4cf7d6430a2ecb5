package cluster

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
)

// A tunnel is a connection between two nodes, over which net/http runs as over any other. Each
// piece of it is a NATS request that is answered once it has been read, which gives order and
// back-pressure and shows any loss. An empty message closes it.
const (
	nodeSubjects = "openclawd.cluster.node."
	pieceBytes   = 32 << 10
	// pieceTimeout is how long a piece may go unread.
	pieceTimeout = 10 * time.Second
)

// tunnel joins one end of a pipe to NATS. The other end is its user's.
type tunnel struct {
	nats     *nats.Conn
	user     net.Conn
	end      net.Conn
	incoming *nats.Subscription
}

func newTunnel(conn *nats.Conn) (_ *tunnel, err error) {
	t := &tunnel{nats: conn}
	t.user, t.end = net.Pipe()
	t.incoming, err = conn.Subscribe(nats.NewInbox(), func(piece *nats.Msg) {
		if len(piece.Data) == 0 {
			_ = t.end.Close()
		} else if _, err := t.end.Write(piece.Data); err == nil {
			_ = piece.Respond(nil) // without it the sender closes the tunnel
		}
	})
	return t, err
}

// sendTo passes on what the user writes, until either side closes.
func (t *tunnel) sendTo(subject string) {
	piece := make([]byte, pieceBytes)
	for {
		size, err := t.end.Read(piece)
		if err == nil && size > 0 {
			_, err = t.nats.Request(subject, piece[:size], pieceTimeout)
		}
		if err != nil {
			_ = t.nats.Publish(subject, nil)
			t.close()
			return
		}
	}
}

func (t *tunnel) close() { _, _ = t.end.Close(), t.incoming.Unsubscribe() }

// dial opens a tunnel to the node whose id is the address's host.
func (n *Node) dial(ctx context.Context, _, address string) (net.Conn, error) {
	id, _, _ := net.SplitHostPort(address) // net/http made it
	t, err := newTunnel(n.conn)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	accepted, err := n.conn.RequestWithContext(ctx, nodeSubjects+id, []byte(t.incoming.Subject))
	if err != nil {
		t.close()
		return nil, err
	}
	go t.sendTo(string(accepted.Data))
	return t.user, nil
}

// listener accepts the tunnels that are opened to one node.
type listener struct {
	nats  *nats.Conn
	calls *nats.Subscription
}

func (l listener) Accept() (net.Conn, error) {
	call, err := l.calls.NextMsgWithContext(context.Background())
	if err != nil {
		return nil, err
	}
	t, err := newTunnel(l.nats)
	if err != nil {
		return nil, err
	}
	_ = call.Respond([]byte(t.incoming.Subject)) // without it no request comes, and the server closes the tunnel
	go t.sendTo(string(call.Data))
	return t.user, nil
}

func (l listener) Close() error   { return l.calls.Unsubscribe() }
func (l listener) Addr() net.Addr { return &net.UnixAddr{Net: "nats", Name: l.calls.Subject} }

type forwardedKey struct{}

// Forwarded reports whether a request came from another node.
func Forwarded(r *http.Request) bool { return r.Context().Value(forwardedKey{}) != nil }

// serve answers other nodes' requests until stop.
func (n *Node) serve(id string, handler http.Handler) (stop func()) {
	calls, err := n.conn.SubscribeSync(nodeSubjects + id)
	if err != nil {
		n.log.Error("other nodes cannot reach this one", "error", err)
		return func() {}
	}
	server := &http.Server{
		Handler: handler,
		BaseContext: func(net.Listener) context.Context {
			return context.WithValue(context.Background(), forwardedKey{}, true)
		},
		ReadHeaderTimeout: pieceTimeout,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(n.log.Handler(), slog.LevelDebug),
	}
	go func() { _ = server.Serve(listener{n.conn, calls}) }() // returns only when it is closed
	return func() { _ = server.Close() }
}

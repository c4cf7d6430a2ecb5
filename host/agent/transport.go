package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"syscall"
	"time"
)

// bufferSize is small, since thousands of streams can be open.
const bufferSize = 4 << 10

var (
	sharedTransport = newTransport(nil)
	errGuarded      = errors.New("this address is not allowed")
)

// newTransport speaks only HTTP/1.1. There a stream has a socket of its own, which the reply's
// goroutine reads directly and can leave alone for a while. HTTP/2 would hand every delta from
// one goroutine to another, and could not leave one stream unread without the others.
func newTransport(guard func(netip.AddrPort) error) *http.Transport {
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return &socket{Conn: conn, quiet: newQuietReader(conn.(*net.TCPConn))}, nil
		},
		TLSClientConfig:     &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		TLSHandshakeTimeout: 10 * time.Second,
		DisableCompression:  true, // a compressor on the way would hold deltas back
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     time.Minute,
		ReadBufferSize:      bufferSize,
		WriteBufferSize:     1 << 10,

		MaxResponseHeaderBytes: 64 << 10,
	}
	if guard != nil {
		transport.Proxy = nil
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			target, err := netip.ParseAddrPort(address)
			if err == nil {
				err = guard(target)
			}
			if err != nil {
				return fmt.Errorf("%w: %w", errGuarded, err)
			}
			return nil
		}
	}
	return transport
}

// socket is a connection that can rest before a read. The rest belongs here, beneath TLS and
// HTTP's buffers, because only here is it known that all that has arrived has been used.
type socket struct {
	net.Conn
	quiet   *quietReader
	paced   atomic.Pointer[pacedBody] // the body that is being read, if it may rest
	drained bool                      // the last read left nothing behind
}

func (s *socket) Read(p []byte) (int, error) {
	if body := s.paced.Load(); body != nil && (s.drained || s.quiet.unread() == 0) {
		body.takeRest()
	}
	n, err := s.quiet.Read(p)
	s.drained = n < len(p)
	return n, err
}

// socketOf returns the socket beneath any layers of TLS.
func socketOf(conn net.Conn) *socket {
	for {
		secure, ok := conn.(*tls.Conn)
		if !ok {
			return conn.(*socket)
		}
		conn = secure.NetConn()
	}
}

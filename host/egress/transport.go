package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"
)

// All accounts share these. They are two so that a pooled connection to a private address can
// never serve a request that may not go there.
var (
	publicTransport = newTransport(dialPublicOnly)
	anyTransport    = newTransport(nil)
)

// newTransport speaks only HTTP/1.1. Go's HTTP/2 client repeats a request whose stream the server
// reset with a protocol error, though the server may have acted on it, and nothing can stop it.
func newTransport(control func(network, address string, _ syscall.RawConn) error) *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Protocols:              &protocols,
		Proxy:                  refuseRepeat,
		DialContext:            (&net.Dialer{Timeout: 10 * time.Second, Control: control}).DialContext,
		TLSClientConfig:        &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		TLSHandshakeTimeout:    10 * time.Second,
		MaxIdleConns:           4096,
		MaxIdleConnsPerHost:    1024,
		IdleConnTimeout:        50 * time.Second, // before most servers give up, whose close could cross a send
		WriteBufferSize:        8 << 10,          // a full message in one write
		MaxResponseHeaderBytes: 64 << 10,
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// attempt follows one request through the transport, which calls its hooks on the caller's goroutine.
type attempt struct {
	connected bool // it has a connection, so some of it may have left
}

type attemptKey struct{}

func (a *attempt) follow(ctx context.Context, onSent func()) context.Context {
	return httptrace.WithClientTrace(context.WithValue(ctx, attemptKey{}, a), &httptrace.ClientTrace{
		// Past refuseRepeat, the transport asks for a second connection only if it wrote nothing to the first.
		GetConn: func(string) { a.connected = false },
		GotConn: func(httptrace.GotConnInfo) {
			a.connected = true
			if onSent != nil {
				onSent()
			}
		},
	})
}

// refuseRepeat stops net/http from sending a request again after its connection broke, which it does
// for those that look idempotent to it. Choosing the proxy is the one step before each try that can fail.
func refuseRepeat(r *http.Request) (*url.URL, error) {
	a, followed := r.Context().Value(attemptKey{}).(*attempt)
	if !followed || !a.connected {
		return nil, nil
	}
	keyed := r.Header["Idempotency-Key"] != nil || r.Header["X-Idempotency-Key"] != nil
	if keyed || isRead(r.Method) {
		return nil, errors.New("the connection closed before an answer came")
	}
	return nil, nil
}

func isRead(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// ErrPrivateAddress is the refusal to connect to an address outside the public internet.
var ErrPrivateAddress = errors.New("not a public address")

// dialPublicOnly sees the address that is really dialled, whatever a name resolved to before.
func dialPublicOnly(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil || !isPublic(target.Addr()) {
		return ErrPrivateAddress
	}
	return nil
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	// reserved holds the ranges that netip takes for global and public, and that are not.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("192.0.2.0/24"),     // documentation
		netip.MustParsePrefix("192.88.99.0/24"),   // 6to4 relays
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarks
		netip.MustParsePrefix("198.51.100.0/24"),  // documentation
		netip.MustParsePrefix("203.0.113.0/24"),   // documentation
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/23"),     // protocol assignments, Teredo among them
		netip.MustParsePrefix("2001:db8::/32"), // documentation
		netip.MustParsePrefix("2002::/16"),     // 6to4
		netip.MustParsePrefix("3fff::/20"),     // documentation
	}
)

func isPublic(address netip.Addr) bool {
	address = address.Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	if !address.IsGlobalUnicast() || address.IsPrivate() || address.Is6() && !globalIPv6.Contains(address) {
		return false
	}
	return !slices.ContainsFunc(reserved, func(block netip.Prefix) bool { return block.Contains(address) })
}

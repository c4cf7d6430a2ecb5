package host

import (
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
)

// hold returns once it is certain that no other node runs the account.
func (a *account) hold(ctx context.Context) error {
	cluster := a.tenant.host.Cluster
	if cluster == nil {
		return nil
	}
	if err := cluster.Hold(ctx); err != nil {
		return err
	}
	return a.calling.Err() // the lease may be a later one than the account's
}

// guard makes each of the account's requests, and each write to its sockets, wait for hold.
func (a *account) guard(wrap func(http.RoundTripper) http.RoundTripper) func(http.RoundTripper) http.RoundTripper {
	if a.tenant.host.Cluster == nil {
		return wrap
	}
	return func(next http.RoundTripper) http.RoundTripper {
		if wrap != nil {
			next = wrap(next)
		}
		return guarded{a, next}
	}
}

type guarded struct {
	account *account
	next    http.RoundTripper
}

func (g guarded) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := g.account.hold(r.Context()); err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, err
	}
	// Connecting can take longer than the lease has left.
	ctx := httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if g.account.hold(r.Context()) != nil {
			_ = got.Conn.Close()
		}
	}})
	response, err := g.next.RoundTrip(r.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	if socket, upgraded := response.Body.(io.ReadWriteCloser); upgraded {
		response.Body = guardedSocket{socket, g.account}
	}
	return response, nil
}

type guardedSocket struct {
	io.ReadWriteCloser
	account *account
}

func (s guardedSocket) Write(data []byte) (int, error) {
	if err := s.account.hold(s.account.accepting); err != nil {
		return 0, err
	}
	return s.ReadWriteCloser.Write(data)
}

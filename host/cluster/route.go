package cluster

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// lingering is how long a client that is still sending gets to notice an early answer.
const lingering = time.Second

// ErrMoving says that no node can answer just now.
var ErrMoving = errors.New("accounts are moving between the cluster's nodes: try again")

// Route has the node that holds a key answer a request: this one with local, or another. If none
// can, refuse must answer.
func (n *Node) Route(key string, w http.ResponseWriter, r *http.Request, local, refuse http.HandlerFunc) {
	t := n.term.Load()
	state, holder := t.slot(slotOf(key))
	t.mu.Lock()
	member, known := t.peers[holder]
	t.mu.Unlock()
	switch {
	case state == serving && t.lease.valid():
		local(w, r)
	case !known || holder == t.lease.id || Forwarded(r):
		refuse(w, r)
	default:
		n.forward(member, holder, w, r, refuse)
	}
}

// forward streams a request to a node and its response back, for as long as it is a member.
func (n *Node) forward(member context.Context, id string, w http.ResponseWriter, r *http.Request, refuse http.HandlerFunc) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	_ = control.SetReadDeadline(time.Time{}) // the other node sets the limits
	body := &watchedBody{Reader: r.Body}
	body.ended.Store(r.ContentLength == 0)
	defer context.AfterFunc(member, func() {
		cancel()
		if !body.ended.Load() {
			_ = control.SetReadDeadline(time.Now())
		}
	})()

	early := false
	proxy := httputil.ReverseProxy{
		Transport: n.transport,
		ErrorLog:  slog.NewLogLogger(n.log.Handler(), slog.LevelDebug),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.RawQuery = "http", id, r.URL.RawQuery
		},
		ModifyResponse: func(answer *http.Response) error {
			for name := range answer.Header {
				w.Header().Del(name)
			}
			if early = !body.ended.Load(); early {
				w.Header().Set("Connection", "close")
			}
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { refuse(w, r) },
	}
	out := r.WithContext(ctx)
	out.Body = io.NopCloser(body)
	proxy.ServeHTTP(w, out)
	if early { // closing on unread data would reset the connection before the client has the answer
		_ = control.Flush()
		_ = control.SetReadDeadline(time.Now().Add(lingering))
		_, _ = io.Copy(io.Discard, r.Body)
	}
}

// watchedBody notes when it has been read to its end.
type watchedBody struct {
	io.Reader
	ended atomic.Bool
}

func (b *watchedBody) Read(into []byte) (int, error) {
	size, err := b.Reader.Read(into)
	if errors.Is(err, io.EOF) {
		b.ended.Store(true)
	}
	return size, err
}

// Answer is one node's whole response.
type Answer struct {
	Node   string
	Status int
	Header http.Header
	Body   []byte
}

// Gather puts a request to every node. The first answer is to the request as it is, and the others
// are to the same with another query. It fails unless all the work has a node, and each answers.
func (n *Node) Gather(r *http.Request, body []byte, otherQuery string) ([]Answer, error) {
	t := n.term.Load()
	t.mu.Lock()
	ids, unheld := slices.Sorted(maps.Keys(t.peers)), slices.Contains(t.table.Slots[:], "")
	t.mu.Unlock()
	if unheld {
		return nil, ErrMoving
	}
	ctx, cancel := context.WithTimeout(r.Context(), pieceTimeout)
	defer cancel()
	answers := make([]Answer, len(ids))
	var asking errgroup.Group
	for i, id := range ids {
		target := url.URL{Scheme: "http", Host: id, Path: r.URL.Path, RawQuery: otherQuery}
		if i == 0 {
			target.RawQuery = r.URL.RawQuery
		}
		asking.Go(func() error {
			request, err := http.NewRequestWithContext(ctx, r.Method, target.String(), bytes.NewReader(body))
			if err != nil {
				return err
			}
			request.Header = r.Header.Clone()
			response, err := n.transport.RoundTrip(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			answers[i] = Answer{Node: id, Status: response.StatusCode, Header: response.Header}
			answers[i].Body, err = io.ReadAll(response.Body)
			return err
		})
	}
	if asking.Wait() != nil {
		return nil, ErrMoving
	}
	return answers, nil
}

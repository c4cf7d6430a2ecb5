// Package api is the daemon's HTTP API: programs push turns and read the inbox, and operators and
// the Control UI look after the rest. A request's bearer token decides its tenant.
package api

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/hosting"
)

// Limits on requests.
const (
	// maxBodyBytes bounds a JSON body, and one line of events. The longest reply fits, escaped.
	maxBodyBytes = 8 << 20
	// MaxIDBytes bounds the id of a chat, thread, message, tool call, approval or session.
	MaxIDBytes = 512

	bodyTimeout = 30 * time.Second
)

// Options are what the API is made of.
type Options struct {
	Host *host.Host
	// Config returns the config that is serving, whose tokens count.
	Config func() *config.Config
	// Catalog returns that config's plugins.
	Catalog func() *catalog.Loaded
	// Tenants has the hosted tenants, and the scoped tokens.
	Tenants *hosting.Registry
	// Token is the default tenant's while the config gives it none.
	Token string
	// UI, if set, serves every path that is not the API's, without a token: the Control UI's files.
	UI http.Handler
	// UIToken, if set, is a second token of the default tenant, for the browser that a link signs in.
	UIToken string
}

type server struct {
	Options
	// closing ends when the daemon starts to shut down.
	closing context.Context
	// idle is the longest silence in a request of events, and keepAlive in a response of them.
	idle, keepAlive time.Duration

	keys    atomic.Pointer[keyring]
	listing atomic.Pointer[listing]
	mu      sync.Mutex
	shares  map[*host.Tenant]*share
}

// share is what the API holds in memory for one tenant.
type share struct {
	streams   atomic.Int64
	desk      desk
	computing sync.Mutex
	costly    chan struct{} // see takeTurn
}

// New returns the API. Its streams and runs end when ctx does.
func New(ctx context.Context, opts Options) http.Handler { return newServer(ctx, opts).handler() }

func newServer(ctx context.Context, opts Options) *server {
	return &server{Options: opts, closing: ctx, idle: host.AbandonAfter, keepAlive: 15 * time.Second, shares: map[*host.Tenant]*share{}}
}

func (s *server) handler() http.Handler {
	// Routes are built by reflection, which neither the daemon's start nor a probe should wait for.
	routes := sync.OnceValue(s.routes)
	private := s.authenticate(s.routed(func(w http.ResponseWriter, r *http.Request) { routes().ServeHTTP(w, r) }))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", probe(func() error { return nil }))
	mux.HandleFunc("GET /readyz", probe(s.Host.Ready))
	for _, pattern := range []string{"/v1/", "/metrics", "/openapi.json"} {
		mux.Handle(pattern, private)
	}
	if s.UI != nil {
		mux.Handle("/", s.UI)
	}
	routed := withProblems(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if r.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
		}
		routed.ServeHTTP(w, r)
	})
}

func (s *server) share(t *host.Tenant) *share {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shares[t] == nil {
		s.shares[t] = &share{costly: make(chan struct{}, 1)}
		context.AfterFunc(t.Life(), func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.shares, t)
		})
	}
	return s.shares[t]
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			problemOf(err).write(w)
			return
		}
		writeJSON(w, http.StatusOK, "application/json", map[string]string{"status": "ok"})
	}
}

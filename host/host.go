// Package host runs accounts and their turns, by joining the packages below it.
//
// A message comes in through an account's channel (receive.go), is stored, and waits its place in
// a conversation (conversation.go). Its run (run.go) asks the agent (ask.go) or takes events from
// the HTTP API (push.go), while the driver (drive.go) makes the calls that package delivery names.
package host

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/store"
)

// callGrace is how long a call in flight may still take once the host has stopped waiting for turns.
const callGrace = 3 * time.Second

// Options are what a host is made of.
type Options struct {
	Store  *store.Store
	Loader *plugin.Loader
	Log    *slog.Logger
	// Wrap, if set, wraps the transport of every plugin's HTTP calls.
	Wrap func(http.RoundTripper) http.RoundTripper
}

// Host is a running set of tenants. It has none until [Host.Apply].
type Host struct {
	Options
	secret  []byte
	metrics *metrics
	// connecting has a place for each hosted account that is.
	connecting chan struct{}

	// A shutdown ends these in turn: no new work, then no more waiting for turns, then no calls.
	accepting, running, calling             context.Context
	stopAccepting, stopRunning, stopCalling context.CancelFunc
	drivers                                 sync.WaitGroup

	reconfiguring sync.Mutex
	mu            sync.RWMutex
	tenants       map[string]*Tenant
	webhooks      map[string]*account
}

// New returns a host with no accounts.
func New(ctx context.Context, opts Options) (*Host, error) {
	secret, err := opts.Store.Secret(ctx)
	if err != nil {
		return nil, err
	}
	h := &Host{Options: opts, secret: secret, tenants: map[string]*Tenant{}}
	h.calling, h.stopCalling = context.WithCancel(context.WithoutCancel(ctx))
	h.running, h.stopRunning = context.WithCancel(h.calling)
	h.accepting, h.stopAccepting = context.WithCancel(h.running)
	h.metrics = newMetrics(h)
	h.webhooks, h.connecting = map[string]*account{}, make(chan struct{}, maxConnecting)
	return h, nil
}

// Tenant returns a tenant by name, or nil.
func (h *Host) Tenant(name string) *Tenant {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.tenants[name]
}

// Tenants returns every tenant, by name.
func (h *Host) Tenants() []*Tenant {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.SortedFunc(maps.Values(h.tenants), func(a, b *Tenant) int { return strings.Compare(a.Name, b.Name) })
}

// Metrics gathers the host's Prometheus metrics.
func (h *Host) Metrics() prometheus.Gatherer { return h.metrics.registry }

// Ready says why the host takes no new work, if it does not.
func (h *Host) Ready() error {
	if h.accepting.Err() != nil {
		return failure(ErrUnavailable, "the daemon is shutting down")
	}
	if err := h.Store.Ready(); err != nil {
		return failure(ErrUnavailable, "%v", err)
	}
	return nil
}

// Webhooks serves every account's webhook at /hooks/{id}.
func (h *Host) Webhooks() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/hooks/{id}", func(w http.ResponseWriter, r *http.Request) {
		h.mu.RLock()
		a := h.webhooks[r.PathValue("id")]
		h.mu.RUnlock()
		if a == nil {
			http.NotFound(w, r)
			return
		}
		if err := a.withLink(func(l *link) { l.channel.ServeHTTP(w, r) }); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	return mux
}

// Shutdown stops taking new work, lets running turns finish until ctx ends, and stores the rest
// for the next start.
func (h *Host) Shutdown(ctx context.Context) {
	h.reconfiguring.Lock()
	defer h.reconfiguring.Unlock()
	h.mu.Lock()
	h.stopAccepting() // under the lock, so that no driver starts after the wait below has begun
	h.mu.Unlock()

	cancelDeadline := context.AfterFunc(ctx, func() {
		h.stopRunning()
		time.AfterFunc(callGrace, h.stopCalling)
	})
	h.drivers.Wait()
	cancelDeadline()

	var closing sync.WaitGroup
	for _, t := range h.Tenants() {
		closing.Go(t.close)
	}
	closing.Wait()
	h.stopCalling()
}

// startDriver runs a conversation's driver, unless the host is shutting down.
func (h *Host) startDriver(drive func()) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if h.accepting.Err() == nil {
		h.drivers.Go(drive)
	}
}

// derive returns 32 bytes that only this store's daemons can work out from a key.
func (h *Host) derive(key store.Key) []byte {
	mac := hmac.New(sha256.New, h.secret)
	mac.Write([]byte(key.String()))
	return mac.Sum(nil)
}

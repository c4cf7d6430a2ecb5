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

	"github.com/openclawd/openclawd/host/cluster"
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
	// Cluster, if set, decides which accounts run here.
	Cluster *cluster.Node
	// Wrap, if set, wraps the transport of every plugin's HTTP calls.
	Wrap func(http.RoundTripper) http.RoundTripper
}

// Host is a running set of tenants. It has none until [Host.Apply].
type Host struct {
	Options
	secret  []byte
	metrics *metrics
	// connecting has a place for each named tenant's account that is.
	connecting chan struct{}

	phases

	reconfiguring sync.Mutex
	takeAt        time.Time // when Take has accounts to open; guarded by reconfiguring
	mu            sync.RWMutex
	tenants       map[string]*Tenant
	webhooks      map[string]*account
}

// phases are how a host or an account stops: no new work, then no more waiting for turns, then no calls.
type phases struct {
	accepting, running, calling             context.Context
	stopAccepting, stopRunning, stopCalling context.CancelFunc
	drivers                                 sync.WaitGroup
}

// begin starts phases that each end with the outer one at the latest.
func (p *phases) begin(outer *phases) {
	p.accepting, p.stopAccepting = context.WithCancel(outer.accepting)
	p.running, p.stopRunning = context.WithCancel(outer.running)
	p.calling, p.stopCalling = context.WithCancel(outer.calling)
}

func (p *phases) end() {
	p.stopAccepting()
	p.stopRunning()
	p.stopCalling()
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
	err := h.Store.Ready()
	if err == nil && h.Cluster != nil {
		err = h.Cluster.Ready()
	}
	if err != nil {
		return failure(ErrUnavailable, "%v", err)
	}
	return nil
}

// Webhooks serves every account's webhook at /hooks/{id}.
func (h *Host) Webhooks() http.Handler {
	mux := http.NewServeMux()
	unknown := http.NotFound
	if h.Cluster != nil { // its account may be on its way here
		unknown = func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "no account answers at this address just now", http.StatusServiceUnavailable)
		}
	}
	local := func(w http.ResponseWriter, r *http.Request) {
		h.mu.RLock()
		a := h.webhooks[r.PathValue("id")]
		h.mu.RUnlock()
		if a == nil {
			unknown(w, r)
			return
		}
		if err := a.withLink(func(l *link) { l.channel.ServeHTTP(w, r) }); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
	mux.HandleFunc("/hooks/{id}", func(w http.ResponseWriter, r *http.Request) {
		if h.Cluster == nil {
			local(w, r)
			return
		}
		h.Cluster.Route(r.PathValue("id"), w, r, local, unknown)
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

// startDriver runs a conversation's driver, unless the account is stopping.
func (a *account) startDriver(drive func()) {
	h := a.tenant.host
	h.mu.RLock()
	defer h.mu.RUnlock()
	if h.accepting.Err() == nil && a.accepting.Err() == nil {
		a.drivers.Add(1)
		h.drivers.Go(func() {
			defer a.drivers.Done()
			drive()
		})
	}
}

// stopDrivers has the account take no new work. No driver starts once it has returned.
func (a *account) stopDrivers() {
	a.tenant.host.mu.Lock()
	defer a.tenant.host.mu.Unlock()
	a.stopAccepting()
}

// derive returns 32 bytes that only this store's daemons can work out from a key.
func (h *Host) derive(key store.Key) []byte {
	mac := hmac.New(sha256.New, h.secret)
	mac.Write([]byte(key.String()))
	return mac.Sum(nil)
}

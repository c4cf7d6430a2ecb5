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
		return Errorf(ErrUnavailable, "the daemon is shutting down")
	}
	err := h.Store.Ready()
	if err == nil && h.Cluster != nil {
		err = h.Cluster.Ready()
	}
	if err != nil {
		return Errorf(ErrUnavailable, "%v", err)
	}
	return nil
}

// derive returns 32 bytes that only this store's daemons can work out from a key.
func (h *Host) derive(key store.Key) []byte {
	mac := hmac.New(sha256.New, h.secret)
	mac.Write([]byte(key.String()))
	return mac.Sum(nil)
}

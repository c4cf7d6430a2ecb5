// Package hosting keeps the tenants that are made at run time, and every tenant's scoped tokens.
//
// Each tenant is one record in the store. A change is only written there (change.go, token.go).
// Every daemon on the store, the writer included, learns of it by watching, and then makes its own
// host match (follow.go).
package hosting

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/store"
)

// Terms are what tenants run under.
type Terms struct {
	Config *config.Config
	// Plugin returns a plugin with its WASM code, or nil if it may not run.
	Plugin func(name string) *plugin.Package
}

func (t *Terms) inFile(name string) bool {
	return slices.ContainsFunc(t.Config.Tenants, func(tenant *config.Tenant) bool { return tenant.Name == name })
}

// Registry is one daemon's view of the records. It is safe for concurrent use.
type Registry struct {
	host    *host.Host
	bucket  *store.Bucket
	log     *slog.Logger
	terms   atomic.Pointer[Terms]
	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup

	mu      sync.RWMutex
	entries map[string]*entry
	grants  map[Digest]Grant
}

// entry is a tenant as this daemon knows it. Registry.mu guards it.
type entry struct {
	name     string
	record   record
	revision uint64

	settling bool   // a goroutine is making the host match
	stale    bool   // and must look again
	settled  uint64 // the revision that the host matches
	problem  error  // why the tenant does not run as its record says
	changed  chan struct{}
	toErase  bool // an erasure has been seen and not carried out, whatever the record says by now
}

// Open starts the stored tenants, and follows their changes until Close. One that cannot start is
// logged, and keeps no other from it.
func Open(ctx context.Context, h *host.Host, terms Terms) (*Registry, error) {
	r := &Registry{host: h, bucket: h.Store.State, log: h.Log, entries: map[string]*entry{}, grants: map[Digest]Grant{}}
	r.terms.Store(&terms)
	r.ctx, r.cancel = context.WithCancel(ctx)
	loaded := make(chan error, 1)
	r.working.Go(func() { r.follow(loaded) })
	if err := <-loaded; err != nil {
		r.Close()
		return nil, fmt.Errorf("reading the tenants: %w", err)
	}
	return r, nil
}

// Close stops following. The tenants run on until their host shuts down.
func (r *Registry) Close() {
	r.mu.Lock()
	r.cancel() // under the lock, so that nothing starts after the wait below has begun
	r.mu.Unlock()
	r.working.Wait()
}

// Reload puts the tenants under new terms, in the background.
func (r *Registry) Reload(terms Terms) {
	r.terms.Store(&terms)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.entries {
		r.settleSoon(e)
	}
}

func noTenant(name string) error { return host.Errorf(host.ErrNotFound, "there is no tenant %q", name) }

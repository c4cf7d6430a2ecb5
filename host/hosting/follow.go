package hosting

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/store"
)

// retryEvery is the pause after the store or the host has failed.
const retryEvery = 10 * time.Second

// follow watches the records, and reports on loaded when those that were there have been started.
func (r *Registry) follow(loaded chan<- error) {
	for r.ctx.Err() == nil {
		err := r.bucket.Follow(r.ctx, records, func(change *store.Change) {
			if change != nil {
				r.learn(change)
			} else if loaded != nil {
				r.awaitStarted()
				loaded <- nil
				loaded = nil
			}
		})
		if loaded != nil {
			loaded <- err
			return
		}
		select {
		case <-r.ctx.Done():
		case <-time.After(time.Second):
			r.log.Warn("watching the tenants again", "error", err)
		}
	}
}

func (r *Registry) awaitStarted() {
	r.mu.RLock()
	entries := slices.Collect(maps.Values(r.entries))
	r.mu.RUnlock()
	for _, e := range entries {
		_ = r.await(r.ctx, e, func() bool { return e.settled > 0 || e.toErase }) // it fails only at shutdown
	}
}

// await returns once a condition on an entry holds.
func (r *Registry) await(ctx context.Context, e *entry, holds func() bool) error {
	for {
		r.mu.RLock()
		done, changed := holds(), e.changed
		r.mu.RUnlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-r.ctx.Done():
			return host.Errorf(host.ErrUnavailable, "the daemon is shutting down")
		}
	}
}

// entry returns a tenant's, which it makes if need be. The caller holds r.mu.
func (r *Registry) entry(name string) *entry {
	if r.entries[name] == nil {
		r.entries[name] = &entry{name: name, changed: make(chan struct{})}
	}
	return r.entries[name]
}

// learn takes in a record. Its tokens count at once, and the rest follows.
func (r *Registry) learn(change *store.Change) {
	var next record
	if len(change.Value) > 0 {
		if err := json.Unmarshal(change.Value, &next); err != nil {
			r.log.Error("a tenant's record cannot be read", "tenant", change.Name, "error", err)
			return
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entry(change.Name)
	if change.Revision <= e.revision {
		return
	}
	for _, token := range e.record.Tokens {
		delete(r.grants, token.digest())
	}
	for _, token := range next.Tokens {
		r.grants[token.digest()] = Grant{Tenant: e.name, Scopes: token.Scopes, hosted: next.hosted()}
	}
	// A daemon that was cut off may have missed the record that said so.
	e.toErase = e.toErase || next.Erasing || e.record.hosted() && next.Born != e.record.Born
	e.record, e.revision = next, change.Revision
	r.settleSoon(e)
}

// settleSoon has the host brought in line with an entry, on a goroutine of the tenant's own so that
// a slow one holds up no other. The caller holds r.mu.
func (r *Registry) settleSoon(e *entry) {
	if e.stale = true; !e.settling && r.ctx.Err() == nil {
		e.settling = true
		r.working.Go(func() { r.settle(e) })
	}
}

func (r *Registry) settle(e *entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for e.stale && r.ctx.Err() == nil {
		seen := *e
		e.stale, e.toErase = false, false
		r.mu.Unlock()
		erased, problem := r.match(seen)
		r.mu.Lock()

		if problem != nil && r.ctx.Err() == nil && (e.problem == nil || e.problem.Error() != problem.Error()) {
			r.log.Error("a tenant does not run as it should", "tenant", e.name, "error", problem)
		}
		if problem != nil && !errors.Is(problem, host.ErrInvalid) {
			time.AfterFunc(retryEvery, func() { r.retry(e) })
		}
		e.settled, e.problem, e.toErase = seen.revision, problem, e.toErase || !erased
		close(e.changed)
		e.changed = make(chan struct{})
	}
	e.settling = false
}

func (r *Registry) retry(e *entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.problem != nil {
		r.settleSoon(e)
	}
}

// match makes the host match an entry, and reports whether nothing is left to erase.
func (r *Registry) match(e entry) (erased bool, err error) {
	terms := r.terms.Load()
	if e.toErase && !terms.inFile(e.name) {
		if err := r.erase(e.name); err != nil {
			return false, err
		}
	}
	switch {
	case e.record.Erasing:
		return true, r.bucket.DeleteAt(r.ctx, keyOf(e.name), e.revision)
	case !e.record.hosted():
		return true, nil
	case terms.inFile(e.name):
		return true, host.Errorf(host.ErrInvalid, "the config file has a tenant of the same name")
	}
	tenant, plugins, problem := terms.read(e.name, e.record)
	if problem != nil {
		// What the terms no longer allow must stop. Its tokens and its data stay.
		tenant = &config.Tenant{Name: e.name, Quotas: new(over(e.record.Quotas, defaultQuotas))}
		problem = host.Errorf(host.ErrInvalid, "%v", problem)
	}
	return true, errors.Join(problem, r.host.ApplyHosted(r.ctx, terms.Config, tenant, plugins))
}

// erase stops a tenant here, and removes its data unless the name is a new tenant's by now, as it
// can be for a daemon that was cut off.
func (r *Registry) erase(name string) error {
	if err := r.host.Evict(r.ctx, name); err != nil {
		return err
	}
	var current record
	if _, err := r.bucket.GetJSON(r.ctx, keyOf(name), &current); err != nil || current.hosted() {
		return err
	}
	return r.host.Store.Erase(r.ctx, name)
}

// read checks a record against the terms, and returns what the host needs to run it.
func (t *Terms) read(name string, rec record) (*config.Tenant, map[string]*plugin.Package, error) {
	source, err := unseal(t.Config.Hosting.Keys, name, rec.Config)
	if err != nil {
		return nil, nil, host.Errorf(host.ErrConflict, "%v", err)
	}
	quotas := over(rec.Quotas, defaultQuotas)
	tenant, err := t.Config.Hosted(name, source, quotas)
	if err != nil {
		return nil, nil, host.Errorf(host.ErrInvalid, "%v", err)
	}
	if len(tenant.Accounts) > quotas.Accounts {
		return nil, nil, host.Errorf(host.ErrQuota, "the config has %d accounts, and the tenant's quota is %d",
			len(tenant.Accounts), quotas.Accounts)
	}
	plugins := map[string]*plugin.Package{}
	for _, account := range tenant.Accounts {
		code := t.Plugin(account.Plugin)
		if code == nil || len(code.Wasm) == 0 {
			return nil, nil, host.Errorf(host.ErrInvalid, "the plugin %s is not approved, or has no WASM build", account.Plugin)
		}
		plugins[account.Plugin] = code
	}
	return tenant, plugins, nil
}

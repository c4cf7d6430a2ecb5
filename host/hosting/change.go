package hosting

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/store"
)

// Tenant describes a hosted tenant. Its config holds secrets, and is never given back.
type Tenant struct {
	Name     string        `json:"name"`
	Accounts []string      `json:"accounts" nullable:"false"`
	Quotas   config.Quotas `json:"quotas"`
	Problem  string        `json:"problem,omitempty" doc:"Why it does not run as its config says."`
}

// Change is what to set of a tenant. What it leaves out stays.
type Change struct {
	Config *string       `json:"config,omitempty" doc:"TOML: what a [tenants.<name>] table holds, taken literally."`
	Quotas config.Quotas `json:"quotas,omitzero" required:"false"`
}

// Tenant describes a hosted tenant.
func (r *Registry) Tenant(name string) (Tenant, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	e := r.entries[name]
	if e == nil || !e.record.hosted() {
		return Tenant{}, noTenant(name)
	}
	described := Tenant{Name: name, Accounts: []string{}, Quotas: over(e.record.Quotas, defaultQuotas)}
	if e.problem != nil {
		described.Problem = e.problem.Error()
	}
	if running := r.host.Tenant(name); running != nil && running.Hosted() {
		for _, account := range running.Config().Accounts {
			described.Accounts = append(described.Accounts, account.ID())
		}
	}
	return described, nil
}

// Tenants describes every hosted tenant, by name.
func (r *Registry) Tenants() []Tenant {
	r.mu.RLock()
	names := slices.Sorted(maps.Keys(r.entries))
	r.mu.RUnlock()
	tenants := []Tenant{}
	for _, name := range names {
		if tenant, err := r.Tenant(name); err == nil {
			tenants = append(tenants, tenant)
		}
	}
	return tenants
}

// Put makes or changes a tenant, and returns once this daemon runs it.
func (r *Registry) Put(ctx context.Context, name string, change Change) (Tenant, error) {
	terms := r.terms.Load()
	keys := terms.Config.Hosting.Keys
	switch {
	case len(keys) == 0:
		return Tenant{}, host.Errorf(host.ErrConflict, "set hosting.keys in the daemon's config, to encrypt tenants' secrets with")
	case terms.inFile(name):
		return Tenant{}, host.Errorf(host.ErrConflict, "the tenant %s is in the config file; change it there", name)
	}
	_, err := r.write(ctx, name, func(rec *record) error {
		if !rec.hosted() { // any tokens are those of a tenant that the file once had
			if err := r.checkUnused(ctx, name); err != nil {
				return err
			}
			*rec = record{Born: rand.Text(), Config: seal(keys[0], name, nil)}
		}
		if change.Config != nil {
			rec.Config = seal(keys[0], name, []byte(*change.Config))
		}
		rec.Quotas = over(change.Quotas, rec.Quotas)
		tenant, _, err := terms.read(name, *rec)
		for i := 0; err == nil && i < len(tenant.Accounts); i++ {
			err = host.CheckAccount(tenant.Accounts[i])
		}
		return err
	})
	if err != nil {
		return Tenant{}, err
	}
	return r.Tenant(name)
}

// checkUnused keeps a new tenant from reading the history of one that the config file once had.
func (r *Registry) checkUnused(ctx context.Context, name string) error {
	holds, err := r.host.Store.Holds(ctx, name)
	if holds {
		return host.Errorf(host.ErrConflict, "the store has data of an earlier tenant named %s; erase that first, or choose another name", name)
	}
	return err
}

// Erase stops a tenant and removes all that is stored of it. It also serves for what is left of
// one that the config file no longer has. Once it has begun, it is finished even after a crash.
func (r *Registry) Erase(ctx context.Context, name string) error {
	inFile := r.terms.Load().inFile(name)
	e, err := r.write(ctx, name, func(rec *record) error {
		if inFile && !rec.hosted() {
			return host.Errorf(host.ErrConflict, "the tenant %s is in the config file; remove it there first", name)
		}
		*rec = record{Erasing: true}
		return nil
	})
	if err != nil {
		return err
	}
	var problem error
	if err := r.await(ctx, e, func() bool {
		problem = e.problem
		return problem != nil || !e.record.Erasing
	}); err != nil {
		return err
	}
	return problem
}

// Reseal encrypts every tenant's config with the first key, and counts them. After it has
// succeeded, the other keys are not needed.
func (r *Registry) Reseal(ctx context.Context) (resealed int, err error) {
	keys := r.terms.Load().Config.Hosting.Keys
	for _, tenant := range r.Tenants() {
		_, failure := r.write(ctx, tenant.Name, func(rec *record) error {
			source, err := unseal(keys, tenant.Name, rec.Config)
			if err != nil {
				return host.Errorf(host.ErrConflict, "%v", err)
			}
			rec.Config = seal(keys[0], tenant.Name, source)
			return nil
		})
		if failure == nil {
			resealed++
		} else if err == nil {
			err = fmt.Errorf("the tenant %s: %w", tenant.Name, failure)
		}
	}
	return resealed, err
}

// write edits a record, and returns once this daemon has acted on it.
func (r *Registry) write(ctx context.Context, name string, edit func(*record) error) (*entry, error) {
	if name == "" || len(name) > store.MaxNameBytes {
		return nil, host.Errorf(host.ErrInvalid, "a tenant's name has 1 to %d bytes", store.MaxNameBytes)
	}
	revision, err := r.bucket.Modify(ctx, keyOf(name), func(stored []byte) ([]byte, error) {
		var rec record
		if stored != nil {
			if err := json.Unmarshal(stored, &rec); err != nil {
				return nil, err
			}
		}
		wasErasing := rec.Erasing
		if err := edit(&rec); err != nil {
			return nil, err
		}
		if wasErasing && !rec.Erasing {
			return nil, host.Errorf(host.ErrConflict, "the tenant %s is being erased", name)
		}
		return json.Marshal(rec)
	})
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	e := r.entry(name)
	r.mu.Unlock()
	return e, r.await(ctx, e, func() bool { return e.settled >= revision })
}

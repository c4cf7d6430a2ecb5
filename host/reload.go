package host

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/store"
)

// Apply makes the host run a config, with the plugins by name. It starts all that is new before it
// changes anything, so after an error the previous config keeps serving. An account whose
// connection is unchanged keeps it, and open turns always finish.
func (h *Host) Apply(ctx context.Context, cfg *config.Config, plugins map[string]*plugin.Package) error {
	return h.apply(ctx, &reload{host: h, config: cfg, plugins: plugins}, cfg.Tenants...)
}

func (h *Host) apply(ctx context.Context, r *reload, tenants ...*config.Tenant) error {
	h.reconfiguring.Lock()
	defer h.reconfiguring.Unlock()
	if h.accepting.Err() != nil {
		return h.Ready()
	}
	for _, tenant := range tenants {
		if err := r.prepareTenant(ctx, tenant); err != nil {
			for _, undo := range r.undo {
				undo()
			}
			return err
		}
	}
	r.swap()
	h.takeAt = time.Now()
	return nil
}

// reload is a config that has been started and is not serving yet.
type reload struct {
	host    *Host
	config  *config.Config
	plugins map[string]*plugin.Package
	only    string // the one hosted tenant that it is about; empty for those of the file
	tenants []*tenantChange
	undo    []func()
	digests map[*plugin.Package]string
}

type tenantChange struct {
	tenant   *Tenant
	config   *config.Tenant
	secrets  *redact.Set
	agents   map[string]*sharedAgent
	accounts map[string]*accountChange
	placed   []placed
	removed  bool
}

type accountChange struct {
	account    *account
	setup      *setup
	unfinished []*store.OpenTurn
}

func (r *reload) prepareTenant(ctx context.Context, cfg *config.Tenant) error {
	t := r.host.Tenant(cfg.Name)
	if t == nil {
		t = r.host.newTenant(cfg.Name)
	} else if t.Hosted() != (cfg.Quotas != nil) {
		return Errorf(ErrConflict, "the tenant %s cannot be both in the config file and made at run time", t.Name)
	}
	change := &tenantChange{tenant: t, config: cfg, agents: map[string]*sharedAgent{}, accounts: map[string]*accountChange{}}
	r.tenants = append(r.tenants, change)

	for name, entry := range cfg.Agents {
		if running := t.agents[name]; running != nil && reflect.DeepEqual(running.config, entry) {
			change.agents[name] = running
			continue
		}
		fresh, err := agent.New(entry, t.agentOptions(entry))
		if err != nil {
			return fmt.Errorf("agent %s: %w", name, err)
		}
		change.agents[name] = &sharedAgent{Agent: fresh, config: entry}
		r.undo = append(r.undo, change.agents[name].close)
	}

	change.secrets = redact.New(cfg.Secrets...)
	for _, acct := range cfg.Accounts {
		s := &setup{Account: acct, secrets: change.secrets, mediaDirs: cfg.MediaDirs, logText: r.config.Log.Text}
		if change.place(r, s) {
			if err := CheckAccount(acct); err != nil {
				return err
			}
			continue
		}
		prepared, err := r.prepareAccount(ctx, t, s)
		if err != nil {
			return fmt.Errorf("channel %s: %w", acct.ID(), err)
		}
		change.accounts[acct.ID()] = prepared
	}
	return nil
}

func (r *reload) prepareAccount(ctx context.Context, t *Tenant, s *setup) (_ *accountChange, err error) {
	change := &accountChange{account: t.accounts[s.ID()], setup: s}
	if change.account == nil {
		if change.account, change.unfinished, err = t.openAccount(ctx, s.ID()); err != nil {
			return nil, err
		}
	}
	a, code := change.account, r.plugins[s.Plugin]
	if code == nil {
		return nil, fmt.Errorf("the plugin %q is not installed", s.Plugin)
	}
	old := a.setup.Load()
	if old == nil || old.removed || !old.SameConnection(s.Account) || !old.link.suits(a, r.config, code) {
		if s.link, err = a.openLink(ctx, r.config, s.Account, code); err != nil {
			return nil, err
		}
		r.undo = append(r.undo, s.link.close)
		if old != nil && !r.sameCode(old.link.code, code) {
			err = s.link.supervisor.Swap(ctx, code) // starts an instance, so that one which cannot displaces nothing
		}
		return change, err
	}
	s.link = old.link
	return change, r.swapCode(ctx, s.link, code)
}

// sameCode hashes each package at most once, since thousands of accounts may share it.
func (r *reload) sameCode(a, b *plugin.Package) bool {
	if r.digests == nil {
		r.digests = map[*plugin.Package]string{}
	}
	digest := func(p *plugin.Package) string {
		if r.digests[p] == "" {
			r.digests[p] = p.Digest()
		}
		return r.digests[p]
	}
	return a == b || digest(a) == digest(b)
}

// swapCode gives a link new code for the same manifest, without touching its connection.
func (r *reload) swapCode(ctx context.Context, l *link, code *plugin.Package) error {
	previous := l.code
	if r.sameCode(previous, code) {
		return nil
	}
	if err := l.supervisor.Swap(ctx, code); err != nil {
		return err
	}
	l.code = code
	r.undo = append(r.undo, func() {
		if l.supervisor.Swap(context.WithoutCancel(ctx), previous) == nil {
			l.code = previous
		}
	})
	return nil
}

// swap puts the prepared config in service, and stops what it replaces.
func (r *reload) swap() {
	h := r.host
	changes := map[string]*tenantChange{}
	var oldHooks []string
	for _, t := range r.scope() {
		changes[t.Name] = &tenantChange{tenant: t, config: &config.Tenant{Name: t.Name}, secrets: t.secrets.Load(), removed: true}
		for _, a := range t.allAccounts() {
			oldHooks = append(oldHooks, a.placement)
		}
	}
	webhooks := map[string]*account{}
	for _, change := range r.tenants {
		changes[change.tenant.Name] = change
		for _, c := range change.accounts {
			webhooks[c.account.placement] = c.account
		}
	}
	// Every old listener stops before any new one starts, since a token may have changed accounts.
	for _, change := range changes {
		change.stopOld()
	}
	for _, change := range changes {
		change.startNew()
	}

	h.mu.Lock()
	for _, id := range oldHooks {
		delete(h.webhooks, id)
	}
	maps.Copy(h.webhooks, webhooks)
	for _, change := range r.tenants {
		h.tenants[change.tenant.Name] = change.tenant
	}
	h.mu.Unlock()
	for _, change := range changes {
		change.tenant.closeRemoved()
	}
}

func (c *tenantChange) stopOld() {
	for _, a := range c.tenant.allAccounts() {
		old := a.setup.Load()
		next := c.accounts[a.id]
		if next == nil {
			removed := *old
			removed.removed = true
			a.setup.Store(&removed)
		}
		if next == nil || next.setup.link != old.link {
			old.link.stopListening()
		}
	}
}

func (c *tenantChange) startNew() {
	t := c.tenant
	t.secrets.Store(c.secrets)
	if !c.removed {
		t.setQuotas(c.config.Quotas)
	}
	replaced := map[*account]*setup{}
	t.mu.Lock()
	for name, old := range t.agents {
		if c.agents[name] != old {
			go old.close()
		}
	}
	t.config, t.agents, t.removed = c.config, c.agents, c.removed
	t.placed = c.placed
	for id, change := range c.accounts {
		a, s := change.account, change.setup
		a.budgets.Configure(s.Manifest.Budgets, s.RateLimit)
		replaced[a], t.accounts[id] = a.setup.Swap(s), a
	}
	t.mu.Unlock()

	for _, change := range c.accounts {
		a, old := change.account, replaced[change.account]
		a.recover(change.unfinished)
		if old != nil && old.link == change.setup.link {
			continue
		}
		change.setup.link.listen(a)
		if old != nil {
			go old.link.close()
		}
	}
}

// closeRemoved closes the accounts that have left the config and have no open turn, and forgets a
// tenant of which nothing is left. The caller holds Host.reconfiguring.
func (t *Tenant) closeRemoved() {
	for _, a := range t.allAccounts() {
		if a.setup.Load().removed && a.open.Load() == 0 {
			t.mu.Lock()
			delete(t.accounts, a.id)
			t.mu.Unlock()
			a.close()
		}
	}
	if t.removed && len(t.allAccounts()) == 0 {
		t.host.mu.Lock()
		if t.host.tenants[t.Name] == t {
			delete(t.host.tenants, t.Name)
		}
		t.host.mu.Unlock()
	}
}

package host

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"time"

	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/egress"
	"github.com/openclawd/openclawd/host/plugin"
)

// ApplyHosted is [Host.Apply] for one hosted tenant, under the daemon's config. It touches no other.
func (h *Host) ApplyHosted(ctx context.Context, cfg *config.Config, tenant *config.Tenant, plugins map[string]*plugin.Package) error {
	return h.apply(ctx, &reload{host: h, config: cfg, plugins: plugins, only: tenant.Name}, tenant)
}

// Hosted reports whether the tenant was made at run time, and so has quotas.
func (t *Tenant) Hosted() bool { return t.quotas.Load() != nil }

// scope returns the running tenants that a reload decides on.
func (r *reload) scope() (tenants []*Tenant) {
	if r.only != "" {
		if t := r.host.Tenant(r.only); t != nil {
			return []*Tenant{t}
		}
		return nil
	}
	for _, t := range r.host.Tenants() {
		if !t.Hosted() {
			tenants = append(tenants, t)
		}
	}
	return tenants
}

// Evict cuts a tenant's turns off and stops its accounts, so that what is stored of it can be erased.
func (h *Host) Evict(ctx context.Context, name string) error {
	if t := h.Tenant(name); t != nil {
		t.erase()
		if err := h.apply(ctx, &reload{host: h, only: name}); err != nil {
			return err
		}
		for h.Tenant(name) == t { // until the calls in flight have returned
			t.stopAll(ctx)
			select {
			case <-time.After(20 * time.Millisecond):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		t.meter.close()
	}
	h.metrics.forget(name)
	return nil
}

// CheckAccount finds what would keep an account from opening, without opening it.
func CheckAccount(account *config.Account) error {
	_, err := egress.New(egress.Config{
		Manifest: account.Manifest, Values: account.Values, Key: make([]byte, sha256.Size), Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return Errorf(ErrInvalid, "channel %s: %v", account.ID(), err)
	}
	return nil
}

// Life ends when the tenant is erased.
func (t *Tenant) Life() context.Context { return t.life }

func (t *Tenant) stopAll(ctx context.Context) {
	for _, r := range t.allRuns() {
		_ = r.stop(ctx, "") // whether that is stored no longer matters
		r.wakeDriver()
	}
}

func (t *Tenant) agentOptions(entry *config.Agent) agent.Options {
	opts := agent.Options{Logger: t.log}
	if entry.Fence != nil {
		opts.Guard = egress.Guard(entry.Fence.Allow)
	}
	return opts
}

// tenantLog masks a tenant's secrets in its own lines. The daemon's log knows only those of the
// file: with thousands more, every line would be slow, and one tenant could blank out another's.
type tenantLog struct {
	slog.Handler
	tenant *Tenant
}

func (l tenantLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return tenantLog{l.Handler.WithAttrs(attrs), l.tenant}
}

func (l tenantLog) WithGroup(name string) slog.Handler {
	return tenantLog{l.Handler.WithGroup(name), l.tenant}
}

func (l tenantLog) Handle(ctx context.Context, record slog.Record) error {
	secrets := l.tenant.secrets.Load()
	masked := slog.NewRecord(record.Time, record.Level, secrets.String(record.Message), record.PC)
	for attr := range record.Attrs {
		if text := attr.Value.String(); secrets.String(text) != text {
			attr.Value = slog.StringValue(secrets.String(text))
		}
		masked.AddAttrs(attr)
	}
	return l.Handler.Handle(ctx, masked)
}

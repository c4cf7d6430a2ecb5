package host

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/store"
)

// link is an account's plugin and its connection to the platform. It lasts as long as the
// account's credentials and its plugin's manifest stay the same.
type link struct {
	inUse
	channel    *channel.Channel
	supervisor *plugin.Supervisor
	code       *plugin.Package // changes only under Host.reconfiguring
	webhookURL string
	trace      bool

	stopListening func() // returns once it has
}

func (a *account) openLink(ctx context.Context, cfg *config.Config, acct *config.Account, code *plugin.Package) (*link, error) {
	h := a.tenant.host
	l := &link{code: code, webhookURL: a.webhookURL(cfg), trace: cfg.Log.Wire, stopListening: func() {}}
	settings := channel.Config{
		Manifest:   acct.Manifest,
		Values:     acct.Values,
		Key:        h.derive(a.key("handles")),
		WebhookURL: l.webhookURL,
		State:      channelState{a},
		Log:        a.log,
		Trace:      l.trace,
		Wrap:       a.guard(h.Wrap),
	}
	var err error
	if l.supervisor, err = h.Loader.Open(ctx, code, acct.Runtime, channel.Account(settings), a.log); err != nil {
		return nil, err
	}
	var runner channel.Runner = l.supervisor
	if acct.Fence != nil {
		settings.PublicOnly, settings.Allow = true, acct.Fence.Allow
	}
	if a.tenant.Name != config.DefaultName { // there can be thousands
		runner = &rationed{tenant: a.tenant, supervisor: l.supervisor}
	}
	if l.channel, err = channel.New(settings, runner); err != nil {
		l.supervisor.Close()
		return nil, err
	}
	return l, nil
}

// suits reports whether a link can stay through a reload, with at most its code swapped.
func (l *link) suits(a *account, cfg *config.Config, code *plugin.Package) bool {
	return l.webhookURL == a.webhookURL(cfg) && l.trace == cfg.Log.Wire && bytes.Equal(l.code.Source, code.Source)
}

func (l *link) listen(a *account) {
	if l.webhookURL != "" && l.code.Manifest.Webhook != nil {
		a.log.Info("the platform can call this webhook", "url", l.webhookURL)
	}
	ctx, cancel := context.WithCancel(a.accepting)
	done := make(chan struct{})
	go func() {
		defer close(done)
		l.channel.Listen(ctx, a.receive)
	}()
	l.stopListening = func() {
		cancel()
		<-done
	}
}

func (l *link) close() {
	l.retire(func() { l.supervisor.Close() })
}

func (a *account) webhookURL(cfg *config.Config) string {
	if cfg.Webhooks.PublicURL == "" {
		return ""
	}
	return strings.TrimSuffix(cfg.Webhooks.PublicURL, "/") + "/hooks/" + a.placement
}

// key names something of the account's in the store.
func (a *account) key(parts ...string) store.Key {
	return slices.Concat([]string{a.tenant.Name, a.id}, parts)
}

// channelState is where a channel keeps its checkpoint and its counts.
type channelState struct{ account *account }

func (s channelState) Load(ctx context.Context, name string) ([]byte, error) {
	return s.account.store().State.Get(ctx, s.account.key("channel", name))
}

func (s channelState) Save(ctx context.Context, name string, value []byte) error {
	if err := s.account.hold(ctx); err != nil {
		return err
	}
	return s.account.store().State.Put(ctx, s.account.key("channel", name), value)
}

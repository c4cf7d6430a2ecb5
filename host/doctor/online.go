package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/redact"
)

const (
	// maxTrials is how many accounts and agents are tried at once.
	maxTrials = 32
	// patience is how long each has to answer.
	patience = 30 * time.Second
)

// trial is one account or agent to try. What it logs as a warning becomes a finding too.
type trial struct {
	kind    config.Kind
	key     toml.Key
	secrets *redact.Set
	run     func(context.Context, *slog.Logger) (string, error)
}

func tryAll(ctx context.Context, loaded *catalog.Loaded) ([]Finding, error) {
	// The daemon's cache is not shared, since the doctor may be run as another user.
	cache, err := os.MkdirTemp("", "openclawd-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(cache)
	loader, err := plugin.NewLoader(plugin.Options{CacheDir: cache, AllowUnconfined: loaded.Config.Plugins.AllowUnconfined})
	if err != nil {
		return nil, err
	}
	defer loader.Close()

	trials := listTrials(loaded, loader)
	findings := make([][]Finding, len(trials))
	slots := make(chan struct{}, maxTrials)
	var running sync.WaitGroup
	for i, t := range trials {
		slots <- struct{}{}
		running.Go(func() {
			findings[i] = t.try(ctx)
			<-slots
		})
	}
	running.Wait()
	return slices.Concat(findings...), ctx.Err()
}

func listTrials(loaded *catalog.Loaded, loader *plugin.Loader) (trials []trial) {
	for _, tenant := range loaded.Config.Tenants {
		add := func(kind config.Kind, key toml.Key, run func(context.Context, *slog.Logger) (string, error)) {
			if tenant.Name != config.DefaultName {
				key = append(toml.Key{"tenants", tenant.Name}, key...)
			}
			trials = append(trials, trial{kind, key, redact.New(tenant.Secrets...), run})
		}
		for _, account := range tenant.Accounts {
			key := toml.Key{"channels", account.Channel}
			if account.Name != config.DefaultName {
				key = append(key, "accounts", account.Name)
			}
			add(KindAccount, key, func(ctx context.Context, log *slog.Logger) (string, error) {
				return tryAccount(ctx, loader, loaded, account, log)
			})
		}
		for _, name := range slices.Sorted(maps.Keys(tenant.Agents)) {
			add(KindAgent, toml.Key{"agents", "entries", name}, func(ctx context.Context, log *slog.Logger) (string, error) {
				return tryAgent(ctx, tenant.Agents[name], log)
			})
		}
	}
	return trials
}

func (t trial) try(ctx context.Context) []Finding {
	finding := func(severity Severity, message string) Finding {
		return Finding{severity, config.Problem{Kind: t.kind, Place: config.Place{Key: t.key.String()}, Message: t.secrets.String(message)}}
	}
	var logged warnings
	said, err := t.run(ctx, slog.New(&logged))
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer came within %v", patience)
	}
	findings := []Finding{finding(OK, said)}
	if err != nil {
		findings[0] = finding(Error, err.Error())
	}
	for _, line := range logged.all() {
		findings = append(findings, finding(Warning, line))
	}
	return findings
}

// tryAccount has the real plugin check the credentials. It does not listen, so it takes no message
// and no connection away from a daemon.
func tryAccount(ctx context.Context, loader *plugin.Loader, loaded *catalog.Loaded, a *config.Account, log *slog.Logger) (string, error) {
	settings := channel.Config{
		Manifest: a.Manifest, Values: a.Values, Key: make([]byte, 32), State: noState{}, Log: log,
		WebhookURL: loaded.Config.Webhooks.PublicURL, // a plugin learns only whether there is one
	}
	rand.Read(settings.Key)
	supervisor, err := loader.Open(ctx, loaded.Packages[a.Plugin], a.Runtime, channel.Account(settings), log)
	if err != nil {
		return "", err
	}
	defer supervisor.Close()
	connection, err := channel.New(settings, supervisor)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	bot, err := connection.Check(ctx)
	return strings.TrimSuffix(a.Manifest.Title+" accepts the credentials: "+bot, ": "), err
}

func tryAgent(ctx context.Context, cfg *config.Agent, log *slog.Logger) (string, error) {
	a, err := agent.New(cfg, agent.Options{Logger: log})
	if err != nil {
		return "", err
	}
	defer a.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return "the agent can be reached", a.Check(ctx)
}

// noState is an account that has never run, and leaves no trace.
type noState struct{}

func (noState) Load(context.Context, string) ([]byte, error) { return nil, nil }
func (noState) Save(context.Context, string, []byte) error   { return nil }

// warnings is a log that keeps its warnings and errors, a line each.
type warnings struct {
	mu    sync.Mutex
	lines []string
}

func (*warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w *warnings) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w *warnings) WithGroup(string) slog.Handler                  { return w }

func (w *warnings) Handle(_ context.Context, record slog.Record) error {
	parts := []string{record.Message}
	for attr := range record.Attrs {
		parts = append(parts, attr.Key+": "+attr.Value.String())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lines = append(w.lines, strings.Join(parts, "; "))
	return nil
}

func (w *warnings) all() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.lines)
}

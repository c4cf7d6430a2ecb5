package hosting

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
	telegram "github.com/openclawd/openclawd/plugins/telegram/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	oldKey   = `"an-old-key-of-thirty-two-characters"`
	newKey   = `"a-new-key-of-thirty-two-characters"`
	noRanges = "hosting.keys = [" + oldKey + "]\n"
	// usual lets tenants reach the servers that a test starts.
	usual = noRanges + `hosting.allowAddresses = ["127.0.0.1/32"]` + "\n"
)

// world is a registry on a real host and store, and a Telegram simulator.
type world struct {
	*testing.T
	*Registry
	store  *store.Store
	plugin *plugin.Package
	sim    *sim.Client
	chat   string
	bot    string // a tenant's config for the simulator
	secret string // in it
	logged lockedBuffer
	stop   func()
}

type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(p)
}

func newWorld(t *testing.T, daemonConfig string) *world {
	w := &world{T: t, plugin: plugintest.Package(t, "../../plugins/telegram/cmd", plugin.Wasm)}
	var err error
	w.sim, err = telegram.New().Start(t.Context())
	w.check(err)
	place, err := w.sim.Open(t.Context(), sim.Where{})
	w.check(err)
	profile, err := w.sim.Profile(t.Context())
	w.check(err)
	settings := profile.Variants[0].Settings
	w.chat, w.secret = place.Chat, fmt.Sprint(settings["botToken"])
	w.bot = fmt.Sprintf("[channels.telegram]\nbotToken = %q\napiRoot = %q\ndmPolicy = 'open'\n", w.secret, settings["apiRoot"])

	dir, err := store.Lock(t.TempDir())
	w.check(err)
	t.Cleanup(dir.Unlock)
	w.store, err = store.Open(t.Context(), dir, "")
	w.check(err)
	t.Cleanup(w.store.Close)
	w.Registry, w.stop = w.daemon(daemonConfig)
	return w
}

func (w *world) termsOf(source string) Terms {
	w.Helper()
	cfg, err := config.Parse([]byte(source), "c.toml", config.Options{Plugins: func(config.Plugins) map[string]config.Plugin {
		return map[string]config.Plugin{"telegram": {Manifest: w.plugin.Manifest, Bundled: true}}
	}})
	w.check(err)
	return Terms{Config: cfg, Plugin: func(string) *plugin.Package { return w.plugin }}
}

// daemon starts a host and its registry on the world's store.
func (w *world) daemon(source string) (_ *Registry, stop func()) {
	w.Helper()
	log := slog.New(slog.NewTextHandler(&w.logged, nil))
	h, err := host.New(w.Context(), host.Options{Store: w.store, Loader: plugintest.Loader(w.T), Log: log})
	w.check(err)
	terms := w.termsOf(source)
	w.check(h.Apply(w.Context(), terms.Config, nil))
	r, err := Open(w.Context(), h, terms)
	w.check(err)
	stop = sync.OnceFunc(func() {
		r.Close()
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		h.Shutdown(ctx)
	})
	w.Cleanup(stop)
	return r, stop
}

func (w *world) restart(source string) {
	w.Helper()
	w.stop()
	w.Registry, w.stop = w.daemon(source)
}

func (w *world) put(name, source string, quotas config.Quotas) *host.Tenant {
	w.Helper()
	described, err := w.Put(w.Context(), name, Change{Config: &source, Quotas: quotas})
	if err != nil || described.Problem != "" {
		w.Fatalf("making %s: %v %s", name, err, described.Problem)
	}
	return w.host.Tenant(name)
}

func (w *world) problem(name string) string {
	described, err := w.Tenant(name)
	w.check(err)
	return described.Problem
}

func (w *world) start(t *host.Tenant, chat string, events ...turn.Event) (string, error) {
	return t.Start(w.Context(), host.NewTurn{Account: "telegram", Chat: chat, Events: events})
}

// send pushes a whole turn, and waits for its end.
func (w *world) send(t *host.Tenant, chat string, final turn.Event) (receipt host.Receipt) {
	w.Helper()
	final.Type = turn.Final
	id, err := w.start(t, chat, final)
	w.check(err)
	w.until("the turn ends", func() bool {
		receipt, err = t.Receipt(w.Context(), id)
		return err == nil && receipt.State != host.Running
	})
	return receipt
}

func (w *world) state() sim.State {
	state, err := w.sim.State(w.Context())
	w.check(err)
	return state
}

func (w *world) write(text string) {
	w.Helper()
	w.until("the bot listens", func() bool { return w.state().Listening })
	_, err := w.sim.Write(w.Context(), sim.Post{Text: text})
	w.check(err)
}

func (w *world) size(name string) int64 {
	size, err := w.store.Size(w.Context(), name)
	w.check(err)
	return size
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) refused(err, kind error, words string) {
	w.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		w.Fatalf("the error is %v; want one that is %v and says %q", err, kind, words)
	}
}

func (w *world) until(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("waited in vain until %s", what)
		}
	}
}

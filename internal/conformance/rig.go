package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	channelID = "chat"
	modeKey   = "streaming.mode"
	// downtime is how long a restart takes. The budgets that the last host spent refill meanwhile.
	downtime = 6 * time.Second
)

// rig is the running parts of a trial.
type rig struct {
	platform *sim.Client
	profile  sim.Profile
	// before is what a shared simulator held when the trial began, and lastState what has happened since.
	before, lastState sim.State

	agentURL, publicURL string
	config              *config.Config
	host                atomic.Pointer[host.Host] // which the webhook's server reads too
}

// start brings up the simulator, the agent and the host, unless they are up.
func (t *trial) start() {
	if t.platform != nil {
		return
	}
	platform, stop, err := t.suite.options.Simulator.start(t.ctx)
	t.check(err)
	t.onClose(stop)
	t.platform = platform
	t.profile, err = platform.Profile(t.ctx)
	t.check(err)
	t.check(platform.Configure(t.ctx, sim.Options{Speed: speed}))
	t.awaitSocketsClosed()
	t.before = t.lastState

	// On a shared simulator, new people keep earlier scenarios out of the way.
	t.where.User = len(t.before.Messages) + 1
	t.where.Group *= t.where.User
	t.place, err = platform.Open(t.ctx, t.where)
	t.check(err)

	t.agentURL = t.serve(&t.agent)
	if t.profile.Variants[t.variant].Webhook {
		t.publicURL = t.serve(http.HandlerFunc(t.serveWebhook))
	}
	t.config = t.parseConfig()
	t.onClose(t.stopHost)
	t.startHost()
}

// serve runs a server on loopback for as long as the trial lasts, and returns its URL.
func (t *trial) serve(handler http.Handler) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	t.check(err)
	server := &http.Server{Handler: handler}
	go server.Serve(listener) //nolint:errcheck // it only ever returns that it was closed
	t.onClose(func() { _ = server.Close() })
	return "http://" + listener.Addr().String()
}

func (t *trial) serveWebhook(w http.ResponseWriter, r *http.Request) {
	if h := t.host.Load(); h != nil {
		h.Webhooks().ServeHTTP(w, r)
		return
	}
	w.WriteHeader(http.StatusServiceUnavailable)
}

func (t *trial) startHost() {
	h, err := host.New(t.ctx, host.Options{Store: t.suite.store, Loader: t.suite.options.Loader, Log: slog.New(t.trace), Wrap: t.wire.wrap})
	t.check(err)
	t.host.Store(h)
	t.apply()
	if t.publicURL != "" {
		t.check(t.platform.Configure(t.ctx, sim.Options{WebhookURL: t.account().WebhookURL}))
	}
	t.awaitListening()
}

func (t *trial) apply() {
	t.check(t.host.Load().Apply(t.ctx, t.config, map[string]*plugin.Package{t.manifest.Name: t.code}))
}

// stopHost gives open turns no time to finish.
func (t *trial) stopHost() {
	if h := t.host.Swap(nil); h != nil {
		expired, cancel := context.WithCancel(t.ctx)
		cancel()
		h.Shutdown(expired)
	}
}

func (t *trial) restartHost() {
	t.trace.note("the host restarts")
	t.stopHost()
	t.sleep(sped(downtime))
	t.awaitSocketsClosed()
	t.startHost()
}

// swapCode gives the host the same plugin with other bytes, as a new build would have.
func (t *trial) swapCode() {
	t.trace.note("the plugin's code is swapped")
	original, next := t.suite.options.Package, *t.code
	if len(next.Wasm)+len(next.Native) > len(original.Wasm)+len(original.Native) {
		next.Wasm, next.Native = original.Wasm, original.Native
	} else {
		// An empty custom section to a module, and bytes past the end of an executable.
		padding := []byte("\x00\x05\x04swap")
		code := map[string]*[]byte{plugin.Wasm: &next.Wasm, plugin.Process: &next.Native}[t.suite.options.Runtime]
		*code = slices.Concat(*code, padding)
	}
	t.code = &next
	t.apply()
}

func (t *trial) awaitListening() {
	t.wait("the bot to listen", "Connect must return the subscription on which the platform delivers events.",
		func() bool { return t.state().Listening })
}

func (t *trial) awaitSocketsClosed() {
	t.wait("every socket to close", "No other bot may use the simulator, and it must notice when a socket closes.",
		func() bool { return t.state().SocketsOpen == 0 })
}

func (t *trial) account() host.AccountStatus { return t.ownTenant().Accounts()[0] }

func (t *trial) ownTenant() *host.Tenant { return t.host.Load().Tenant(t.tenant) }

// state returns what has happened on the platform since the trial began.
func (t *trial) state() sim.State {
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	state, err := t.platform.State(ctx)
	t.check(err)
	state.Messages, state.Drafts = since(state.Messages, t.before.Messages), since(state.Drafts, t.before.Drafts)
	state.Calls = since(state.Calls, t.before.Calls)
	t.lastState = state
	return state
}

func since[T any](all, before []T) []T { return all[min(len(before), len(all)):] }

func (t *trial) inject(fault sim.Fault) {
	t.trace.note("the simulator commits the fault %s", fault.Kind)
	t.check(t.platform.Inject(t.ctx, fault))
}

// parseConfig reads the config that an operator would write for the trial. Before the trial has
// started, that is good for its settings alone.
func (t *trial) parseConfig() *config.Config {
	own := "tenants." + t.tenant + "."
	values := map[string]any{
		"log.wire":                                     true,
		own + "token":                                  "token-of-a-tenant-under-test",
		own + "agents.entries.script.protocol":         "ai-sdk",
		own + "agents.entries.script.baseUrl":          t.agentURL,
		own + "agents.entries.script.retryAfterCrash":  t.askAgain,
		own + "agents.defaults.blockStreamingChunk":    tomlText("{ minChars = 100, maxChars = 400 }"),
		own + "agents.defaults.blockStreamingCoalesce": quickBlocks,
	}
	if t.agentURL == "" {
		values[own+"agents.entries.script.baseUrl"] = "http://127.0.0.1"
	}
	if t.publicURL != "" {
		values["webhooks.listen"], values["webhooks.publicUrl"] = strings.TrimPrefix(t.publicURL, "http://"), t.publicURL
	}
	for key, value := range t.channelSettings() {
		values[own+"channels."+channelID+"."+key] = value
	}
	var source strings.Builder
	for _, key := range slices.Sorted(maps.Keys(values)) {
		literal, isTOML := values[key].(tomlText)
		if !isTOML {
			literal, _ = json.Marshal(values[key]) // TOML writes strings, numbers and booleans as JSON does
		}
		fmt.Fprintf(&source, "%s = %s\n", key, literal)
	}
	parsed, err := config.Parse([]byte(source.String()), "the test's config", config.Options{
		Getenv: func(string) (string, bool) { return "", false },
		Plugins: func(config.Plugins) map[string]config.Plugin {
			return map[string]config.Plugin{t.manifest.Name: {Manifest: t.manifest, Bundled: t.code.Bundled}}
		},
	})
	t.require(err == nil, "The simulator's profile must give the settings that the manifest declares under [settings].", "%v", err)
	return parsed
}

// tomlText is a value that is already written as TOML.
type tomlText []byte

// quickBlocks has a block leave as soon as a paragraph has ended.
var quickBlocks = tomlText("{ minChars = 100, idleMs = 20 }")

func (t *trial) channelSettings() map[string]any {
	settings := map[string]any{"plugin": t.manifest.Name, "runtime": t.suite.options.Runtime, "dmPolicy": "open", "groupPolicy": "open"}
	if !t.manifest.Presentation.BlocksWithoutStream {
		settings["streaming.block.coalesce"] = quickBlocks
	}
	for name, value := range t.profile.Variants[t.variant].Settings {
		settings[name] = value
		if kind := t.manifest.Settings[name].Type; kind == manifest.Boolean || kind == manifest.Integer {
			settings[name] = tomlText(value)
		}
	}
	if t.format != "" {
		settings[t.manifest.Formats[t.format].When] = true
	}
	maps.Copy(settings, t.settings)
	return settings
}

//go:build browser

package ui_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host/daemon"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
	"github.com/openclawd/openclawd/plugins"
	telegram "github.com/openclawd/openclawd/plugins/telegram/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	operatorToken = "the-token-of-the-operator"
	acmeToken     = "the-token-of-the-tenant-acme"
	// patience is how long a test waits for something to happen. Only a failing one uses it up.
	patience = time.Minute
)

// bundled has every plugin's manifest, and the module of the one that the tests run.
type bundled map[string][]byte

func (bundled) Names() []string             { return slices.Sorted(maps.Keys(plugins.Adapters)) }
func (bundled) Manifest(name string) []byte { return plugins.Manifest(name) }
func (b bundled) Wasm(name string) []byte   { return b[name] }
func (bundled) Arguments(string) []string   { return nil }

// world is a real daemon.
type world struct {
	*testing.T
	url, state string
	sim        *sim.Client
	agent      *agent

	mu  sync.Mutex
	log bytes.Buffer
}

// newWorld starts a daemon with an agent, a Telegram bot, a drop-in that awaits approval, and a tenant that has nothing.
func newWorld(t *testing.T) *world {
	w := &world{T: t, agent: newAgent(t)}
	var err error
	w.sim, err = telegram.New().Start(t.Context())
	w.check(err)
	profile, err := w.sim.Profile(t.Context())
	w.check(err)
	bot, dir := profile.Variants[0].Settings, t.TempDir()
	renamed := strings.NewReplacer(`"telegram"`, `"relay"`, `"Telegram"`, `"Relay"`)
	files := map[string]string{
		"plugins/relay/plugin.toml": renamed.Replace(string(plugins.Manifest("telegram"))),
		"plugins/relay/plugin.wasm": "\x00asm\x01\x00\x00\x00",
		"openclawd.toml": fmt.Sprintf(`
api.token = %q
tenants.acme.token = %q
agents.entries.main = { protocol = "ag-ui", baseUrl = %q }
channels.telegram = { botToken = %q, apiRoot = %q }
channels.relay = { botToken = "1:never-used-since-it-waits", chunkMode = "newline" }
`, operatorToken, acmeToken, w.agent.URL, bot["botToken"], bot["apiRoot"]),
	}
	w.check(os.MkdirAll(filepath.Join(dir, "plugins", "relay"), 0o700))
	for name, content := range files {
		w.check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	w.serve(filepath.Join(dir, "openclawd.toml"), bundled{"telegram": plugintest.Package(t, "../../plugins/telegram/cmd", plugin.Wasm).Wasm})
	return w
}

// newBareWorld starts a daemon with no config, and no credentials from this machine.
func newBareWorld(t *testing.T) *world {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		named := func(plugin string) bool { return bytes.Contains(plugins.Manifest(plugin), []byte(`"`+name+`"`)) }
		if strings.HasPrefix(name, "OPENAI_") || strings.HasPrefix(name, "OPENCLAWD_") || slices.ContainsFunc(bundled{}.Names(), named) {
			t.Setenv(name, "")
		}
	}
	w := &world{T: t}
	w.serve("", bundled{})
	return w
}

func (w *world) serve(configFile string, modules bundled) {
	w.state = w.TempDir()
	ended := make(chan error, 1)
	go func() {
		options := daemon.Options{ConfigFile: configFile, StateDir: w.state, Listen: "127.0.0.1:0", Bundled: modules, Log: w}
		ended <- daemon.Run(w.Context(), options)
		close(ended)
	}()
	w.Cleanup(func() { w.check(<-ended) })
	w.until("the daemon serves", func() bool {
		if len(ended) > 0 {
			w.Fatal(<-ended)
		}
		contact, err := daemon.Find(w.state)
		w.url = contact.URL
		return err == nil
	})
}

func (w *world) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(p)
}

func (w *world) logged() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) until(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("waited in vain until %s", what)
		}
	}
}

// push starts a turn in a Telegram chat.
func (w *world) push(chat, events string) {
	w.Helper()
	body := fmt.Sprintf(`{"channel": "telegram", "chat": %q, "events": [%s]}`, chat, events)
	request, err := http.NewRequest(http.MethodPost, w.url+"/v1/turns", strings.NewReader(body))
	w.check(err)
	request.Header.Set("Authorization", "Bearer "+operatorToken)
	response, err := http.DefaultClient.Do(request)
	w.check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		w.Fatalf("starting a turn: %s", response.Status)
	}
}

// agent speaks AG-UI, and says what a test tells it to.
type agent struct {
	*httptest.Server
	runs chan *agentRun
}

type agentRun struct {
	request string
	ctx     context.Context
	events  chan string
}

func newAgent(t *testing.T) *agent {
	a := &agent{runs: make(chan *agentRun, 8)}
	a.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		run := &agentRun{string(request), r.Context(), make(chan string, 64)}
		a.runs <- run
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			select {
			case event := <-run.events:
				fmt.Fprintf(w, "data: %s\n\n", event)
				_ = http.NewResponseController(w).Flush()
			case <-r.Context().Done():
				return
			}
		}
	}))
	t.Cleanup(func() {
		a.CloseClientConnections()
		a.Close()
	})
	return a
}

func (w *world) asked() *agentRun {
	w.Helper()
	w.until("the agent is asked", func() bool { return len(w.agent.runs) > 0 })
	return <-w.agent.runs
}

func (r *agentRun) status(phase string) {
	r.events <- `{"type": "CUSTOM", "name": "status", "value": {"phase": "` + phase + `"}}`
}

func (r *agentRun) think(text string) {
	r.events <- `{"type": "REASONING_MESSAGE_CONTENT", "delta": ` + quoted(text) + `}`
}

func (r *agentRun) say(text string) {
	r.events <- `{"type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": ` + quoted(text) + `}`
}

func (r *agentRun) startTool(name string) {
	r.events <- `{"type": "TOOL_CALL_START", "toolCallId": "` + name + `", "toolCallName": "` + name + `"}`
	r.events <- `{"type": "TOOL_CALL_END", "toolCallId": "` + name + `"}`
}

func (r *agentRun) endTool(name string) {
	r.events <- `{"type": "TOOL_CALL_RESULT", "messageId": "r", "toolCallId": "` + name + `", "content": "ok"}`
}

func (r *agentRun) askApproval(text string) {
	r.events <- `{"type": "RUN_FINISHED", "outcome": {"type": "interrupt", "interrupts": [` +
		`{"id": "i", "reason": "confirmation", "message": ` + quoted(text) + `}]}}`
}

func (r *agentRun) finish() { r.events <- `{"type": "RUN_FINISHED"}` }

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

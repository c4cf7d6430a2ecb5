package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
	"github.com/openclawd/openclawd/host/store"
	telegramsim "github.com/openclawd/openclawd/plugins/telegram/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

const patience = time.Minute

// fixture is a real host and store, with the Telegram plugin on WASM, its simulator and a model.
type fixture struct {
	*testing.T
	chat  *sim.Client
	model *model
	code  *plugin.Package
	state string

	host *host.Host
	stop func(drain time.Duration)
}

// start runs a host whose agent and channel have these lines added to their config.
func start(t *testing.T, agentLines, channelLines string) *fixture {
	t.Parallel()
	f := &fixture{T: t, state: t.TempDir(), model: newModel(t), code: plugintest.Package(t, "../plugins/telegram/cmd", plugin.Wasm)}
	var err error
	f.chat, err = telegramsim.New().Start(t.Context())
	f.must(err)
	f.must(f.chat.Configure(t.Context(), sim.Options{Speed: 1000}))
	for i := range f.code.Manifest.Budgets {
		f.code.Manifest.Budgets[i].Per /= 100
	}
	f.boot(agentLines, channelLines)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) boot(agentLines, channelLines string) {
	dir, err := store.Lock(f.state)
	f.must(err)
	opened, err := store.Open(f.Context(), dir, "")
	f.must(err)
	log := slog.New(slog.NewTextHandler(f.Output(), nil))
	running, err := host.New(f.Context(), host.Options{Store: opened, Loader: plugintest.Loader(f), Log: log})
	f.must(err)

	var once sync.Once
	stop := func(drain time.Duration) {
		once.Do(func() {
			ctx, cancel := context.WithTimeout(context.Background(), drain)
			defer cancel()
			running.Shutdown(ctx)
			opened.Close()
			dir.Unlock()
		})
	}
	f.Cleanup(func() { stop(0) })
	f.host, f.stop = running, stop
	f.must(f.apply(agentLines, channelLines))
}

func (f *fixture) apply(agentLines, channelLines string) error {
	profile, err := f.chat.Profile(f.Context())
	f.must(err)
	source := fmt.Sprintf("[agents.entries.main]\nprotocol = 'openai'\nbaseUrl = %q\nmodel = 'm'\n%s\n[channels.telegram]\n%s\n",
		f.model.URL, agentLines, channelLines)
	for key, value := range profile.Variants[0].Settings {
		if !strings.Contains(channelLines, key) {
			source += fmt.Sprintf("%s = %q\n", key, value)
		}
	}
	installed := map[string]config.Plugin{"telegram": {Manifest: f.code.Manifest, Bundled: true}}
	options := config.Options{Plugins: func(config.Plugins) map[string]config.Plugin { return installed }}
	cfg, err := config.Parse([]byte(source), "test.toml", options)
	if err != nil {
		return err
	}
	return f.host.Apply(f.Context(), cfg, map[string]*plugin.Package{"telegram": f.code})
}

func (f *fixture) tenant() *host.Tenant { return f.host.Tenant(config.DefaultName) }

// write has the first user write in their direct chat.
func (f *fixture) write(text string) sim.Place { return f.writeAs(1, text) }

func (f *fixture) writeAs(user int, text string) sim.Place {
	f.Helper()
	message, err := f.chat.Write(f.Context(), sim.Post{Where: sim.Where{User: user}, Text: text})
	f.must(err)
	return message.Place
}

// shows waits until the bot's messages in a place are these. A text that ends in "…" is a prefix.
func (f *fixture) shows(place sim.Place, want ...string) (got []string) {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), patience)
	defer cancel()
	state, err := f.chat.Await(ctx, func(s sim.State) bool {
		got = nil
		for _, message := range s.Replies(place) {
			got = append(got, message.Text)
		}
		return slices.EqualFunc(got, want, func(got, want string) bool {
			prefix, partial := strings.CutSuffix(want, "…")
			return got == want || partial && strings.HasPrefix(got, prefix)
		})
	})
	if err != nil || len(state.Earned()) > 0 {
		f.Fatalf("the chat shows %q, not %q; refused calls: %v", got, want, state.Earned())
	}
	return got
}

func (f *fixture) await(what string, condition func() bool) {
	f.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatal("waited in vain for ", what)
		}
	}
}

// turns waits until there are this many turns in a state.
func (f *fixture) turns(state host.State, count int) (receipts []host.Receipt) {
	f.Helper()
	f.await(fmt.Sprint(count, " turns that are ", state), func() bool {
		var err error
		receipts, err = f.tenant().Turns(f.Context(), state)
		f.must(err)
		return len(receipts) == count
	})
	return receipts
}

// model is an OpenAI-compatible endpoint whose answers the test writes.
type model struct {
	*httptest.Server
	t     *testing.T
	asked chan *answer
}

// answer is the open response to one request.
type answer struct {
	messages  string // the request's, joined by " | "
	deltas    chan string
	cancelled <-chan struct{}
}

func newModel(t *testing.T) *model {
	m := &model{t: t, asked: make(chan *answer, 100)}
	m.Server = httptest.NewServer(http.HandlerFunc(m.serve))
	t.Cleanup(m.Close)
	return m
}

func (m *model) serve(w http.ResponseWriter, r *http.Request) {
	var request struct{ Messages []struct{ Content string } }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return
	}
	var contents []string
	for _, message := range request.Messages {
		contents = append(contents, message.Content)
	}
	a := &answer{messages: strings.Join(contents, " | "), deltas: make(chan string, 1000), cancelled: r.Context().Done()}
	m.asked <- a
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		select {
		case <-a.cancelled:
			return
		case delta, more := <-a.deltas:
			if !more {
				fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`, "\n\ndata: [DONE]\n\n")
				return
			}
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%q}}]}`+"\n\n", delta)
			w.(http.Flusher).Flush()
		}
	}
}

// next waits for a request with these messages, or with "" for any.
func (m *model) next(messages string) *answer {
	m.t.Helper()
	select {
	case a := <-m.asked:
		if messages != "" && a.messages != messages {
			m.t.Fatalf("the model was asked %q, not %q", a.messages, messages)
		}
		return a
	case <-time.After(patience):
		m.t.Fatalf("the model was never asked %q", messages)
		return nil
	}
}

func (a *answer) say(text string) *answer {
	a.deltas <- text
	return a
}

func (a *answer) end() { close(a.deltas) }

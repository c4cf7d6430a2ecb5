package adaptertest

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/sdk/sim"
)

// Bot is the adapter in ./cmd on a whole host, with an agent whose answers the test writes.
type Bot struct {
	*host.Tenant
	// Wrap, if set before Start, stands between the host and the network.
	Wrap func(http.RoundTripper) http.RoundTripper

	t         *testing.T
	state     string
	questions chan Question
}

// Question is a request to the agent. Each string sent on Answer is a delta, and closing it ends the answer.
type Question struct {
	Text   string
	Answer chan<- string
}

// NewBot returns a bot that has not started.
func NewBot(t *testing.T) *Bot {
	return &Bot{t: t, state: t.TempDir(), questions: make(chan Question, 100)}
}

// Start runs the host, with these lines in the channel's table, until the test ends or stop is
// called. A later Start has the same state.
func (b *Bot) Start(lines string) (stop func()) {
	b.t.Helper()
	check := (&Platform{t: b.t}).check
	code := plugintest.Package(b.t, "cmd", plugin.Wasm)
	dir, err := store.Lock(b.state)
	check(err)
	opened, err := store.Open(b.t.Context(), dir, "")
	check(err)
	log := slog.New(slog.NewTextHandler(b.t.Output(), nil))
	running, err := host.New(b.t.Context(), host.Options{Store: opened, Loader: plugintest.Loader(b.t), Log: log, Wrap: b.Wrap})
	check(err)
	agent, hooks := httptest.NewServer(http.HandlerFunc(b.serveAgent)), httptest.NewServer(running.Webhooks())
	ctx, cancel := context.WithCancel(context.Background())
	stop = func() {
		if ctx.Err() == nil {
			cancel()
			running.Shutdown(ctx)
			agent.Close()
			hooks.Close()
			opened.Close()
			dir.Unlock()
		}
	}
	b.t.Cleanup(stop)

	name := code.Manifest.Name
	source := fmt.Sprintf("webhooks = { listen = %q, publicUrl = %q }\nagents.entries.main = { baseUrl = %q, model = 'm' }\n[channels.%s]\n%s",
		hooks.Listener.Addr(), hooks.URL, agent.URL, name, lines)
	installed := func(config.Plugins) map[string]config.Plugin {
		return map[string]config.Plugin{name: {Manifest: code.Manifest, Bundled: true}}
	}
	cfg, err := config.Parse([]byte(source), "test.toml", config.Options{Plugins: installed})
	check(err)
	check(running.Apply(b.t.Context(), cfg, map[string]*plugin.Package{name: code}))
	b.Tenant = running.Tenant(config.DefaultName)
	return stop
}

func (b *Bot) serveAgent(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a request that broke off has no question
	deltas := make(chan string, 100)
	b.questions <- Question{Text: gjson.GetBytes(body, "messages|@reverse|0.content").String(), Answer: deltas}
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		select {
		case <-r.Context().Done():
			return
		case delta, more := <-deltas:
			if !more {
				fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`, "\n\ndata: [DONE]\n\n")
				return
			}
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%s}}]}`+"\n\n", sim.JSON(delta))
			_ = http.NewResponseController(w).Flush() // the host may have hung up
		}
	}
}

// Asked returns the agent's next question.
func (b *Bot) Asked() Question {
	b.t.Helper()
	select {
	case question := <-b.questions:
		return question
	case <-time.After(patience):
		b.t.Fatal("the agent was not asked")
		return Question{}
	}
}

// Answer gives the agent's next question a whole answer, and returns the question.
func (b *Bot) Answer(text string) string {
	b.t.Helper()
	question := b.Asked()
	question.Answer <- text
	close(question.Answer)
	return question.Text
}

// AwaitTurns waits until so many turns are in a state, and returns them.
func (b *Bot) AwaitTurns(state host.State, count int) (receipts []host.Receipt) {
	b.t.Helper()
	Eventually(b.t, fmt.Sprint(count, " turns are ", state), func() bool {
		var err error
		receipts, err = b.Turns(b.t.Context(), state)
		return err == nil && len(receipts) == count
	})
	return receipts
}

// Eventually waits for a condition, which what describes.
func Eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

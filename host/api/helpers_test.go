package api

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/hosting"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
	"github.com/openclawd/openclawd/host/store"
	telegram "github.com/openclawd/openclawd/plugins/telegram/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	generatedToken = "the-generated-token"
	acmeToken      = "the-token-of-acme"
	// patience is how long a test waits for something to happen. Only a failing one uses it up.
	patience = time.Minute
)

// world is the API of a real host. Its default tenant has a Telegram bot on the WASM runtime, and
// the tenant acme has nothing. The embedded client is the default tenant's.
type world struct {
	client
	host     *host.Host
	tenants  *hosting.Registry
	sim      *sim.Client
	chat     string // with user 1
	shutDown context.CancelFunc

	plugin *plugin.Package
	config atomic.Pointer[config.Config]
}

// newWorld takes more of the config, which continues the bot's table, and changes to the server.
func newWorld(t testing.TB, more string, adjust ...func(*server)) *world {
	t.Helper()
	w := &world{client: client{TB: t, token: generatedToken}, plugin: plugintest.Package(t, "../../plugins/telegram/cmd", plugin.Wasm)}
	var err error
	w.sim, err = telegram.New().Start(t.Context())
	w.check(err)
	place, err := w.sim.Open(t.Context(), sim.Where{})
	w.check(err)
	w.chat = place.Chat

	dir, err := store.Lock(t.TempDir())
	w.check(err)
	t.Cleanup(dir.Unlock)
	opened, err := store.Open(t.Context(), dir, "")
	w.check(err)
	t.Cleanup(opened.Close)
	w.host, err = host.New(t.Context(), host.Options{Store: opened, Loader: plugintest.Loader(t), Log: slog.New(slog.DiscardHandler)})
	w.check(err)
	t.Cleanup(func() { w.host.Shutdown(t.Context()) })
	w.load(more)
	w.tenants, err = hosting.Open(t.Context(), w.host, hosting.Terms{
		Config: w.config.Load(), Plugin: func(string) *plugin.Package { return w.plugin },
	})
	w.check(err)
	t.Cleanup(w.tenants.Close)

	var closing context.Context
	closing, w.shutDown = context.WithCancel(t.Context())
	s := newServer(closing, Options{Host: w.host, Tenants: w.tenants, Config: w.config.Load, Token: generatedToken})
	for _, change := range adjust {
		change(s)
	}
	listening := httptest.NewServer(s.handler())
	t.Cleanup(listening.Close)
	w.url = listening.URL
	return w
}

func (w *world) load(more string) {
	w.Helper()
	profile, err := w.sim.Profile(w.Context())
	w.check(err)
	bot := profile.Variants[0].Settings
	source := fmt.Sprintf("[tenants.acme]\ntoken = %q\n[channels.telegram]\nbotToken = %q\napiRoot = %q\n%s",
		acmeToken, bot["botToken"], bot["apiRoot"], more)
	cfg, err := config.Parse([]byte(source), filepath.Join(w.TempDir(), "openclawd.toml"), config.Options{
		Plugins: func(config.Plugins) map[string]config.Plugin {
			return map[string]config.Plugin{"telegram": {Manifest: w.plugin.Manifest, Bundled: true}}
		},
	})
	w.check(err)
	w.check(w.host.Apply(w.Context(), cfg, map[string]*plugin.Package{"telegram": w.plugin}))
	w.config.Store(cfg)
}

func (w *world) start() (path string) {
	w.Helper()
	return w.startIn(w.chat)
}

func (w *world) startIn(chat string) (path string) {
	w.Helper()
	return w.want(201, "POST /v1/turns", `{"channel": "telegram", "chat": "`+chat+`"}`).Header.Get("Location")
}

func (w *world) write(post sim.Post) sim.Message {
	w.Helper()
	w.until("the bot listens", func() bool { return w.state().Listening })
	message, err := w.sim.Write(w.Context(), post)
	w.check(err)
	return message
}

func (w *world) state() sim.State {
	w.Helper()
	state, err := w.sim.State(w.Context())
	w.check(err)
	return state
}

func (w *world) replies() []*sim.Message { return w.state().Replies(sim.Place{Chat: w.chat}) }

// shown is what user 1 sees of the bot, with " | " between messages.
func (w *world) shown() string {
	var texts []string
	for _, message := range w.replies() {
		texts = append(texts, message.Text)
	}
	return strings.Join(texts, " | ")
}

// ends waits for a turn to end, and checks its state and the chat.
func (w *world) ends(path string, state host.State, shown string) host.Receipt {
	w.Helper()
	var receipt host.Receipt
	w.until("the turn ends", func() bool {
		receipt = decode[host.Receipt](w.want(200, "GET "+path, ""))
		return receipt.State != host.Running
	})
	if got := w.shown(); receipt.State != state || got != shown {
		w.Fatalf("the turn is %s (%s) and the chat shows %q; want %s and %q", receipt.State, receipt.Error, got, state, shown)
	}
	return receipt
}

var httpClient = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 100}}

type client struct {
	testing.TB
	url, token string
	header     http.Header
}

func (c client) as(token string) client {
	c.token = token
	return c
}

func (c client) with(name, value string) client {
	c.header = http.Header{name: {value}}
	return c
}

func (c client) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c client) until(what string, holds func() bool) {
	c.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("waited in vain until %s", what)
		}
	}
}

func (c client) send(route string, body io.Reader) (*http.Response, error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, c.url+path, body)
	if err != nil {
		return nil, err
	}
	for name, values := range c.header {
		request.Header.Set(name, values[0])
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return httpClient.Do(request)
}

type answer struct {
	client
	Header http.Header
	text   string
}

func (c client) want(status int, route, body string) answer {
	c.Helper()
	return c.expect(status, route, func() (*http.Response, error) { return c.send(route, strings.NewReader(body)) })
}

// expect also checks what every error has in common.
func (c client) expect(status int, route string, send func() (*http.Response, error)) answer {
	c.Helper()
	response, err := send()
	c.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	c.check(err)
	if response.StatusCode != status {
		c.Fatalf("%s: status %d, want %d: %s", route, response.StatusCode, status, text)
	}
	a := answer{c, response.Header, string(text)}
	if status < http.StatusBadRequest {
		return a
	}
	if p := decode[Problem](a); a.Header.Get("Content-Type") != "application/problem+json" || p.Status != status || p.Detail == "" {
		c.Fatalf("%s: not a problem: %s %s", route, a.Header.Get("Content-Type"), text)
	}
	if (status == 429 || status == 503) && a.Header.Get("Retry-After") == "" {
		c.Fatalf("%s: status %d without Retry-After", route, status)
	}
	return a
}

func (a answer) has(parts ...string) answer {
	a.Helper()
	for _, part := range parts {
		if !strings.Contains(a.text, part) {
			a.Fatalf("no %q in: %s", part, a.text)
		}
	}
	return a
}

func decode[T any](a answer) (value T) {
	a.Helper()
	a.check(json.Unmarshal([]byte(a.text), &value))
	return value
}

// longRequest opens a request of events. answered waits for its answer, without ending its body.
func (c client) longRequest(path string) (body *io.PipeWriter, answered func(status int) answer) {
	reader, body := io.Pipe()
	c.Cleanup(func() { _ = body.Close() })
	var response *http.Response
	failed := make(chan error, 1)
	go func() {
		var err error
		response, err = c.send("POST "+path+"/events", reader) //nolint:bodyclose // expect closes it
		failed <- err
	}()
	return body, func(status int) answer {
		c.Helper()
		return c.expect(status, path, func() (*http.Response, error) {
			err := <-failed
			return response, err
		})
	}
}

// events is an open response of server-sent events.
type events struct {
	client
	lines  *bufio.Scanner
	lastID string
}

func (c client) follow(path string) *events {
	c.Helper()
	response, err := c.send("GET "+path, nil)
	c.check(err)
	c.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != eventStream {
		c.Fatalf("GET %s: %s, %s", path, response.Status, response.Header.Get("Content-Type"))
	}
	return &events{client: c, lines: bufio.NewScanner(response.Body)}
}

// next returns the next event's data, which is empty after a clean end.
func (e *events) next() answer {
	e.Helper()
	for e.lines.Scan() {
		if id, is := strings.CutPrefix(e.lines.Text(), "id: "); is {
			e.lastID = id
		}
		if data, is := strings.CutPrefix(e.lines.Text(), "data: "); is {
			return answer{client: e.client, text: data}
		}
	}
	e.check(e.lines.Err())
	return answer{client: e.client}
}

func (e *events) endsNow() {
	e.Helper()
	if more := e.next().text; more != "" {
		e.Fatalf("the stream goes on with %s", more)
	}
}

func delta(seq int, text string) string {
	if seq == 0 {
		return fmt.Sprintf("{\"type\":\"text_delta\",\"text\":%s}\n", toJSON(text))
	}
	return fmt.Sprintf("{\"seq\":%d,\"type\":\"text_delta\",\"text\":%s}\n", seq, toJSON(text))
}

const final = `{"type":"final"}` + "\n"

package channel

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

const botToken = "the-bot-token"

const testManifest = `
abi = 1
name = "chat"
title = "Chat"
messages.format = "text"
formats.text = { limit = 1000, unit = "utf16", markup.kind = "ranges" }
settings.botToken.type = "secret"
settings.spare.type = "secret"
settings.pageSize = { type = "integer", default = 20 }
settings.apiRoot.type = "url"
webhook = { recipe = "secret", key = "{botToken}", header = "X-Secret", replyFields = ["ok"] }
[endpoints.api]
url = "{apiRoot}"
headers.Authorization = "Bot {botToken}"
allow = ["POST /send", "GET /*"]
fills = [{ when.op = "identify", path = "token", value = "{botToken}", daily = 20 }]
`

type caller = func(context.Context, *abi.Request) *abi.Response

// script is a plugin.
type script func(ctx context.Context, op *abi.Operation, call caller) (*abi.Result, error)

func (s script) Run(ctx context.Context, op *abi.Operation, call caller) (*abi.Result, error) {
	return s(ctx, op, call)
}

var errTrap = errors.New("trap")

// rig is a Channel, with a store and a log that a test can read.
type rig struct {
	*Channel
	t      *testing.T
	events chan string // the id of each stored event

	mu        sync.Mutex
	saves     []string
	lines     bytes.Buffer
	storeFail error
}

func (r *rig) Load(_ context.Context, name string) ([]byte, error) {
	if saves := r.saved(); name == checkpointName && len(saves) > 0 {
		return []byte(saves[len(saves)-1]), nil
	}
	return nil, nil
}

func (r *rig) Save(_ context.Context, name string, value []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if name == checkpointName {
		r.saves = append(r.saves, string(value))
	}
	return nil
}

func (r *rig) saved() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.saves
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lines.Write(line)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lines.String()
}

func (r *rig) failStore(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.storeFail = err
}

func (r *rig) deliver(_ context.Context, events []*abi.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.storeFail == nil {
		for _, event := range events {
			r.events <- event.Id
		}
	}
	return r.storeFail
}

func config(t *testing.T, root string) Config {
	m, err := manifest.Parse([]byte(testManifest))
	check(t, err)
	return Config{Manifest: m, Values: map[string]string{"botToken": botToken, "apiRoot": root}, Key: make([]byte, 32)}
}

func rigOf(t *testing.T, cfg Config, plugin script) *rig {
	r := &rig{t: t, events: make(chan string, 4096)}
	cfg.State = r
	cfg.Log = slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}}))
	var err error
	r.Channel, err = New(cfg, plugin)
	check(t, err)
	return r
}

// newRig reaches the platform over a loopback server.
func newRig(t *testing.T, platform http.HandlerFunc, plugin script) *rig {
	server := httptest.NewServer(platform)
	t.Cleanup(server.Close)
	return rigOf(t, config(t, server.URL), plugin)
}

// newVirtualRig calls the platform directly, so that it can run on synctest's clock.
func newVirtualRig(t *testing.T, platform http.HandlerFunc, plugin script) *rig {
	cfg := config(t, "http://127.0.0.1")
	cfg.Wrap = func(http.RoundTripper) http.RoundTripper { return direct(platform) }
	return rigOf(t, cfg, plugin)
}

type direct http.HandlerFunc

func (platform direct) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	platform(w, req)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

// listen starts Listen, and returns a function that ends it and waits for it.
func (r *rig) listen() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Listen(ctx, r.deliver) })
	r.t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

const patience = 30 * time.Second

func next[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func (r *rig) await(status Status) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); r.Health().Status != status; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("the channel is %+v, not %s", r.Health(), status)
		}
	}
}

func get(path string) *abi.Request { return &abi.Request{Endpoint: "api", Method: "GET", Path: path} }

func listening(l *abi.Listening) (*abi.Result, error) { return &abi.Result{Listening: l}, nil }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q lacks %q", text, want)
	}
}

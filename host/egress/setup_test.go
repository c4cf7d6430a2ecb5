package egress

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

const (
	botToken  = "1234:s3cret/Token+value"
	appSecret = "the-app-secret"
)

const preamble = `
abi = 1
name = "chat"
title = "Chat"
messages.format = "text"
formats.text = { limit = 1000, unit = "utf16", markup.kind = "ranges" }
settings.botToken.type = "secret"
settings.appSecret.type = "secret"
settings.account = { type = "string", default = "+100" }
settings.publicKey.type = "string"
settings.apiRoot = { type = "url", default = "https://api.chat.example" }
`

// rig is a Client and the loopback server that its operator named as apiRoot.
type rig struct {
	*Client
	t      testing.TB
	server *httptest.Server

	mu   sync.Mutex
	seen []seenRequest
	kept map[string][]byte
	log  bytes.Buffer
}

type seenRequest struct {
	*http.Request
	body string
}

func newRig(t testing.TB, permissions string, handler http.HandlerFunc, changes ...func(*Config)) *rig {
	t.Helper()
	r := &rig{t: t, kept: map[string][]byte{}}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(body))
		r.mu.Lock()
		r.seen = append(r.seen, seenRequest{req, string(body)})
		r.mu.Unlock()
		if handler != nil {
			handler(w, req)
		}
	}))
	t.Cleanup(r.server.Close)
	m, err := manifest.Parse([]byte(preamble + permissions))
	check(t, err)
	r.Client = &Client{cfg: Config{
		Manifest:   m,
		Values:     map[string]string{"botToken": botToken, "appSecret": appSecret, "apiRoot": r.server.URL + "/"},
		Key:        bytes.Repeat([]byte{1}, 32),
		WebhookURL: "https://bot.example/hooks/abc",
		State:      r,
		Log:        slog.New(slog.NewTextHandler(&r.log, nil)),
	}}
	r.restart(changes...)
	return r
}

// restart replaces the Client with a new one on the same state.
func (r *rig) restart(changes ...func(*Config)) {
	r.t.Helper()
	cfg := r.cfg
	for _, change := range changes {
		change(&cfg)
	}
	var err error
	r.Client, err = New(cfg)
	check(r.t, err)
}

func (r *rig) Load(_ context.Context, name string) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kept[name], nil
}

func (r *rig) Save(_ context.Context, name string, value []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept[name] = value
	return nil
}

func (r *rig) requests() []seenRequest {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen
}

func (r *rig) last() seenRequest { return r.requests()[len(r.requests())-1] }

func (r *rig) call(req *abi.Request) *abi.Response { return r.Call(r.t.Context(), req, &Scope{}) }

func (r *rig) mustCall(req *abi.Request) *abi.Response {
	r.t.Helper()
	response := r.call(req)
	fails(r.t, response, abi.Response_FAILURE_NONE, "")
	return response
}

// denies checks that a request is denied for a reason, and that the server never sees it.
func (r *rig) denies(req *abi.Request, reason string) {
	r.t.Helper()
	before := len(r.requests())
	fails(r.t, r.call(req), abi.Response_FAILURE_DENIED, reason)
	same(r.t, len(r.requests()), before)
}

// request builds a call such as "POST /send" on the endpoint "api".
func request(route string, body ...string) *abi.Request {
	method, path, _ := strings.Cut(route, " ")
	req := &abi.Request{Endpoint: "api", Method: method, Path: path}
	for _, literal := range body {
		req.Body = append(req.Body, &abi.Part{Literal: []byte(literal)})
	}
	return req
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { say(w, body) }
}

func say(w io.Writer, text string) { _, _ = io.WriteString(w, text) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func fails(t testing.TB, response *abi.Response, want abi.Response_Failure, reason string) {
	t.Helper()
	if response.Failure != want || !strings.Contains(response.Detail, reason) {
		t.Errorf("got %v %q, want %v %q", response.Failure, response.Detail, want, reason)
	}
}

func lacks(t testing.TB, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%q shows in %q", secret, text)
		}
	}
}

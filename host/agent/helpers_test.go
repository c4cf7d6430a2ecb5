package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

var (
	png = File{Name: "dot.png", ContentType: "application/octet-stream", Data: []byte("\x89PNG\r\n\x1a\n")}
	pdf = File{Name: "plan.pdf", ContentType: "application/pdf", Data: []byte("%PDF-1.7")}

	// fullRequest uses everything that a request can hold.
	fullRequest = Request{
		Session: "s1", Text: "And this?", Files: []File{png, pdf},
		History: []Exchange{{"Hi", "Hello"}, {"Unanswered", ""}},
	}
)

// server plays its handlers in turn, repeats the last, and keeps the requests.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []received
}

type received struct {
	*http.Request
	body gjson.Result
}

func serve(t *testing.T, handlers ...http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		handler := handlers[min(len(s.requests), len(handlers)-1)]
		s.requests = append(s.requests, received{r, gjson.ParseBytes(body)})
		s.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) received() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func respond(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func streams(events ...string) http.HandlerFunc {
	return respond(http.StatusOK, "text/event-stream", sse(events...))
}

func send(w http.ResponseWriter, events ...string) {
	_, _ = io.WriteString(w, sse(events...))
	w.(http.Flusher).Flush()
}

func chunk(text string) string { return fmt.Sprintf(`{"choices":[{"delta":{"content":%q}}]}`, text) }

func open(t testing.TB, cfg config.Agent) Agent {
	t.Helper()
	cfg.Name, cfg.Protocol = "main", cmp.Or(cfg.Protocol, "openai")
	agent, err := New(&cfg, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = agent.Close() })
	return agent
}

// transcript is a reply's events, with deltas merged across batches.
type transcript []turn.Event

func (tr *transcript) emit(events []turn.Event) {
	for _, event := range events {
		last := len(*tr) - 1
		if last >= 0 && (*tr)[last].Type == event.Type && strings.HasSuffix(string(event.Type), "_delta") {
			(*tr)[last].Text += event.Text
		} else {
			*tr = append(*tr, event)
		}
	}
}

// String gives a line for each event. The ids of approvals are random, and left out.
func (tr transcript) String() string {
	var lines []string
	for _, e := range tr {
		words := []string{string(e.Type)}
		if e.Type == turn.Approval {
			e.ID = ""
		}
		if e.Command != "" {
			e.Command = "$ " + e.Command
		}
		for _, word := range []string{e.Phase, e.ID, e.Name, e.Detail, e.Command, e.MediaURL, strings.ReplaceAll(e.Text, "\n", `\n`)} {
			if word != "" {
				words = append(words, word)
			}
		}
		if e.Failed {
			words = append(words, "failed")
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "\n")
}

func ask(t *testing.T, agent Agent, req Request) (string, error) {
	var got transcript
	err := agent.Reply(t.Context(), req, got.emit)
	return got.String(), err
}

func answering(granted bool) func(context.Context, string) (bool, error) {
	return func(context.Context, string) (bool, error) { return granted, nil }
}

func wantReply(t *testing.T, agent Agent, req Request, want ...string) {
	t.Helper()
	got, err := ask(t, agent, req)
	if err != nil {
		t.Errorf("the reply failed: %v", err)
	}
	wantEqual(t, got, strings.Join(want, "\n"))
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func wantFailure(t *testing.T, err error, public, detail string) {
	t.Helper()
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Public != public || !strings.Contains(failure.Err.Error(), detail) {
		t.Errorf("got error %#v (%v), want %q mentioning %q", failure, err, public, detail)
	}
}

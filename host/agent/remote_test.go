package agent

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

var yes = streams(chunk("Yes"), "[DONE]")

func refuses(status int, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		respond(status, "application/json", `{"error":{"message":"Not now"}}`)(w, r)
	}
}

func hangsUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func stalls(w http.ResponseWriter, r *http.Request) {
	send(w, chunk("Half"))
	<-r.Context().Done()
}

func TestRequestsAreRepeatedOnlyWhereThatIsSafe(t *testing.T) {
	t.Parallel()
	moved := http.RedirectHandler("/new", http.StatusTemporaryRedirect).ServeHTTP
	breaksOff := func(w http.ResponseWriter, r *http.Request) {
		send(w, chunk("Half"))
		hangsUp(w, r)
	}
	for name, c := range map[string]struct {
		first          http.HandlerFunc
		noSideEffects  bool
		public, detail string // empty if the second request is made
	}{
		"429":                     {first: refuses(429, "")},
		"529":                     {first: refuses(529, "")},
		"503 with a time":         {first: refuses(503, "1")},
		"502, no side effects":    {first: refuses(502, ""), noSideEffects: true},
		"hang-up, none either":    {first: hangsUp, noSideEffects: true},
		"429 for long":            {first: refuses(429, "3600"), public: sayBusy, detail: "Not now"},
		"502":                     {first: refuses(502, ""), public: sayFailed, detail: "HTTP 502"},
		"503":                     {first: refuses(503, ""), public: sayFailed, detail: "HTTP 503"},
		"hang-up":                 {first: hangsUp, public: sayUnreachable, detail: "check baseUrl"},
		"401":                     {first: refuses(401, ""), noSideEffects: true, public: sayFailed, detail: "check apiKey"},
		"a break after some text": {first: breaksOff, noSideEffects: true, public: sayBrokeOff, detail: "broke off"},
		"a redirect":              {first: moved, public: sayFailed, detail: `baseUrl at "/new"`},
		"a web page":              {first: respond(200, "text/html", "<p>"), public: sayFailed, detail: "not an event stream"},
		"an error field":          {first: respond(200, "", "error: {\"message\":\"Full\"}\n\n"), public: sayFailed, detail: "Full"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, c.first, yes)
			agent := open(t, config.Agent{BaseURL: s.URL, RetryAfterCrash: c.noSideEffects})
			if c.public == "" {
				wantReply(t, agent, Request{}, "text_delta Yes")
				return
			}
			_, err := ask(t, agent, Request{})
			wantFailure(t, err, c.public, c.detail)
			wantEqual(t, len(s.received()), 1)
		})
	}
}

func TestAFailureToConnectIsRetriedAFewTimes(t *testing.T) {
	t.Parallel()
	agent := open(t, config.Agent{BaseURL: serve(t, yes).URL})
	var dials atomic.Int32
	agent.(*remote).transport = &http.Transport{Proxy: func(*http.Request) (*url.URL, error) {
		dials.Add(1)
		return nil, syscall.ECONNREFUSED
	}}
	_, err := ask(t, agent, Request{})
	wantFailure(t, err, sayUnreachable, "connection refused")
	wantEqual(t, dials.Load(), 1+maxRetries)
}

func TestErrorsHoldNoSecrets(t *testing.T) {
	s := serve(t, respond(401, "text/plain", "bad key-1,\nheader-token or query-token"))
	_, err := ask(t, open(t, config.Agent{
		BaseURL: s.URL + "?key=query-token", APIKey: "key-1", Headers: map[string]string{"X-Auth": "Bearer header-token"},
	}), Request{})
	wantFailure(t, err, sayFailed, "/chat/completions; check apiKey: bad [redacted], [redacted] or [redacted]")
}

func TestAGuardedAgentCannotBorrowAConnection(t *testing.T) {
	s := serve(t, yes)
	wantReply(t, open(t, config.Agent{BaseURL: s.URL}), Request{}, "text_delta Yes")

	guarded := Options{Guard: func(netip.AddrPort) error { return errors.New("it is private") }}
	agent, err := New(&config.Agent{Protocol: "openai", BaseURL: s.URL}, guarded)
	if err != nil {
		t.Fatal(err)
	}
	_, err = ask(t, agent, Request{})
	wantFailure(t, err, sayUnreachable, "it is private")
	wantEqual(t, len(s.received()), 1)

	if _, err := New(&config.Agent{Protocol: "acp", Command: []string{"true"}}, guarded); err == nil {
		t.Error("a guarded agent may run a command")
	}
}

func TestBaseURLsAreTakenAsPeopleWriteThem(t *testing.T) {
	for _, c := range [][3]string{
		{"openai", "http://h/v1/", "http://h/v1/chat/completions"},
		{"openai", "http://h/v1/chat/completions", "http://h/v1/chat/completions"},
		{"anthropic", "http://h", "http://h/v1/messages"},
		{"anthropic", "http://h/x/v1/messages", "http://h/x/v1/messages"},
		{"ag-ui", "http://h/agent/", "http://h/agent/"},
	} {
		wantEqual(t, open(t, config.Agent{Protocol: c[0], BaseURL: c[1]}).(*remote).endpoint.String(), c[2])
	}
	if _, err := New(&config.Agent{Protocol: "openai", BaseURL: "localhost:11434"}, Options{}); err == nil {
		t.Error("a baseUrl without a scheme was accepted")
	}
}

func TestAMissingModelIsResolvedOnlyIfThereIsNoChoice(t *testing.T) {
	needsModel := respond(400, "application/json", `{"error":{"message":"model is required"}}`)
	s := serve(t, needsModel, respond(200, "application/json", `{"data":[{"id":"only"}]}`), yes)
	agent := open(t, config.Agent{BaseURL: s.URL})
	wantReply(t, agent, Request{}, "text_delta Yes")
	wantReply(t, agent, Request{}, "text_delta Yes")
	wantEqual(t, s.received()[0].body.Get("model").Exists(), false)
	wantEqual(t, s.received()[3].body.Get("model").Str, "only")

	s = serve(t, needsModel, respond(200, "application/json", `{"data":[{"id":"a"},{"id":"b"}]}`))
	_, err := ask(t, open(t, config.Agent{BaseURL: s.URL}), Request{})
	wantFailure(t, err, sayFailed, `set model: the server needs one, and offers ["a" "b"]`)
}

func TestCheckNeverStartsARun(t *testing.T) {
	for _, c := range []struct {
		protocol string
		handlers []http.HandlerFunc
		detail   string
	}{
		{"anthropic", []http.HandlerFunc{respond(200, "application/json", `{"data":[]}`)}, ""},
		{"openai", []http.HandlerFunc{refuses(404, ""), refuses(405, "")}, ""},
		{"openai", []http.HandlerFunc{refuses(404, "")}, "check baseUrl"},
		{"openai", []http.HandlerFunc{refuses(401, "")}, "check apiKey"},
		{"ag-ui", []http.HandlerFunc{refuses(405, "")}, ""},
		{"ai-sdk", []http.HandlerFunc{refuses(403, "")}, "check apiKey"},
	} {
		s := serve(t, c.handlers...)
		if err := open(t, config.Agent{Protocol: c.protocol, BaseURL: s.URL}).Check(t.Context()); c.detail != "" {
			wantFailure(t, err, sayFailed, c.detail)
		} else if err != nil {
			t.Error(err)
		}
		for _, request := range s.received() {
			wantEqual(t, request.Method, http.MethodGet)
		}
	}
}

func TestCancellingHangsUpOnTheAgent(t *testing.T) {
	s := serve(t, stalls)
	ctx, cancel := context.WithCancel(t.Context())
	err := open(t, config.Agent{BaseURL: s.URL}).Reply(ctx, Request{}, func([]turn.Event) { cancel() })
	wantEqual(t, err, context.Canceled)
	<-s.received()[0].Context().Done()
}

func TestTimeOutsNameTheirSetting(t *testing.T) {
	s := serve(t, stalls)
	_, err := ask(t, open(t, config.Agent{BaseURL: s.URL, IdleTimeout: 30 * time.Millisecond}), Request{})
	wantFailure(t, err, sayTooSlow, "idleTimeout")
	_, err = ask(t, open(t, config.Agent{BaseURL: s.URL, Timeout: 30 * time.Millisecond}), Request{})
	wantFailure(t, err, sayTooSlow, "raise timeout")
}

func TestClocksStopWhileAPersonIsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, dog := watch(t.Context(), &config.Agent{IdleTimeout: 10 * time.Second, Timeout: time.Minute})
		defer dog.stop()
		time.Sleep(9 * time.Second)
		slow := Request{Approve: func(context.Context, string) (bool, error) {
			time.Sleep(time.Hour)
			return true, nil
		}}
		_, _ = slow.askPerson(ctx, dog, "May I?", func(turn.Event) {})
		for ctx.Err() == nil {
			select {
			case <-time.After(9 * time.Second):
				dog.alive()
			case <-ctx.Done():
			}
		}
		wantEqual(t, time.Since(start), time.Hour+time.Minute)
	})
}

func TestTheAnswerEndsThoughTheServerKeepsTheStreamOpen(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		send(w, chunk("Yes"), "[DONE]")
		<-r.Context().Done()
	})
	wantReply(t, open(t, config.Agent{BaseURL: s.URL}), Request{}, "text_delta Yes")
}

func TestSizesAreBounded(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 1<<20)
	wantReply(t, open(t, config.Agent{BaseURL: serve(t, streams(chunk(long), "[DONE]")).URL}), Request{}, "text_delta "+long)

	for piece, detail := range map[string]string{
		long: "an event of more", "data:" + long + "\n": "an event of more", ":" + long + "\n": "MiB for one",
	} {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, piece)
			}
		})
		if _, err := ask(t, open(t, config.Agent{BaseURL: s.URL}), Request{}); err == nil || !strings.Contains(err.Error(), detail) {
			t.Errorf("got %v, want %q", err, detail)
		}
	}
}

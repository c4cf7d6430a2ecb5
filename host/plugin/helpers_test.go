package plugin_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
)

// account is a supervisor under test, with its log.
type account struct {
	*plugin.Supervisor
	t   testing.TB
	log *syncBuffer
}

func probe(t testing.TB, runtime string) *plugin.Package {
	return plugintest.Package(t, "testdata/probe", runtime)
}

// secondVersion is the probe with another version string.
func secondVersion(t testing.TB, runtime string) *plugin.Package {
	p := probe(t, runtime)
	p.Wasm = bytes.ReplaceAll(p.Wasm, []byte("probe-version-A"), []byte("probe-version-B"))
	p.Native = bytes.ReplaceAll(p.Native, []byte("probe-version-A"), []byte("probe-version-B"))
	return p
}

func open(t testing.TB, loader *plugin.Loader, p *plugin.Package, greeting string) account {
	t.Helper()
	log := &syncBuffer{}
	settings := &abi.Account{Settings: map[string]string{"greeting": greeting}}
	supervisor, err := loader.Open(context.Background(), p, "", settings, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(supervisor.Close)
	return account{supervisor, t, log}
}

// onBoth runs a scenario on each runtime, with an account of the probe.
func onBoth(t *testing.T, scenario func(t *testing.T, runtime string, a account)) {
	t.Parallel()
	for _, runtime := range plugintest.Runtimes {
		t.Run(runtime, func(t *testing.T) {
			scenario(t, runtime, open(t, plugintest.Loader(t), probe(t, runtime), "hello"))
		})
	}
}

func command(what, argument string) *abi.Operation {
	action := &abi.Action{Kind: abi.Action_KIND_SEND, Conversation: &abi.Conversation{Chat: what, Thread: argument}}
	return &abi.Operation{Kind: &abi.Operation_Action{Action: action}}
}

// echo answers a request with its path and an exclamation mark.
func echo(_ context.Context, request *abi.Request) *abi.Response {
	return &abi.Response{Status: 200, Body: []byte(request.Path + "!")}
}

func (a account) try(what, argument string) (*abi.Result, error) {
	return a.Run(context.Background(), command(what, argument), echo)
}

func (a account) do(what, argument string) *abi.Result {
	a.t.Helper()
	result, err := a.try(what, argument)
	if err != nil {
		a.t.Fatalf("%s: %v\n%s", what, err, a.log)
	}
	return result
}

func (a account) ask(what string) string {
	a.t.Helper()
	return a.do(what, "").Message.GetId()
}

// outcome is what Run returned.
type outcome struct {
	result *abi.Result
	err    error
}

// hold starts a relay and returns once it is inside its first request. finish lets it go on.
func (a account) hold() (finish func() outcome) {
	inside, resume, done := make(chan struct{}, 2), make(chan struct{}), make(chan outcome, 1)
	go func() {
		result, err := a.Run(context.Background(), command("relay", "held"), func(ctx context.Context, request *abi.Request) *abi.Response {
			inside <- struct{}{}
			<-resume
			return echo(ctx, request)
		})
		done <- outcome{result, err}
	}()
	<-inside
	return func() outcome {
		close(resume)
		return <-done
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%.2000q does not contain %q", text, want)
		}
	}
}

func failsWith(t testing.TB, err error, wanted ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", wanted)
	}
	contains(t, err.Error(), wanted...)
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

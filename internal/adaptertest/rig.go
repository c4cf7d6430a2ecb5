// Package adaptertest runs a bundled adapter as WASM, behind the host's real network checks,
// against its simulator. It is for tests in the plugin's own folder.
package adaptertest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/media"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
	"github.com/openclawd/openclawd/sdk/sim"
)

// patience is how long a test waits for something that should happen at once.
const patience = time.Minute

// Rig is one account on one simulator. A refusal that the bot earns fails the test, unless the
// test takes it with [Rig.Earned].
type Rig struct {
	*Platform
	Manifest *manifest.Manifest
	Channel  *channel.Channel
	Plugin   *plugin.Supervisor

	events chan *abi.Event
	heard  []string // the ids of the events that Next has returned
	canned chan *http.Response
}

// Start connects the adapter in ./cmd to a simulator, in the variant of that name or else the
// first. The settings, as alternating names and values, go over the variant's.
func Start(t *testing.T, simulator *sim.Simulator, variant string, settings ...string) *Rig {
	t.Helper()
	return Simulate(t, simulator).Account(variant, settings...)
}

// Account connects the adapter in ./cmd, as [Start] does.
func (p *Platform) Account(variantName string, settings ...string) *Rig {
	p.t.Helper()
	named := slices.IndexFunc(p.Profile.Variants, func(v sim.Variant) bool { return v.Name == variantName })
	variant := p.Profile.Variants[max(named, 0)]
	code := plugintest.Package(p.t, "cmd", plugin.Wasm)
	r := &Rig{Platform: p, events: make(chan *abi.Event, 100), canned: make(chan *http.Response, 1)}
	cfg := channel.Config{
		Manifest: code.Manifest,
		Values:   maps.Clone(variant.Settings),
		Key:      make([]byte, 32),
		State:    &memory{},
		Log:      slog.New(slog.NewTextHandler(p.t.Output(), nil)),
		Wrap:     func(next http.RoundTripper) http.RoundTripper { return interceptor{r.canned, next} },
	}
	for pair := range slices.Chunk(settings, 2) {
		cfg.Values[pair[0]] = pair[1]
	}
	var hooks *httptest.Server
	if variant.Webhook {
		hooks = httptest.NewUnstartedServer(nil)
		p.t.Cleanup(hooks.Close)
		cfg.WebhookURL = "http://" + hooks.Listener.Addr().String() + "/hook"
		p.Configure(sim.Options{WebhookURL: cfg.WebhookURL})
	}

	var err error
	r.Manifest = code.Manifest.With(cfg.Settings())
	r.Plugin, err = p.loader().Open(p.t.Context(), code, "", channel.Account(cfg), cfg.Log)
	p.check(err)
	p.t.Cleanup(r.Plugin.Close)
	r.Channel, err = channel.New(cfg, r.Plugin)
	p.check(err)
	if hooks != nil {
		hooks.Config.Handler = r.Channel
		hooks.Start()
	}
	return r
}

// shared is one loader for all of a package's tests, so that they compile their plugin once.
var shared struct {
	sync.Once
	loader *plugin.Loader
	err    error
}

func (p *Platform) loader() *plugin.Loader {
	options := plugin.Options{CacheDir: plugintest.CacheDir(p.t)}
	shared.Do(func() { shared.loader, shared.err = plugin.NewLoader(options) })
	p.check(shared.err)
	return shared.loader
}

// Listen starts to receive, until the test ends or the function that it returns is called.
func (r *Rig) Listen() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var listening sync.WaitGroup
	listening.Go(func() {
		r.Channel.Listen(ctx, func(_ context.Context, events []*abi.Event) error {
			for _, event := range events {
				r.events <- event
			}
			return nil
		})
	})
	stop = func() { cancel(); listening.Wait() }
	r.t.Cleanup(stop)
	return stop
}

// Connect is [Rig.Listen], and waits until events reach the bot.
func (r *Rig) Connect() (stop func()) {
	r.t.Helper()
	stop = r.Listen()
	r.AwaitHealth(channel.Connected)
	r.Await("the bot listens", func(s sim.State) bool { return s.Listening })
	return stop
}

// AwaitHealth waits until the account has a status, and returns the reason for it.
func (r *Rig) AwaitHealth(status channel.Status) string {
	r.t.Helper()
	var health channel.Health
	r.Await("the account's health changes", func(sim.State) bool {
		health = r.Channel.Health()
		return health.Status == status
	})
	return health.Reason
}

// Next returns the next event that the adapter yields.
func (r *Rig) Next() *abi.Event {
	r.t.Helper()
	select {
	case event := <-r.events:
		r.heard = append(r.heard, event.Id)
		return event
	case <-time.After(patience):
		r.t.Fatal("no event came")
		return nil
	}
}

// Hear has a user write, and returns the next event that is no repeat, as the host would.
func (r *Rig) Hear(post sim.Post) *abi.Event {
	r.t.Helper()
	r.Write(post)
	for before := r.heard; ; {
		if event := r.Next(); event.Id == "" || !slices.Contains(before, event.Id) {
			return event
		}
	}
}

// Action returns an action in a place, on the message with this id if there is one.
func Action(kind abi.Action_Kind, place sim.Place, id string) *abi.Action {
	return &abi.Action{
		Kind:         kind,
		Conversation: &abi.Conversation{Chat: place.Chat, Thread: place.Thread, Group: place.Group},
		Message:      &abi.Message{Id: id},
		Content:      &abi.Content{},
		Key:          rand.Text()[:22],
		SinceMs:      time.Now().UnixMilli(),
	}
}

// Do carries out an action whose text is already in the platform's markup.
func (r *Rig) Do(a *abi.Action, text string) *abi.Result {
	return r.do(a, channel.Payload{Text: text, Plain: text})
}

// Upload carries out a media action.
func (r *Rig) Upload(a *abi.Action, file sim.File, caption string) *abi.Result {
	a.File = &abi.File{Name: file.Name, ContentType: file.ContentType, Size: uint64(len(file.Data))}
	address := "data:" + file.ContentType + ";base64," + base64.StdEncoding.EncodeToString(file.Data)
	fetched, err := media.Fetch(r.t.Context(), address, media.Limits{MaxBytes: r.Manifest.Media.MaxBytes})
	r.check(err)
	defer fetched.Close()
	return r.do(a, channel.Payload{Text: caption, Plain: caption, File: fetched})
}

func (r *Rig) do(a *abi.Action, payload channel.Payload) *abi.Result {
	a.Content.Format = cmp.Or(a.Content.Format, r.Manifest.Messages.Format)
	a.Content.Length = uint32(markdown.Length(payload.Text, r.Manifest.Formats[a.Content.Format].Unit))
	result, _ := r.Channel.Do(r.t.Context(), a, payload)
	return result
}

// Must carries out an action that has to succeed, and returns the id of its message.
func (r *Rig) Must(a *abi.Action, text string) string {
	r.t.Helper()
	return r.Expect(r.Do(a, text), abi.Outcome_OUTCOME_DONE).GetMessage().GetId()
}

// Expect ends the test unless a result has this outcome.
func (r *Rig) Expect(result *abi.Result, want abi.Outcome) *abi.Result {
	r.t.Helper()
	if result.Outcome != want {
		r.t.Fatalf("got %v (%s), want %v", result.Outcome, result.Detail, want)
	}
	return result
}

// Answer gives the adapter's next call this answer in the simulator's place. It is for errors that
// the simulator has no way to make. The headers are alternating names and values.
func (r *Rig) Answer(status int, body string, headers ...string) {
	response := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
	for pair := range slices.Chunk(headers, 2) {
		response.Header.Set(pair[0], pair[1])
	}
	r.canned <- response
}

type interceptor struct {
	canned <-chan *http.Response
	next   http.RoundTripper
}

func (i interceptor) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case response := <-i.canned:
		return response, nil
	default:
		return i.next.RoundTrip(request)
	}
}

// memory is a [channel.State].
type memory struct{ values sync.Map }

func (m *memory) Load(_ context.Context, name string) ([]byte, error) {
	value, _ := m.values.Load(name)
	data, _ := value.([]byte)
	return data, nil
}

func (m *memory) Save(_ context.Context, name string, value []byte) error {
	m.values.Store(name, value)
	return nil
}

package adaptertest

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/sdk/sim"
)

// Platform is a running simulator whose errors end the test.
type Platform struct {
	Client  *sim.Client
	Profile sim.Profile

	t      *testing.T
	earned int // refusals that the test has taken
}

// Simulate starts a simulator whose rate limits refill so fast that they are out of the way.
func Simulate(t *testing.T, simulator *sim.Simulator) *Platform {
	t.Helper()
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context())) // it outlives the bot
	t.Cleanup(stop)
	p := &Platform{t: t}
	var err error
	p.Client, err = simulator.Start(ctx)
	p.check(err)
	p.Profile, err = p.Client.Profile(ctx)
	p.check(err)
	p.Configure(sim.Options{Speed: 1e6})
	t.Cleanup(func() {
		if earned := p.Earned(); len(earned) > 0 {
			t.Errorf("the bot earned refusals: %q", earned)
		}
	})
	return p
}

func (p *Platform) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// Configure changes the simulator's options.
func (p *Platform) Configure(options sim.Options) {
	p.t.Helper()
	p.check(p.Client.Configure(p.t.Context(), options))
}

// Open makes a chat or thread.
func (p *Platform) Open(where sim.Where) sim.Place {
	p.t.Helper()
	place, err := p.Client.Open(p.t.Context(), where)
	p.check(err)
	return place
}

// Write has a user write.
func (p *Platform) Write(post sim.Post) sim.Message {
	p.t.Helper()
	message, err := p.Client.Write(p.t.Context(), post)
	p.check(err)
	return message
}

// Stop has a user press the stop button.
func (p *Platform) Stop(place sim.Place) {
	p.t.Helper()
	p.check(p.Client.Stop(p.t.Context(), sim.Stop{Place: place}))
}

// Inject has the platform commit a fault.
func (p *Platform) Inject(fault sim.Fault) {
	p.t.Helper()
	p.check(p.Client.Inject(p.t.Context(), fault))
}

// State returns what has happened so far.
func (p *Platform) State() sim.State {
	p.t.Helper()
	return p.Await("", func(sim.State) bool { return true })
}

// Await returns the first state that satisfies a condition, which what describes.
func (p *Platform) Await(what string, condition func(sim.State) bool) sim.State {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(p.t.Context()), patience)
	defer cancel()
	state, err := p.Client.Await(ctx, condition)
	if err != nil {
		p.t.Fatalf("waiting until %s: %v\ncalls: %+v\nunacknowledged: %q", what, err, state.Calls, state.Unacknowledged)
	}
	return state
}

// Last returns the newest message.
func (p *Platform) Last() *sim.Message {
	p.t.Helper()
	messages := p.State().Messages
	return messages[len(messages)-1]
}

// Count returns how many calls of a name the bot has made.
func (p *Platform) Count(name string) int {
	p.t.Helper()
	return len(slices.DeleteFunc(p.State().Calls, func(call sim.Record) bool { return call.Name != name }))
}

// Earned returns the refusals that the bot has earned since the last time.
func (p *Platform) Earned() (refusals []string) {
	p.t.Helper()
	for _, call := range p.State().Earned()[p.earned:] {
		refusals = append(refusals, call.Refusal)
	}
	p.earned += len(refusals)
	return refusals
}

// Refuses checks that the last calls earned one refusal, whose reason contains want.
func (p *Platform) Refuses(want string) {
	p.t.Helper()
	if earned := p.Earned(); len(earned) != 1 || !strings.Contains(earned[0], want) {
		p.t.Errorf("earned %q, want %q", earned, want)
	}
}

// Call makes a call of the test's own, such as "POST /path", and returns the answer's body.
// The body is JSON unless the headers, which are alternating names and values, say otherwise.
func (p *Platform) Call(route, body string, headers ...string) string {
	p.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(p.t.Context(), method, p.Client.URL+path, strings.NewReader(body))
	p.check(err)
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	p.check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	p.check(err)
	return string(answer)
}

// Equal reports a difference between two values.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

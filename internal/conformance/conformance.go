// Package conformance tests a channel plugin, in any language, against a simulator of its platform.
//
// Each scenario runs a real host, store and runtime. A user writes in the simulator, a scripted
// agent answers, and something may go wrong on the way. Whatever else a scenario looks for, it ends
// by checking that no text was lost or doubled, nothing was left behind and no refusal was earned.
package conformance

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	// speed is how much faster than life the manifest's budgets and the simulator's limits refill.
	speed = 10
	// scenariosPerCore is high because a scenario mostly waits.
	scenariosPerCore = 8
)

// Options say what to test.
type Options struct {
	Package   *plugin.Package
	Runtime   string // plugin.Wasm or plugin.Process
	Loader    *plugin.Loader
	Simulator Simulator
}

// Status is how a scenario ended.
type Status string

// The statuses.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped" // it does not apply to the plugin or its simulator
)

// Result is what came of one scenario. It holds no secret.
type Result struct {
	Scenario string `json:"scenario"`
	Runtime  string `json:"runtime"`
	Status   Status `json:"status"`
	// Reason is what went wrong, or why the scenario does not apply, and Fix what the author must change.
	Reason string `json:"reason,omitempty"`
	Fix    string `json:"fix,omitempty"`
	// Trace is the plugin's calls and the host's log, oldest first.
	Trace []string `json:"trace,omitempty"`
}

// Suite holds the scenarios for one plugin on one runtime.
type Suite struct {
	options   Options
	profile   sim.Profile
	scenarios []scenario
	store     *store.Store
	slots     chan struct{}
	tenants   atomic.Int64 // each scenario is a tenant of its own, so that one store serves all
	closers
}

// Open loads the plugin and reads its simulator's profile.
func Open(ctx context.Context, options Options) (*Suite, error) {
	s := &Suite{options: options, slots: make(chan struct{}, scenariosPerCore*runtime.GOMAXPROCS(0))}
	if options.Simulator.shared() {
		s.slots = make(chan struct{}, 1)
	}
	for _, step := range []func(context.Context) error{s.loadPlugin, s.readProfile, s.openStore} {
		if err := step(ctx); err != nil {
			s.Close()
			return nil, err
		}
	}
	s.scenarios = expand(options.Package.Manifest, s.profile)
	return s, nil
}

// loadPlugin keeps the code compiled between scenarios.
func (s *Suite) loadPlugin(ctx context.Context) error {
	supervisor, err := s.options.Loader.Open(ctx, s.options.Package, s.options.Runtime, &abi.Account{}, nil)
	if err == nil {
		s.onClose(supervisor.Close)
	}
	return err
}

func (s *Suite) readProfile(ctx context.Context) error {
	client, stop, err := s.options.Simulator.start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if s.profile, err = client.Profile(ctx); err != nil {
		return fmt.Errorf("reading the simulator's profile: %w", err)
	}
	if len(s.profile.Variants) == 0 {
		return fmt.Errorf("the profile at %s/_sim/profile has no variants; give one, with the settings that reach the simulator", client.URL)
	}
	return nil
}

func (s *Suite) openStore(ctx context.Context) error {
	path, err := os.MkdirTemp("", "openclawd-conformance-")
	if err != nil {
		return err
	}
	s.onClose(func() { _ = os.RemoveAll(path) })
	dir, err := store.Lock(path)
	if err != nil {
		return err
	}
	s.onClose(dir.Unlock)
	if s.store, err = store.Open(ctx, dir, ""); err == nil {
		s.onClose(s.store.Close)
	}
	return err
}

// Close frees the suite, once no scenario is running.
func (s *Suite) Close() { s.close() }

// Scenarios names the scenarios. The first is the simplest: little else can pass if it fails.
func (s *Suite) Scenarios() []string {
	names := make([]string, len(s.scenarios))
	for i, scenario := range s.scenarios {
		names[i] = scenario.name
	}
	return names
}

// Run plays one scenario. Call it for all at once: it holds back those that are too many.
func (s *Suite) Run(ctx context.Context, name string) Result {
	i := slices.IndexFunc(s.scenarios, func(other scenario) bool { return other.name == name })
	if i < 0 {
		return Result{Scenario: name, Runtime: s.options.Runtime, Status: Failed, Reason: "there is no such scenario"}
	}
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	return s.newTrial(ctx, s.scenarios[i]).run()
}

// closers undo things in the reverse of the order in which they were done.
type closers []func()

func (c *closers) onClose(undo func()) { *c = append(*c, undo) }

func (c *closers) close() {
	for _, undo := range slices.Backward(*c) {
		undo()
	}
	*c = nil
}

// sped returns how long something takes at the suite's speed.
func sped(d time.Duration) time.Duration { return d / speed }

package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	// patience is how long the suite waits for something that takes a moment on an idle machine.
	patience  = 30 * time.Second
	lookEvery = 25 * time.Millisecond
)

// trial is one run of a scenario. Like a test, it ends at once when it fails or does not apply.
type trial struct {
	scenario
	suite *Suite
	ctx   context.Context
	closers

	// A scenario may change these until the host has started.
	manifest *manifest.Manifest
	settings map[string]any // of the channel, by their dotted keys
	where    sim.Where
	askAgain bool // after a restart

	code   *plugin.Package
	tenant string
	rig
	script
	expectations

	trace *trace
	wire  wire
	agent agent
}

func (s *Suite) newTrial(ctx context.Context, sc scenario) *trial {
	m, code := *s.options.Package.Manifest, *s.options.Package
	m.Budgets = slices.Clone(m.Budgets)
	for i := range m.Budgets {
		m.Budgets[i].Per = sped(m.Budgets[i].Per)
	}
	code.Manifest = &m
	return &trial{
		scenario: sc, suite: s, ctx: ctx, manifest: &m, code: &code,
		tenant:   "scenario" + strconv.FormatInt(s.tenants.Add(1), 10),
		settings: map[string]any{"streaming.nativeTransport": sc.native},
		rig:      rig{profile: s.profile},
		trace:    &trace{began: time.Now()},
		agent:    agent{questions: make(chan *question, maxQuestions)},
	}
}

// verdict is the panic with which a trial ends early.
type verdict struct {
	status      Status
	reason, fix string
}

func (t *trial) run() Result {
	defer t.close()
	v := t.judge()
	secrets := redact.New(t.secrets()...)
	result := Result{Scenario: t.name, Runtime: t.suite.options.Runtime, Status: v.status, Reason: secrets.String(v.reason), Fix: v.fix}
	for _, line := range t.trace.read() {
		result.Trace = append(result.Trace, secrets.String(line))
	}
	return result
}

func (t *trial) judge() (v verdict) {
	defer func() {
		switch ending := recover().(type) {
		case nil:
		case verdict:
			v = ending
		default:
			panic(ending)
		}
	}()
	t.check(t.ctx.Err())
	if t.native {
		t.needStream()
	}
	t.play(t)
	t.verify()
	return verdict{status: Passed}
}

// secrets are the values of the plugin's secret settings.
func (t *trial) secrets() []string {
	var secrets []string
	for name, value := range t.profile.Variants[t.variant].Settings {
		if t.manifest.Settings[name].Type == manifest.Secret {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// require fails the trial unless something holds, and says what the author must change.
func (t *trial) require(holds bool, fix, problem string, args ...any) {
	if holds {
		return
	}
	reason := fmt.Sprintf(problem, args...)
	if earned := t.lastState.Earned(); len(earned) > 0 && !strings.Contains(reason, earned[0].Refusal) {
		reason += fmt.Sprintf("\nBefore that, the platform refused %s: %s", earned[0].Name, earned[0].Refusal)
	}
	panic(verdict{Failed, reason, fix})
}

// check fails the trial on an error of the simulator, the config or the host.
func (t *trial) check(err error) {
	switch {
	case err == nil:
	case t.ctx.Err() != nil:
		panic(verdict{status: Failed, reason: "the test was interrupted"})
	case errors.Is(err, sim.ErrUnsupported):
		panic(verdict{status: Skipped, reason: err.Error()})
	default:
		panic(verdict{status: Failed, reason: err.Error()})
	}
}

// need skips the trial unless something holds.
func (t *trial) need(holds bool, otherwise string, args ...any) {
	if !holds {
		panic(verdict{status: Skipped, reason: fmt.Sprintf(otherwise, args...)})
	}
}

func (t *trial) needKey(declared bool, key string) {
	t.need(declared, "the manifest declares no %s", key)
}

func (t *trial) needFeatures(features ...sim.Feature) {
	for _, feature := range features {
		t.need(t.profile.Has(feature), "the simulator's profile offers no %s", feature)
	}
}

// needStream moves the trial to where the native stream exists.
func (t *trial) needStream() {
	t.needKey(t.manifest.Stream != nil, "[stream]")
	t.moveTo(t.manifest.Stream.Where)
	if modes := t.manifest.Stream.Modes; !slices.Contains(modes, "partial") {
		t.settings[modeKey] = modes[0]
	}
}

// moveTo makes the conversation one of those in which a capability exists.
func (t *trial) moveTo(place manifest.Place) {
	if place != manifest.InThreads {
		return
	}
	t.where.Thread = 1
	if !t.profile.Has(sim.DirectThreads) {
		t.needFeatures(sim.GroupThreads)
		t.where.Group = 1
	}
}

// wait returns once something has happened. It gives up early on a plugin that has gone wrong.
func (t *trial) wait(what, fix string, happened func() bool) {
	for deadline := time.Now().Add(patience); ; t.sleep(lookEvery) {
		late := time.Now().After(deadline)
		t.watch()
		if happened() {
			return
		}
		if late {
			t.state()
			t.require(false, fix, "waited %v in vain for %s", patience, what)
		}
	}
}

func (t *trial) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-t.ctx.Done():
		t.check(t.ctx.Err())
	}
}

// methodName is an action as the author knows it, such as "StreamStart".
func methodName(action abi.Action_Kind) string {
	var name strings.Builder
	for word := range strings.SplitSeq(manifest.ActionName(action), "_") {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

// formatName is that of the messages or, in a trial of the native stream, of that.
func (t *trial) formatName() string {
	if t.native {
		return t.manifest.Stream.Format
	}
	return cmp.Or(t.format, t.manifest.Messages.Format)
}

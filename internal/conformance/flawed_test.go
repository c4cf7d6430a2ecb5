package conformance

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
	"github.com/openclawd/openclawd/plugins"
	discordsim "github.com/openclawd/openclawd/plugins/discord/sim"
	matrixsim "github.com/openclawd/openclawd/plugins/matrix/sim"
	slacksim "github.com/openclawd/openclawd/plugins/slack/sim"
	telegramsim "github.com/openclawd/openclawd/plugins/telegram/sim"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/serve"
	"github.com/openclawd/openclawd/sdk/sim"
)

var simulators = map[string]func() *sim.Simulator{
	"discord": discordsim.New, "matrix": matrixsim.New, "slack": slacksim.New, "telegram": telegramsim.New,
}

// TestMain lets the test binary be a simulator, or a bundled plugin with a flaw.
func TestMain(m *testing.M) {
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "sim":
		sim.Main(simulators[args[1]]())
	case len(args) == 3 && args[0] == "adapter":
		serve.Process(func(settings sdk.Settings) sdk.Adapter {
			return flawed{plugins.Adapters[args[1]](settings), flaws[args[2]]}
		})
	default:
		m.Run()
	}
}

// flaw does an operation in an adapter's place. It may have the adapter do this one or another.
type flaw func(op *abi.Operation, do func(*abi.Operation) *abi.Result) *abi.Result

var flaws = map[string]flaw{
	"": func(op *abi.Operation, do func(*abi.Operation) *abi.Result) *abi.Result { return do(op) },
	"edit posts": changeAction(func(a *abi.Action) {
		if a.Kind == abi.Action_KIND_EDIT {
			a.Kind = abi.Action_KIND_SEND
		}
	}),
	"no styles": changeAction(func(a *abi.Action) {
		if a.Content != nil {
			a.Content.Format = abi.PlainFormat
		}
	}),
	"no thread":       changeAction(func(a *abi.Action) { a.Conversation.Thread = "" }),
	"new key":         changeAction(func(a *abi.Action) { a.Key = rand.Text()[:22] }),
	"idle delete":     skipAction(abi.Action_KIND_DELETE),
	"idle stop":       skipAction(abi.Action_KIND_STREAM_STOP),
	"429 is done":     changeOutcome(abi.Outcome_OUTCOME_RETRY_AFTER, abi.Outcome_OUTCOME_DONE),
	"lost is unsent":  changeOutcome(abi.Outcome_OUTCOME_UNKNOWN, abi.Outcome_OUTCOME_UNAVAILABLE),
	"gone is refused": changeOutcome(abi.Outcome_OUTCOME_GONE, abi.Outcome_OUTCOME_REFUSED),
	"edit fails quietly": func(op *abi.Operation, do func(*abi.Operation) *abi.Result) *abi.Result {
		if action := op.GetAction(); action.GetKind() == abi.Action_KIND_EDIT && action.Last {
			return sdk.Done()
		}
		return do(op)
	},
	"random ids":       changeEvent(func(e *abi.Event) { e.Id = rand.Text() }),
	"always addressed": changeEvent(func(e *abi.Event) { e.GetPost().Addressed = true }),
}

func changeAction(change func(*abi.Action)) flaw {
	return func(op *abi.Operation, do func(*abi.Operation) *abi.Result) *abi.Result {
		if action := op.GetAction(); action != nil {
			change(action)
		}
		return do(op)
	}
}

func skipAction(kind abi.Action_Kind) flaw {
	return func(op *abi.Operation, do func(*abi.Operation) *abi.Result) *abi.Result {
		if op.GetAction().GetKind() == kind {
			return sdk.Done()
		}
		return do(op)
	}
}

func changeOutcome(from, to abi.Outcome) flaw {
	return func(op *abi.Operation, do func(*abi.Operation) *abi.Result) *abi.Result {
		result := do(op)
		if result.Outcome == from {
			result.Outcome = to
		}
		return result
	}
}

func changeEvent(change func(*abi.Event)) flaw {
	return func(op *abi.Operation, do func(*abi.Operation) *abi.Result) *abi.Result {
		result := do(op)
		for _, event := range result.GetListening().GetEvents() {
			change(event)
		}
		return result
	}
}

// flawed passes each operation through a flaw. It has no Append.
type flawed struct {
	adapter sdk.Adapter
	flaw    flaw
}

func (f flawed) run(c *sdk.Call, op *abi.Operation) *abi.Result {
	op.Checkpoint = c.Checkpoint
	return f.flaw(op, func(op *abi.Operation) *abi.Result { return sdk.Run(f.adapter, op, c.HTTP) })
}

func (f flawed) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	return f.run(c, &abi.Operation{Kind: &abi.Operation_Action{Action: a}})
}

func (f flawed) Edit(c *sdk.Call, a *abi.Action) *abi.Result         { return f.Send(c, a) }
func (f flawed) Delete(c *sdk.Call, a *abi.Action) *abi.Result       { return f.Send(c, a) }
func (f flawed) Typing(c *sdk.Call, a *abi.Action) *abi.Result       { return f.Send(c, a) }
func (f flawed) StreamStart(c *sdk.Call, a *abi.Action) *abi.Result  { return f.Send(c, a) }
func (f flawed) StreamUpdate(c *sdk.Call, a *abi.Action) *abi.Result { return f.Send(c, a) }
func (f flawed) StreamStop(c *sdk.Call, a *abi.Action) *abi.Result   { return f.Send(c, a) }

func (f flawed) Connect(c *sdk.Call, connect *abi.Connect) *abi.Result {
	return f.run(c, &abi.Operation{Kind: &abi.Operation_Connect{Connect: connect}})
}

func (f flawed) Receive(c *sdk.Call, received *abi.Receive) *abi.Result {
	return f.run(c, &abi.Operation{Kind: &abi.Operation_Receive{Receive: received}})
}

func (f flawed) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	return f.run(c, &abi.Operation{Kind: &abi.Operation_Download{Download: download}})
}

// options test a bundled plugin with a flaw, and with pairs of old and new text swapped in its manifest.
func options(t *testing.T, name, flaw string, edits ...string) Options {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	source := string(plugins.Manifest(name))
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(source, edits[i]) {
			t.Fatalf("the manifest has no %q", edits[i])
		}
		source = strings.ReplaceAll(source, edits[i], edits[i+1])
	}
	code := &plugin.Package{Source: []byte(source), Command: []string{self, "adapter", name, flaw}, Bundled: true}
	if code.Manifest, err = manifest.Parse(code.Source); err != nil {
		t.Fatal(err)
	}
	simulator := Simulator{Command: []string{self, "sim", name}}
	return Options{Package: code, Runtime: plugin.Process, Loader: plugintest.Loader(t), Simulator: simulator}
}

func open(t *testing.T, options Options) *Suite {
	t.Helper()
	suite, err := Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(suite.Close)
	return suite
}

package plugin_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/internal/assemble"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
)

// contained runs an operation that must cost the hostile account its instance, within two seconds
// of CPU, while a bystander keeps working and Go keeps collecting garbage.
func contained(t *testing.T, hostile, bystander account, op *abi.Operation, reason string) {
	t.Helper()
	before := hostile.Stats()
	finish := bystander.hold()
	done := make(chan error)
	go func() {
		_, err := hostile.Run(t.Context(), op, echo)
		done <- err
	}()
	var err error
	for waiting := true; waiting; {
		equal(t, bystander.do("relay", "on").Message.GetId(), "on!!")
		runtime.GC()
		select {
		case err = <-done:
			waiting = false
		case <-time.After(300 * time.Millisecond):
		}
	}
	failsWith(t, err, "plugin probe: ", reason)
	if failure, ok := errors.AsType[*plugin.Error](err); !ok || failure.Party != plugin.Author {
		t.Errorf("%v is not put down to the author", err)
	}
	after := hostile.Stats()
	equal(t, after.Restarts, before.Restarts+1)
	if used := after.CPU - before.CPU; used > 2*time.Second {
		t.Errorf("it used %v of CPU", used)
	}
	equal(t, finish().err, nil)
	equal(t, bystander.Stats().Restarts, 0)
}

func TestAHostilePluginCostsOnlyItsOwnInstance(t *testing.T) {
	onBoth(t, func(t *testing.T, runtime string, bystander account) {
		reasons := map[string]string{"loop": "without answering", "flood": "", "exit": "status 3", "recurse": "", "hoard": ""}
		if runtime == plugin.Wasm {
			reasons["sleep"] = "without answering"
		}
		for attack, reason := range reasons {
			t.Run(attack, func(t *testing.T) {
				hostile := open(t, plugintest.Loader(t), probe(t, runtime), "back")
				victim := hostile.hold()
				contained(t, hostile, bystander, command(attack, ""), reason)
				failsWith(t, victim().err, reason)
				equal(t, hostile.ask("greet"), "back")
				if size := len(hostile.log.String()); size > 128<<10 {
					t.Errorf("the log has %d bytes", size)
				}
				if attack == "hoard" {
					contains(t, hostile.log.String(), "memory")
				}
			})
		}
	})
}

func TestGarbageFramesCostOnlyTheInstance(t *testing.T) {
	frames := func(frames ...*abi.PluginFrame) []byte {
		encoded, _ := (&abi.PluginBatch{Frames: frames}).MarshalVT()
		return encoded
	}
	result := func(op uint64) *abi.PluginFrame {
		return &abi.PluginFrame{Op: op, Body: &abi.PluginFrame_Result{Result: &abi.Result{}}}
	}
	swarm := result(1)
	swarm.GetResult().Listening = &abi.Listening{Events: slices.Repeat([]*abi.Event{{}}, 1<<18)}
	lies := map[string][]byte{
		"its ":                      bytes.Repeat([]byte{0xff}, 100),
		"not a PluginBatch":         {0x08, 1},
		"left 1 operations":         nil,
		"operation 7, which":        frames(result(7)),
		"operation 1, which":        frames(result(1), result(1)),
		"no request, result or log": frames(&abi.PluginFrame{Op: 1}),
		"fields":                    frames(swarm),
		"8388609":                   []byte("too much"),
	}
	onBoth(t, func(t *testing.T, runtime string, bystander account) {
		loader, liar := plugintest.Loader(t), plugintest.Package(t, "testdata/liar", runtime)
		for reason, lie := range lies {
			contained(t, open(t, loader, liar, ""), bystander, &abi.Operation{Checkpoint: lie}, reason)
		}
	})
}

// handMade is a third party's module whose exchange runs this code. The given functions come first.
func handMade(t *testing.T, code []byte, functions ...assemble.Function) *plugin.Package {
	size := []byte{assemble.I32}
	functions = append(functions,
		assemble.Function{Name: abi.ExportBuffer, Params: size, Results: size, Code: assemble.Const(0)},
		assemble.Function{Name: abi.ExportExchange, Params: size, Results: []byte{assemble.I64}, Code: code},
	)
	p := probe(t, plugin.Wasm)
	p.Wasm, p.Bundled = assemble.Module{Functions: functions, Pages: 1024}.Bytes(), false
	return p
}

func TestHandMadeModulesAreContained(t *testing.T) {
	t.Parallel()
	const unreachable, drop = 0x00, 0x1a
	callFirst := []byte{0x10, 0, unreachable}
	wasi := func(name string, params int) assemble.Function {
		types := bytes.Repeat([]byte{assemble.I32}, params)
		return assemble.Function{Module: "wasi_snapshot_preview1", Name: name, Params: types, Results: types[:1]}
	}
	// untilRefused repeats a grow instruction until it fails, and then divides by zero.
	untilRefused := func(grow ...[]byte) []byte {
		return assemble.Forever([]byte{0x41, 1}, slices.Concat(grow...), []byte{0x41, 1, 0x6a, 0x6e, drop})
	}
	attacks := map[string]struct {
		module *plugin.Package
		reason string
	}{
		"recursion":     {handMade(t, callFirst, assemble.Function{Code: []byte{0x10, 0}}), "overflowed its stack"},
		"memory growth": {handMade(t, untilRefused([]byte{0x41, 32, 0x40, 0})), "divide by zero"},
		"table growth":  {handMade(t, untilRefused([]byte{0xd0, 0x70}, assemble.Const(1<<12), []byte{0xfc, 15, 0})), "divide by zero"},
		"wild answer":   {handMade(t, []byte{0x42, 0x7f}), "outside the module's memory"},
		"work in an import": {
			handMade(t, assemble.Forever([]byte{0x41, 0}, assemble.Const(64<<20), []byte{0x10, 0, drop}), wasi("random_get", 2)),
			"without answering",
		},
	}
	loader := plugintest.Loader(t)
	bystander := open(t, loader, probe(t, plugin.Wasm), "")
	for name, attack := range attacks {
		t.Run(name, func(t *testing.T) {
			contained(t, open(t, loader, attack.module, ""), bystander, command("", ""), attack.reason)
		})
	}
}

func TestAStartThatNeverEndsIsStopped(t *testing.T) {
	t.Parallel()
	p := handMade(t, []byte{0x42, 0}, assemble.Function{Name: abi.ExportInitialize, Code: assemble.Forever()})
	_, err := open(t, plugintest.Loader(t), p, "").try("", "")
	failsWith(t, err, "starting", "without answering")
}

func TestAModuleThatExhaustsTheCompilerCostsOnlyAChild(t *testing.T) {
	t.Parallel()
	// Every local is live across every branch, which makes the compiler's work their product.
	const locals = 4000
	code := bytes.Repeat([]byte{0x23, 0, 0x04, 0x40, 0x0b}, 50_000)
	for local := range locals {
		code = append(binary.AppendUvarint(append(code, 0x20), uint64(local)), 0x24, 0)
	}
	bomb := handMade(t, []byte{0x00}, assemble.Function{Locals: locals, Code: code})
	_, err := plugintest.Loader(t).Open(t.Context(), bomb, "", nil, nil)
	failsWith(t, err, "takes more than", "author")
}

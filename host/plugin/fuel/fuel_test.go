package fuel_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/openclawd/openclawd/host/plugin/fuel"
	"github.com/openclawd/openclawd/host/plugin/internal/assemble"
)

type (
	function = assemble.Function
	module   = assemble.Module
)

var (
	one = []byte{assemble.I32}
	two = []byte{assemble.I32, assemble.I32}

	errStopped = errors.New("stopped by the meter")
)

// only is a module whose function "run" has this code, and takes and returns an i32.
func only(code ...[]byte) module {
	return module{Pages: 16, TableSize: 4, Functions: []function{{Name: "run", Params: one, Results: one, Code: slices.Concat(code...)}}}
}

// programs each compute something from their argument.
var programs = map[string]module{
	"an early return from nested blocks": only([]byte{0x02, 0x40, 0x20, 0, 0x04, 0x40, 0x41, 7, 0x0f, 0x0b, 0x0b, 0x41, 9}),
	"a branch table to the function's label": only([]byte{
		0x02, 0x7f, 0x41, 5, 0x20, 0, 0x0e, 1, 0, 1, 0x0b, 0x41, 1, 0x6a,
	}),
	"a loop with a parameter": only([]byte{
		0x41, 0, 0x03, 0, 0x41, 3, 0x6a, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x41, 0, 0x4a, 0x0d, 0, 0x0b,
	}),
	"bulk memory": only([]byte{0x41, 0, 0x41, 1, 0x20, 0, 0xfc, 11, 0, 0x41, 8, 0x41, 0, 0x41, 4, 0xfc, 10, 0, 0, 0x41, 8, 0x28, 2, 0}),
	"imports, tables and two results": {TableSize: 2, Elements: []byte{0, 2}, Functions: []function{
		{Module: "env", Name: "double", Params: one, Results: one},
		{Params: one, Results: two, Code: []byte{0x20, 0, 0x10, 0, 0x20, 0, 0x0f}},
		{Params: one, Results: one, Code: []byte{0x20, 0, 0x10, 1, 0x6a, 0x24, 0, 0x23, 0}},
		{Name: "run", Params: one, Results: one, Code: []byte{0x20, 0, 0x41, 1, 0x11, 0, 0, 0x41, 0, 0x11, 0, 0}},
	}},
}

var runaways = map[string]module{
	"a loop": only(assemble.Forever()),
	"recursion that never goes deep": only([]byte{
		0x20, 0, 0x04, 0x40, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x10, 0, 0x1a, 0x20, 0, 0x10, 0, 0x1a, 0x0b, 0x41, 0,
	}),
	"bulk fills with no loop": only(
		bytes.Repeat(slices.Concat([]byte{0x41, 0, 0x41, 0}, assemble.Const(1<<20), []byte{0xfc, 11, 0}), 200), []byte{0x41, 0},
	),
}

// run calls "run", and stops it at the given tick of the meter.
func run(binary []byte, argument uint64, stopAt int) (result uint64, deepest uint32, err error) {
	ctx := context.Background()
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter().WithMemoryLimitPages(32))
	defer runtime.Close(ctx)
	tick := func(depth uint32) {
		deepest = max(deepest, depth)
		if stopAt--; stopAt == 0 {
			panic(errStopped)
		}
	}
	double := func(n uint32) uint32 { return 2 * n }
	_, _ = runtime.NewHostModuleBuilder(fuel.ImportModule).NewFunctionBuilder().WithFunc(tick).Export(fuel.ImportName).Instantiate(ctx)
	_, _ = runtime.NewHostModuleBuilder("env").NewFunctionBuilder().WithFunc(double).Export("double").Instantiate(ctx)
	instance, err := runtime.Instantiate(ctx, binary)
	if err != nil {
		return 0, 0, err
	}
	if instance.ExportedFunction("run") == nil {
		return 0, 0, errors.New("nothing to run")
	}
	results, err := instance.ExportedFunction("run").Call(ctx, argument)
	return append(results, 0)[0], deepest, err
}

func inject(t *testing.T, m module) []byte {
	t.Helper()
	metered, err := fuel.Inject(m.Bytes(), "env")
	if err != nil {
		t.Fatal(err)
	}
	return metered
}

func TestMeteringChangesNoResult(t *testing.T) {
	for name, program := range programs {
		for _, argument := range []uint64{0, 1, 3, 500_000} {
			want, _, wantErr := run(program.Bytes(), argument, -1)
			got, _, err := run(inject(t, program), argument, -1)
			if got != want || err != nil || wantErr != nil {
				t.Errorf("%s of %d: got %d, %v; want %d, %v", name, argument, got, err, want, wantErr)
			}
		}
	}
}

func TestEveryWayToRunLongReachesTheHost(t *testing.T) {
	for name, runaway := range runaways {
		if _, _, err := run(inject(t, runaway), 60, 2); !errors.Is(err, errStopped) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDepthIsGivenBackOnEveryWayOut(t *testing.T) {
	for name, exit := range map[string][]byte{"the end": nil, "return": {0x0f}, "a branch": {0x0c, 0}} {
		m := only(assemble.Forever([]byte{0x10, 1}))
		m.Functions = append(m.Functions, function{Code: exit})
		if _, deepest, _ := run(inject(t, m), 0, 3); deepest == 0 || deepest > 2000 {
			t.Errorf("after %s the depth reached %d", name, deepest)
		}
	}
}

func TestWhatCouldEscapeTheMeterIsRefused(t *testing.T) {
	cases := map[string][]byte{
		"not a WebAssembly module": []byte("#!/bin/sh"),
		"no global 1":              only([]byte{0x23, 1}).Bytes(),
		"no function 2":            only([]byte{0x10, 2}).Bytes(),
		"no function 1":            module{TableSize: 1, Elements: []byte{1}, Functions: []function{{}}}.Bytes(),
		"no label 1":               only([]byte{0x0c, 1}).Bytes(),
		"no type 1":                only([]byte{0x11, 1, 0}).Bytes(),
		"opcode 0xfd":              only([]byte{0xfd, 0}).Bytes(),
		"opcode 0x12":              only([]byte{0x12, 0}).Bytes(),
		"ref.func":                 only([]byte{0xd2, 0}).Bytes(),
		"after the end":            only([]byte{0x0b, 0x01}).Bytes(),
		"nests blocks":             only(bytes.Repeat([]byte{0x02, 0x40}, 20_000)).Bytes(),
		"too many locals":          module{Functions: []function{{Locals: 1 << 31}}}.Bytes(),
		"too many table entries":   module{TableSize: 1 << 27}.Bytes(),
		"may import only":          module{Functions: []function{{Module: fuel.ImportModule, Name: fuel.ImportName}}}.Bytes(),
		"section 13":               append(module{}.Bytes(), 13, 1, 0),
		"section 1 ":               append(module{}.Bytes(), 1, 1, 0),
		"cut short":                append(module{}.Bytes(), 11, 100, 1),
	}
	for want, binary := range cases {
		if _, err := fuel.Inject(binary, "env"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzInject checks that whatever is accepted ends or can be stopped, and that what ends gives the
// result that it gave before.
func FuzzInject(f *testing.F) {
	for _, program := range programs {
		f.Add(program.Bytes())
	}
	f.Add(runaways["a loop"].Bytes())
	f.Add(runaways["recursion that never goes deep"].Bytes())
	f.Fuzz(func(t *testing.T, binary []byte) {
		metered, err := fuel.Inject(binary, "env")
		if err != nil {
			return
		}
		got, _, err := run(metered, 30, 1)
		if errors.Is(err, errStopped) || bytes.Contains(binary, []byte{0xfc, 15}) { // table.grow is capped on purpose
			return
		}
		if want, _, wantErr := run(binary, 30, -1); wantErr == nil && (err != nil || got != want) {
			t.Errorf("got %d, %v; want %d", got, err, want)
		}
	})
}

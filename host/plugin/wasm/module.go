// Package wasm runs plugins as WebAssembly in wazero, metered by package fuel. A guest has clocks,
// randomness and an output stream, and nothing else.
package wasm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/openclawd/openclawd/abi"
)

const (
	// MaxMemory caps a guest's linear memory.
	MaxMemory = 128 << 20
	pageSize  = 64 << 10

	// maxCompileWorkers keeps a trial within its memory on a machine with many cores.
	maxCompileWorkers = 4

	features = api.CoreFeaturesV2 &^ api.CoreFeatureSIMD
	i32, i64 = api.ValueTypeI32, api.ValueTypeI64
)

// Module is a compiled plugin. It has a wazero runtime to itself, so closing it frees everything.
type Module struct {
	cache    wazero.CompilationCache
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
}

// Compile meters and compiles a module, keeping the results in cacheDir, which must be
// private. A module that is not trusted is first tried in a child process: see [RunTrial].
func Compile(ctx context.Context, cacheDir string, source []byte, trusted bool) (*Module, error) {
	entry, cached := cacheEntry(cacheDir, source)
	compileEntry := func() (*Module, error) {
		if !trusted {
			if err := tryOnce(ctx, entry, source); err != nil {
				return nil, err
			}
		}
		metered, err := meterOnce(entry, source)
		if err != nil {
			return nil, err
		}
		return compile(ctx, entry, metered)
	}
	module, err := compileEntry()
	if err != nil && cached && ctx.Err() == nil && os.RemoveAll(entry) == nil {
		module, err = compileEntry() // the entry may have been damaged
	}
	if err != nil {
		_ = os.RemoveAll(entry) // what is left is pruned later
		return nil, err
	}
	prune(cacheDir)
	return module, nil
}

func compile(ctx context.Context, entry string, metered []byte) (*Module, error) {
	cache, err := wazero.NewCompilationCacheWithDir(entry)
	if err != nil {
		return nil, err
	}
	config := limited(wazero.NewRuntimeConfig()).WithCompilationCache(cache)
	m := &Module{cache: cache, runtime: wazero.NewRuntimeWithConfig(ctx, config)}
	workers := min(runtime.GOMAXPROCS(0), maxCompileWorkers)
	m.compiled, err = m.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, workers), metered)
	if err == nil {
		err = errors.Join(m.link(ctx), m.checkExports())
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func limited(config wazero.RuntimeConfig) wazero.RuntimeConfig {
	return config.WithCoreFeatures(features).WithMemoryLimitPages(MaxMemory / pageSize).WithDebugInfoEnabled(false)
}

func (m *Module) checkExports() error {
	if m.compiled.ExportedMemories()[abi.ExportMemory] == nil {
		return fmt.Errorf("the module does not export its memory as %q", abi.ExportMemory)
	}
	functions := m.compiled.ExportedFunctions()
	if initialize := functions[abi.ExportInitialize]; initialize != nil && !hasType(initialize, nil, nil) {
		return fmt.Errorf("the module's %s must take and return nothing", abi.ExportInitialize)
	}
	if functions["_start"] != nil && functions[abi.ExportInitialize] == nil {
		return errors.New("the module is a command, not a library; in Go, build it with -buildmode=c-shared")
	}
	for name, result := range map[string]api.ValueType{abi.ExportBuffer: i32, abi.ExportExchange: i64} {
		if f := functions[name]; f == nil || !hasType(f, []api.ValueType{i32}, []api.ValueType{result}) {
			return fmt.Errorf("the module must export %s(i32) -> i32 and %s(i32) -> i64", abi.ExportBuffer, abi.ExportExchange)
		}
	}
	return nil
}

func hasType(f api.FunctionDefinition, params, results []api.ValueType) bool {
	return slices.Equal(f.ParamTypes(), params) && slices.Equal(f.ResultTypes(), results)
}

// Close frees the module, whose guests must all be closed.
func (m *Module) Close() {
	// Neither holds anything that can fail to close.
	_ = m.runtime.Close(context.Background())
	_ = m.cache.Close(context.Background())
}

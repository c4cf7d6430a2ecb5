package wasm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/tetratelabs/wazero"

	"github.com/openclawd/openclawd/host/plugin/helper"
)

// A compiler can be made to take any amount of time and memory, or to crash, so a stranger's module
// is compiled in a child. The host then only loads the result from the cache.
const (
	// TrialRole is the helper role whose work is [RunTrial].
	TrialRole = "compile"

	// A Go module takes about 40 bytes of memory to compile for each of its own.
	baseTrialMemory    = 128 << 20
	trialMemoryPerByte = 100
	maxTrialMemory     = 2 << 30

	trialTime  = time.Minute
	passedFile = "passed"
)

func tryOnce(ctx context.Context, entry string, source []byte) error {
	passed := filepath.Join(entry, passedFile)
	if _, err := os.Stat(passed); err == nil {
		return nil
	}
	child, err := helper.Command(ctx, TrialRole, entry)
	if err != nil {
		return err
	}
	child.Stdin = bytes.NewReader(source)
	complaint, err := child.CombinedOutput()
	switch {
	case err == nil:
		return os.WriteFile(passed, nil, 0o600)
	case ctx.Err() != nil:
		return ctx.Err()
	case len(complaint) > 0:
		return errors.New(firstLine(string(complaint)))
	}
	return fmt.Errorf("compiling the module: %w", err)
}

// RunTrial validates the module on standard input, meters it, and compiles it into the cache entry
// that args names. It gives up at the limits of time and memory, so the process must then exit.
func RunTrial(args []string) error {
	source, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	limit := min(baseTrialMemory+trialMemoryPerByte*uint64(len(source)), maxTrialMemory)
	debug.SetMemoryLimit(int64(limit / 4 * 3))
	done := make(chan error, 1)
	go func() { done <- trial(context.Background(), args[0], source) }()

	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	poll, deadline := time.Tick(10*time.Millisecond), time.After(trialTime)
	for {
		select {
		case err := <-done:
			return err
		case <-deadline:
			return fmt.Errorf("the module takes more than %v to compile", trialTime)
		case <-poll:
			if metrics.Read(memory); memory[0].Value.Uint64() > limit {
				return fmt.Errorf("the module takes more than %d MiB to compile", limit>>20)
			}
		}
	}
}

func trial(ctx context.Context, entry string, source []byte) error {
	metered, err := meterOnce(entry, source)
	if err != nil {
		return err
	}
	if err := validate(ctx, source); err != nil {
		return fmt.Errorf("the module is not valid: %w", err)
	}
	_, err = compile(ctx, entry, metered)
	return err
}

// validate uses the interpreter, which is wazero's cheapest way to check a module.
func validate(ctx context.Context, source []byte) error {
	runtime := wazero.NewRuntimeWithConfig(ctx, limited(wazero.NewRuntimeConfigInterpreter()))
	defer runtime.Close(ctx)
	_, err := runtime.CompileModule(ctx, source)
	return err
}

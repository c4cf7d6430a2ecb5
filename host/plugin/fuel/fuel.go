// Package fuel rewrites a WebAssembly module so that it cannot run for long without calling the host.
//
// Every function entry, loop head and bulk memory operation draws on a counter, by an upper bound
// on the work that can follow it. When the counter runs out the module calls an import, in which
// the host may stop it and Go may collect garbage. A second counter follows the depth of the stack.
//
// The rewriter understands WebAssembly 2.0 without SIMD, and refuses everything else. It drops
// custom sections, caps what a runtime's memory limit leaves out, and simplifies two shapes of Go's
// that are dear to meter and to load: its jumps and its data.
package fuel

import (
	"bytes"
	"fmt"
)

// The import that a rewritten module calls, with the type (depth: i32) -> ().
const (
	ImportModule = "openclawd_meter"
	ImportName   = "tick"
)

// MaxDepth is the depth at which the host should stop a module. A frame counts for about as many
// bytes as it can take, so this allows some thousands of ordinary calls.
const MaxDepth = 16 << 20

// Limits on a module, all well above what compilers produce.
const (
	MaxModuleBytes = 64 << 20

	maxTypes       = 1 << 13
	maxArity       = 64 // parameters, and results
	maxImports     = 128
	maxFunctions   = 1 << 17
	maxTables      = 4
	maxTableSize   = 1 << 17 // also for all element segments together
	maxGlobals     = 1 << 12
	maxExports     = 1 << 12
	maxSegments    = 1 << 17
	maxBodyBytes   = 4 << 20
	maxLocals      = 1 << 12 // in one function
	maxTotalLocals = 1 << 22
	maxNesting     = 1 << 14
)

// One unit of fuel pays for one byte of code. A tank lasts some microseconds in ordinary code,
// and about a tenth of a second if every instruction misses the cache.
const (
	tank      = 4 << 20
	frameCost = 512
	localCost = 32
)

var header = []byte("\x00asm\x01\x00\x00\x00")

// Inject returns the module with metering added. It may import functions from importModule and
// nothing else. Inject checks every index that could reach the meter, but not types: the result
// still has to be validated.
func Inject(module []byte, importModule string) (metered []byte, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			metered, err = nil, cause
		default:
			panic(cause)
		}
	}()
	if len(module) > MaxModuleBytes {
		refuse("the module is larger than %d MiB", MaxModuleBytes>>20)
	}
	body, ok := bytes.CutPrefix(module, header)
	if !ok {
		refuse("this is not a WebAssembly module of version 1")
	}
	r := rewriter{importModule: importModule}
	r.out = append(make([]byte, 0, len(module)+len(module)/4), header...)
	r.sections(split(body))
	return r.out, nil
}

// refusal unwinds the rewriter from however deep it found a fault.
type refusal struct{ error }

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

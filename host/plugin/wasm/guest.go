package wasm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/plugin/fuel"
)

// Guest is an instance of a module. Only CPU may be called concurrently with its other methods.
type Guest struct {
	ctx    context.Context // carries the guest to its imports, and stops it when done
	output io.Writer
	born   time.Time
	clock  cpuClock
	// stopped is why an import ended the running call.
	stopped error

	memory           *memory
	module           api.Module
	buffer, exchange api.Function
	stack            [1]uint64
}

type guestKey struct{}

// Start instantiates the module. The guest is stopped if it is running when ctx ends, or takes
// more than [abi.MaxExchangeCPU] over its start or over one exchange.
func (m *Module) Start(ctx context.Context, output io.Writer) (*Guest, error) {
	memory, err := reserveMemory()
	if err != nil {
		return nil, err
	}
	g := &Guest{output: output, born: time.Now(), memory: memory}
	g.ctx = context.WithValue(ctx, guestKey{}, g)

	g.clock.start()
	defer g.clock.stop()
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions(abi.ExportInitialize)
	g.module, err = m.runtime.InstantiateModule(memory.attach(g.ctx), m.compiled, config)
	if err != nil {
		memory.release()
		return nil, g.explain(err)
	}
	g.buffer, g.exchange = g.module.ExportedFunction(abi.ExportBuffer), g.module.ExportedFunction(abi.ExportExchange)
	return g, nil
}

// Exchange hands the guest a batch. The answer is the guest's own memory, valid until the next call.
// After an error the guest can only be closed.
func (g *Guest) Exchange(batch []byte) ([]byte, error) {
	g.clock.start()
	defer g.clock.stop()

	address, err := g.call(g.buffer, len(batch))
	if err != nil {
		return nil, err
	}
	if !g.module.Memory().Write(uint32(address), batch) {
		return nil, errors.New(abi.ExportBuffer + " returned an address outside the module's memory")
	}
	span, err := g.call(g.exchange, len(batch))
	if err != nil {
		return nil, err
	}
	answer, ok := g.module.Memory().Read(uint32(span>>32), uint32(span))
	if !ok {
		return nil, errors.New(abi.ExportExchange + " returned an answer outside the module's memory")
	}
	return answer, nil
}

func (g *Guest) call(function api.Function, size int) (uint64, error) {
	g.stack[0] = uint64(size)
	if err := function.CallWithStack(g.ctx, g.stack[:]); err != nil {
		return 0, g.explain(err)
	}
	return g.stack[0], nil
}

func (g *Guest) explain(err error) error {
	if g.stopped != nil {
		return g.stopped
	}
	return errors.New("it trapped: " + firstLine(err.Error()))
}

// CPU is the processor time that the guest has used.
func (g *Guest) CPU() time.Duration { return time.Duration(g.clock.total.Load()) }

// Close frees the guest.
func (g *Guest) Close() {
	_ = g.module.Close(context.Background()) // it has no files that could fail to close
	g.memory.release()
}

// tick is the meter's import.
func (g *Guest) tick(depth uint32) {
	if depth > fuel.MaxDepth {
		g.stop(errors.New("it overflowed its stack"))
	}
	g.checkTime()
}

func (g *Guest) checkTime() {
	if g.ctx.Err() != nil {
		g.stop(context.Cause(g.ctx))
	}
	if g.clock.elapsed() > abi.MaxExchangeCPU {
		g.stop(fmt.Errorf("it used more than %v of CPU without answering", abi.MaxExchangeCPU))
	}
}

// stop unwinds the guest from inside an import. wazero turns the panic into the call's error.
func (g *Guest) stop(cause error) {
	g.stopped = cause
	panic(cause)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return fmt.Sprintf("%.300s", line)
}

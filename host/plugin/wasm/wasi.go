package wasm

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tetratelabs/wazero/api"

	"github.com/openclawd/openclawd/host/plugin/fuel"
)

// The host has a WASI of its own because the meter cannot see into an import, and wazero's can
// sleep or work at length. Each function here does bounded work and then checks the time.
const wasiModule = "wasi_snapshot_preview1"

type errno = uint64

const (
	success errno = 0
	badFile errno = 8
)

const maxWriteVectors = 16

// system is a guest and its memory, as an import sees them.
type system struct {
	*Guest
	linear api.Memory
}

type wasiFunction struct {
	params []api.ValueType
	call   func(s system, args []uint64) errno
}

var wasiFunctions = map[string]wasiFunction{
	"args_get":          {[]api.ValueType{i32, i32}, nothing},
	"args_sizes_get":    {[]api.ValueType{i32, i32}, noStrings},
	"clock_res_get":     {[]api.ValueType{i32, i32}, clockResolution},
	"clock_time_get":    {[]api.ValueType{i32, i64, i32}, clockTime},
	"environ_get":       {[]api.ValueType{i32, i32}, nothing},
	"environ_sizes_get": {[]api.ValueType{i32, i32}, noStrings},
	"fd_write":          {[]api.ValueType{i32, i32, i32, i32}, write},
	"poll_oneoff":       {[]api.ValueType{i32, i32, i32, i32}, poll},
	"proc_exit":         {[]api.ValueType{i32}, exit},
	"random_get":        {[]api.ValueType{i32, i32}, random},
	"sched_yield":       {nil, nothing},
}

// needsFile lists the rest of WASI, which standard libraries import and which always fails.
var needsFile = strings.Fields(`
	fd_advise fd_allocate fd_close fd_datasync fd_fdstat_get fd_fdstat_set_flags fd_fdstat_set_rights
	fd_filestat_get fd_filestat_set_size fd_filestat_set_times fd_pread fd_prestat_dir_name fd_prestat_get
	fd_pwrite fd_read fd_readdir fd_renumber fd_seek fd_sync fd_tell
	path_create_directory path_filestat_get path_filestat_set_times path_link path_open path_readlink
	path_remove_directory path_rename path_symlink path_unlink_file
	sock_accept sock_recv sock_send sock_shutdown`)

// link provides the module's imports.
func (m *Module) link(ctx context.Context) error {
	wasi := m.runtime.NewHostModuleBuilder(wasiModule)
	for _, imported := range m.compiled.ImportedFunctions() {
		module, name, _ := imported.Import()
		if module != wasiModule {
			continue
		}
		function, known := wasiFunctions[name]
		if slices.Contains(needsFile, name) {
			function, known = wasiFunction{imported.ParamTypes(), noFile}, true
		}
		results := []api.ValueType{i32}
		if name == "proc_exit" {
			results = nil
		}
		if !known || !hasType(imported, function.params, results) {
			return fmt.Errorf("the module imports %.64q, which WASI does not have with that type", name)
		}
		wasi.NewFunctionBuilder().WithGoModuleFunction(function, function.params, results).Export(name)
	}
	meter := m.runtime.NewHostModuleBuilder(fuel.ImportModule)
	tick := func(ctx context.Context, args []uint64) { guestOf(ctx).tick(uint32(args[0])) }
	meter.NewFunctionBuilder().WithGoFunction(api.GoFunc(tick), []api.ValueType{i32}, nil).Export(fuel.ImportName)

	if _, err := wasi.Instantiate(ctx); err != nil {
		return err
	}
	_, err := meter.Instantiate(ctx)
	return err
}

func guestOf(ctx context.Context) *Guest { return ctx.Value(guestKey{}).(*Guest) }

func (f wasiFunction) Call(ctx context.Context, caller api.Module, stack []uint64) {
	guest := guestOf(ctx)
	stack[0] = f.call(system{guest, caller.Memory()}, stack)
	guest.checkTime()
}

// bytes returns a part of the guest's memory. Only the low half of an i32 argument is defined.
func (s system) bytes(address, size uint64) []byte {
	part, ok := s.linear.Read(uint32(address), uint32(size))
	if !ok {
		s.stop(errors.New("it gave WASI an address outside its memory"))
	}
	return part
}

func nothing(system, []uint64) errno { return success }

func noFile(system, []uint64) errno { return badFile }

func noStrings(s system, args []uint64) errno {
	clear(s.bytes(args[0], 4))
	clear(s.bytes(args[1], 4))
	return success
}

func clockResolution(s system, args []uint64) errno {
	binary.LittleEndian.PutUint64(s.bytes(args[1], 8), uint64(time.Microsecond))
	return success
}

func clockTime(s system, args []uint64) errno {
	const realtime = 0
	var now time.Duration
	if uint32(args[0]) == realtime {
		now = time.Duration(time.Now().UnixNano())
	} else {
		now = time.Since(s.born) + time.Second // Go's runtime refuses a clock that reads 0
	}
	binary.LittleEndian.PutUint64(s.bytes(args[2], 8), uint64(now.Truncate(time.Microsecond)))
	return success
}

func write(s system, args []uint64) errno {
	if file := uint32(args[0]); file != 1 && file != 2 {
		return badFile
	}
	var written uint32
	count := min(uint32(args[2]), maxWriteVectors)
	for vector := range slices.Chunk(s.bytes(args[1], 8*uint64(count)), 8) {
		address, size := binary.LittleEndian.Uint32(vector), binary.LittleEndian.Uint32(vector[4:])
		_, _ = s.output.Write(s.bytes(uint64(address), uint64(size))) // a lost log line is not the guest's concern
		written += size
	}
	binary.LittleEndian.PutUint32(s.bytes(args[3], 4), written)
	return success
}

// poll returns at once with no event, so a guest that tries to wait spends its CPU allowance. It
// cannot be a trap: Go's runtime sleeps for a moment before it prints a fatal error.
func poll(s system, args []uint64) errno {
	clear(s.bytes(args[3], 4))
	return success
}

func exit(s system, args []uint64) errno {
	s.stop(fmt.Errorf("it exited with status %d", uint32(args[0])))
	return success
}

func random(s system, args []uint64) errno {
	for part := range slices.Chunk(s.bytes(args[0], args[1]), 1<<20) {
		_, _ = rand.Read(part) // never fails
		s.checkTime()
	}
	return success
}

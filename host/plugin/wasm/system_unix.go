//go:build linux || darwin

package wasm

import (
	"context"
	"os"
	"time"

	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"
)

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}

// memory is a guest's linear memory, outside Go's heap: it grows without copying, takes only the
// pages that are touched, and goes back to the system at once.
type memory struct{ reserved []byte }

func reserveMemory() (*memory, error) {
	reserved, err := unix.Mmap(-1, 0, MaxMemory, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return &memory{reserved}, os.NewSyscallError("mmap", err)
}

func (m *memory) attach(ctx context.Context) context.Context {
	allocate := func(_, _ uint64) experimental.LinearMemory { return m }
	return experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(allocate))
}

func (m *memory) Reallocate(size uint64) []byte {
	usable := m.reserved[:size:size]
	if size > 0 && unix.Mprotect(usable, unix.PROT_READ|unix.PROT_WRITE) != nil {
		return nil
	}
	return usable
}

// Free leaves the work to release, because wazero does not call it after every failed start.
func (*memory) Free() {}

func (m *memory) release() { _ = unix.Munmap(m.reserved) }

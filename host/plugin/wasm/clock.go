package wasm

import (
	"runtime"
	"sync/atomic"
	"time"
)

// quickCall is how long a call is timed by the wall clock, which costs no system call.
const quickCall = 2 * time.Millisecond

// cpuClock measures the processor time of calls into a guest. Once a call is no longer quick, it
// pins it to a thread and reads that thread's clock, so that a busy machine cannot make an honest
// guest look like a runaway.
type cpuClock struct {
	total atomic.Int64

	began    time.Time
	pinned   bool
	pinnedAt time.Duration // on the thread's clock
}

func (c *cpuClock) start() { c.began = time.Now() }

func (c *cpuClock) elapsed() time.Duration {
	if c.pinned {
		return quickCall + threadTime() - c.pinnedAt
	}
	if wall := time.Since(c.began); wall < quickCall {
		return wall
	}
	runtime.LockOSThread()
	c.pinned, c.pinnedAt = true, threadTime()
	return quickCall
}

func (c *cpuClock) stop() {
	c.total.Add(int64(c.elapsed()))
	if c.pinned {
		c.pinned = false
		runtime.UnlockOSThread()
	}
}

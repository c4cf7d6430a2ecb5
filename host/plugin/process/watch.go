package process

import (
	"fmt"
	"time"

	"github.com/openclawd/openclawd/abi"
)

const (
	watchInterval = 200 * time.Millisecond
	maxThreads    = 128
)

type usage struct {
	cpu     time.Duration
	threads int
}

func (c *child) usage() usage {
	select {
	case <-c.exited:
	default:
		if now, ok := readUsage(c.pid); ok {
			c.lastCPU.Store(int64(now.cpu))
			return now
		}
	}
	return usage{cpu: time.Duration(c.lastCPU.Load())}
}

// watch stops a child that hangs in an exchange, or burns CPU during one or between two.
// It counts its own ticks, so that a suspended machine is not taken for a hang.
func (g *Guest) watch() {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	var (
		progress uint64
		cpuThen  time.Duration
		stalled  time.Duration
	)
	for {
		select {
		case <-g.ctx.Done():
			return
		case <-ticker.C:
		}
		now := g.child.usage()
		stalled += watchInterval
		if latest := g.progress.Load(); latest != progress {
			progress, cpuThen, stalled = latest, now.cpu, 0
		}
		switch exchanging := progress%2 == 1; {
		case now.cpu-cpuThen > abi.MaxExchangeCPU:
			g.stop(fmt.Errorf("it used more than %v of CPU without answering", abi.MaxExchangeCPU))
		case exchanging && stalled >= abi.MaxExchangeWait:
			g.stop(fmt.Errorf("it did not answer within %v", abi.MaxExchangeWait))
		case now.threads > maxThreads:
			g.stop(fmt.Errorf("it started more than %d threads", maxThreads))
		}
	}
}

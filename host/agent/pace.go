package agent

import (
	"sync"
	"sync/atomic"
	"time"
)

// Waking up for a delta costs far more than parsing it. So when many streams are open they stop
// between reads and all go on at one tick, and each wake-up finds several deltas.
const (
	unpacedStreams = 30
	busyStreams    = 1000
	longestPause   = 100 * time.Millisecond
)

// pace is shared by the whole process, as the CPU is.
var pace pacer

type pacer struct {
	streams atomic.Int64

	mu   sync.Mutex
	tick chan struct{} // closed at the next tick; nil while nobody waits
}

// pause is the time between ticks, or 0 if streams are few enough to be read at once.
func (p *pacer) pause() time.Duration {
	streams := p.streams.Load()
	if streams <= unpacedStreams {
		return 0
	}
	return longestPause * time.Duration(min(streams, busyStreams)) / busyStreams
}

// wait returns at the next tick.
func (p *pacer) wait() {
	p.mu.Lock()
	if p.tick == nil {
		p.tick = make(chan struct{})
		time.AfterFunc(p.pause(), p.wake)
	}
	tick := p.tick
	p.mu.Unlock()
	<-tick
}

func (p *pacer) wake() {
	p.mu.Lock()
	tick := p.tick
	p.tick = nil
	p.mu.Unlock()
	close(tick)
}

package agent

import (
	"math"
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

func (p *pacer) busy() bool { return p.streams.Load() > unpacedStreams }

// pause is the time between ticks. It rises steeply at first, because a pause that is shorter
// than the gap between two deltas saves nothing.
func (p *pacer) pause() time.Duration {
	load := float64(min(p.streams.Load(), busyStreams)) / busyStreams
	return time.Duration(math.Sqrt(load) * float64(longestPause))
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

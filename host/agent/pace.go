package agent

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Waking up for a delta costs far more than parsing it, and a chat shows only a frame a second. So
// when many streams are open, each rests between reads for as long as its text keeps coming and
// is not needed. One timer looks at all of them.
const (
	unpacedStreams = 10
	// beat is the grid that the timer and the previews' frames keep to, so that one wake-up serves many.
	// A whole number of beats comes to just over a second, the usual pace.
	beat           = 48 * time.Millisecond
	streamsPerBeat = 500
	longestTick    = 2 * beat
)

// pace is shared by the whole process, as the CPU is.
var (
	pace      pacer
	firstBeat = time.Now()
)

type pacer struct {
	streams atomic.Int64

	mu       sync.Mutex
	joined   []*pacedBody // since the last tick
	watching bool
}

func (p *pacer) busy() bool { return canRest && p.streams.Load() > unpacedStreams }

// tick is the time between two looks, each of which costs a system call for each stream.
func (p *pacer) tick() time.Duration {
	return min(beat*time.Duration(1+p.streams.Load()/streamsPerBeat), longestTick)
}

// OnBeat returns when to do what is due at a time: then, or under load at the next beat.
func OnBeat(due time.Time) time.Time {
	if !pace.busy() {
		return due
	}
	return due.Add(beat - due.Sub(firstBeat)%beat)
}

// join has a body looked at until it is closed.
func (p *pacer) join(b *pacedBody) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.joined = append(p.joined, b)
	if !p.watching {
		p.watching = true
		go p.watch()
	}
}

// watch ends rests, and returns when no body is left.
func (p *pacer) watch() {
	var bodies []*pacedBody
	for {
		tick := p.tick()
		time.Sleep(tick - time.Since(firstBeat)%beat)
		p.mu.Lock()
		bodies, p.joined = append(bodies, p.joined...), nil
		p.watching = len(bodies) > 0
		p.mu.Unlock()
		if len(bodies) == 0 {
			return
		}
		nextTick := time.Now().Add(tick)
		bodies = slices.DeleteFunc(bodies, func(b *pacedBody) bool { return !b.look(nextTick) })
	}
}

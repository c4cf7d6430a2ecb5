package channel

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/egress"
)

// fastestBeat keeps a mistaken interval from flooding a platform.
const fastestBeat = 20 * time.Millisecond

// pulse decides when a connection needs a keep-alive or a ping, and when it is dead.
// It does no I/O and takes the time as input.
type pulse struct {
	changed chan struct{} // signals that something is due earlier than was said

	mu        sync.Mutex
	silence   time.Duration // as the plugin gave it; 0 for the default
	lastHeard time.Time
	pinged    bool // since lastHeard
	// stalled is set while the host is not reading. Nothing can be heard then, and that is no fault of the peer's.
	stalled   bool
	keepAlive *abi.KeepAlive
	nextBeat  time.Time
	awaiting  bool // an ack for the last beat
}

// duty is what a connection needs now.
type duty struct {
	message *abi.SocketMessage
	ping    bool
	dead    string    // why
	next    time.Time // when to ask again
}

func newPulse(silence time.Duration, now time.Time) *pulse {
	return &pulse{changed: make(chan struct{}, 1), silence: silence, lastHeard: now}
}

func (p *pulse) heard(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastHeard, p.pinged = now, false
}

func (p *pulse) stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled = true
}

func (p *pulse) flow(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled, p.lastHeard = false, now
}

// acknowledges reports whether data is the answer to a keep-alive, and notes it.
func (p *pulse) acknowledges(data []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	matches := egress.Matches(p.keepAlive.GetAck(), data)
	p.awaiting = p.awaiting && !matches
	return matches
}

// keep starts or changes the keep-alive. One with the same interval keeps the rhythm.
func (p *pulse) keep(keepAlive *abi.KeepAlive, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if keepAlive.EveryMs != p.keepAlive.GetEveryMs() {
		p.nextBeat, p.awaiting = now.Add(milliseconds(keepAlive.FirstMs)), false
		select {
		case p.changed <- struct{}{}:
		default:
		}
	}
	p.keepAlive = keepAlive
}

func (p *pulse) due(now time.Time) duty {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stalled {
		p.lastHeard, p.awaiting = now, false
	}
	every := milliseconds(p.keepAlive.GetEveryMs())
	silence := cmp.Or(p.silence, max(defaultSilence, 2*every))
	deadline := p.lastHeard.Add(silence)
	if !now.Before(deadline) {
		return duty{dead: fmt.Sprintf("nothing arrived for %v", silence)}
	}
	if every == 0 {
		return p.pingDue(now, deadline.Add(-silence/2), deadline)
	}
	var due duty
	if !now.Before(p.nextBeat) {
		if p.awaiting {
			return duty{dead: "a keep-alive was not acknowledged"}
		}
		due.message = p.keepAlive.Message
		p.awaiting = !p.stalled && len(p.keepAlive.Ack.GetEquals()) > 0
		p.nextBeat = now.Add(max(every, fastestBeat))
	}
	due.next = p.nextBeat
	if deadline.Before(due.next) {
		due.next = deadline
	}
	return due
}

func (p *pulse) pingDue(now, halfway, deadline time.Time) duty {
	if now.Before(halfway) {
		return duty{next: halfway}
	}
	due := duty{ping: !p.pinged, next: deadline}
	p.pinged = true
	return due
}

package sim

import (
	"math"
	"time"
)

// Limit is a rate limit of the platform. Equal limits share one count.
type Limit struct {
	Name  string
	Calls int
	Per   time.Duration
	// Burst makes the limit a token bucket of this size. Without it, Per is a sliding window.
	Burst int
}

// For returns a limit like l with a count of its own, such as a chat's.
func (l Limit) For(key string) Limit {
	l.Name += " " + key
	return l
}

// Throttle charges the call to its limits. If one of them or a fault forbids it, Throttle charges
// nothing and returns how long the bot must wait.
func (c *Call) Throttle(limits ...Limit) time.Duration {
	now := time.Now()
	if wait := c.forcedWait(now); wait > 0 {
		return wait
	}
	return c.world.take(now, limits...)
}

// take charges a call to every limit, or to none and returns the wait.
func (w *World) take(now time.Time, limits ...Limit) (wait time.Duration) {
	for _, limit := range limits {
		if left, next := w.room(limit, now); left == 0 {
			wait = max(wait, next)
		}
	}
	if wait > 0 {
		return wait
	}
	for _, limit := range limits {
		w.meters[limit].charge(w.scaled(limit), now)
	}
	return 0
}

// Room returns how many calls a limit allows now, and how long it is until it allows one more.
func (w *World) Room(limit Limit) (calls int, next time.Duration) { return w.room(limit, time.Now()) }

func (w *World) room(limit Limit, now time.Time) (int, time.Duration) {
	if w.meters[limit] == nil {
		w.meters[limit] = &meter{}
	}
	return w.meters[limit].room(w.scaled(limit), now)
}

func (w *World) scaled(limit Limit) Limit {
	limit.Per = time.Duration(float64(limit.Per) / w.options.Speed)
	return limit
}

// meter holds, in order, the times at which the calls charged to a limit stop counting.
type meter struct{ freed []time.Time }

func (m *meter) room(limit Limit, now time.Time) (int, time.Duration) {
	for len(m.freed) > 0 && !m.freed[0].After(now) {
		m.freed = m.freed[1:]
	}
	size := limit.Calls
	if limit.Burst > 0 {
		size = limit.Burst
	}
	if len(m.freed) == 0 {
		return size, 0
	}
	return size - len(m.freed), m.freed[0].Sub(now)
}

func (m *meter) charge(limit Limit, now time.Time) {
	if limit.Burst == 0 {
		m.freed = append(m.freed, now.Add(limit.Per))
		return
	}
	// A bucket regains its tokens one after another.
	start := now
	if len(m.freed) > 0 {
		start = m.freed[len(m.freed)-1]
	}
	m.freed = append(m.freed, start.Add(limit.Per/time.Duration(limit.Calls)))
}

// Seconds rounds a wait up to whole seconds, as a Retry-After header gives it.
func Seconds(wait time.Duration) int { return int(math.Ceil(wait.Seconds())) }

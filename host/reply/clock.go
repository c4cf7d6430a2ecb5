package reply

import (
	"slices"
	"sort"
	"time"
)

// clock is the machine's time. A timer fires at its own deadline, however late that is noticed, so
// nothing depends on how often the machine is asked.
type clock struct {
	now    time.Time
	timers []*timer // by deadline, then by age
}

type timer struct {
	at   time.Time
	fire func()
}

func (c *clock) after(d time.Duration, fire func()) *timer {
	t := &timer{at: c.now.Add(d), fire: fire}
	i := sort.Search(len(c.timers), func(i int) bool { return c.timers[i].at.After(t.at) })
	c.timers = slices.Insert(c.timers, i, t)
	return t
}

// cancel stops a timer, which may be nil or have fired.
func (c *clock) cancel(t *timer) {
	if i := slices.Index(c.timers, t); i >= 0 {
		c.timers = slices.Delete(c.timers, i, i+1)
	}
}

// advance fires every timer that is due. Time never goes back.
func (c *clock) advance(to time.Time) {
	for len(c.timers) > 0 && !c.timers[0].at.After(to) {
		t := c.timers[0]
		c.timers, c.now = c.timers[1:], t.at
		t.fire()
	}
	if to.After(c.now) {
		c.now = to
	}
}

// deadline is when the next timer fires; zero for never.
func (c *clock) deadline() time.Time {
	if len(c.timers) == 0 {
		return time.Time{}
	}
	return c.timers[0].at
}

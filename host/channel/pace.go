package channel

import (
	"context"
	"math/rand/v2"
	"time"
)

// backoff is a wait that doubles with each failure.
type backoff struct{ first, most time.Duration }

var (
	// afterPassing paces reconnects, and new tries at storing or reading data.
	afterPassing = backoff{250 * time.Millisecond, 30 * time.Second}
	// afterLasting paces reconnects while somebody has to act. Platforms punish repeated bad logins.
	afterLasting = backoff{2 * time.Minute, 30 * time.Minute}
	// afterCrash paces new tries on a fresh instance.
	afterCrash = backoff{50 * time.Millisecond, 30 * time.Second}
)

// delay is the wait after that many failures in a row: between half and all of its step, so that
// accounts which fell together do not return together.
func (b backoff) delay(failures int) time.Duration {
	step := min(b.first<<min(failures-1, 16), b.most)
	return step/2 + rand.N(step/2)
}

// The least time from the start of one poll to the next, when it brought no new events.
// A long poll takes longer anyway. These are for one that returns at once.
const (
	movedPollGap = 100 * time.Millisecond // its cursor moved
	idlePollGap  = time.Second
)

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

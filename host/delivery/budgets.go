package delivery

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

// fastestPace is the shortest time between two frames, however generous the platform.
const fastestPace = 300 * time.Millisecond

// Budgets holds one account's rate limits, which all of its turns share. It is safe for
// concurrent use.
//
// There is no queue. An urgent call books the next free slot of an account's budget, even one in
// the future, and a preview only takes a slot that leaves others free. So first frames and finals
// go first, in order, and previews share what is left at a pace that is the same for every turn.
type Budgets struct {
	mu         sync.Mutex
	limits     []limit
	clearAt    map[bucket]time.Time // when each bucket is full again
	pausedTo   map[pause]time.Time
	previewing int // turns that have a preview
	sweepAt    int // the number of entries at which those in the past are dropped
}

// limit is a manifest's budget as a token bucket.
type limit struct {
	actions []abi.Action_Kind
	scope   manifest.BudgetScope
	every   time.Duration
	burst   int
	// perAction leaves out the calls that an action makes after its first.
	perAction bool
}

// bucket is a limit's share for one chat, or for the account.
type bucket struct {
	limit int
	chat  string
}

// pause is what a retry-after covers. Its zero fields match everything.
type pause struct {
	chat   string
	action abi.Action_Kind
}

// claim is a call as the budgets see it.
type claim struct {
	action abi.Action_Kind
	chat   string
	group  bool
	urgent bool
}

// NewBudgets returns full budgets. An accountRate above 0 replaces the platform's calls a second.
func NewBudgets(declared []manifest.Budget, accountRate float64) *Budgets {
	b := &Budgets{clearAt: map[bucket]time.Time{}, pausedTo: map[pause]time.Time{}}
	b.Configure(declared, accountRate)
	return b
}

// Configure replaces the limits. What has been spent stays spent.
func (b *Budgets) Configure(declared []manifest.Budget, accountRate float64) {
	if accountRate > 0 && !slices.ContainsFunc(declared, func(d manifest.Budget) bool { return d.Adjustable }) {
		declared = append(slices.Clone(declared), manifest.Budget{
			Actions: []string{"send", "edit", "append", "delete", "media", "stream_start", "stream_update", "stream_stop"},
			Scope:   manifest.PerAccount, Calls: 2, Per: time.Second, Burst: 1, Adjustable: true,
		})
	}
	limits := make([]limit, len(declared))
	for i, d := range declared {
		rate, burst := d.Calls/d.Per.Seconds(), float64(d.Burst)
		if d.Adjustable && accountRate > 0 {
			rate, burst = accountRate, math.Ceil(burst*accountRate/rate)
		}
		limits[i] = limit{scope: d.Scope, every: time.Duration(float64(time.Second) / rate), burst: int(burst), perAction: d.PerAction}
		for _, name := range d.Actions {
			limits[i].actions = append(limits[i].actions, manifest.ActionNamed(name))
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limits = limits
}

// buckets yields each limit that a call draws on, with the call's bucket of it.
func (b *Budgets) buckets(c claim) func(yield func(*limit, bucket) bool) {
	return func(yield func(*limit, bucket) bool) {
		for i := range b.limits {
			l := &b.limits[i]
			if !slices.Contains(l.actions, c.action) || l.scope == manifest.PerGroup && !c.group {
				continue
			}
			if !yield(l, l.bucket(i, c.chat)) {
				return
			}
		}
	}
}

func (l *limit) bucket(index int, chat string) bucket {
	if l.scope == manifest.PerAccount {
		return bucket{limit: index}
	}
	return bucket{limit: index, chat: chat}
}

// spare is how many calls of the burst a claim must leave for urgent ones.
func (l *limit) spare(c claim) int {
	switch {
	case c.urgent:
		return 0
	case l.scope == manifest.PerAccount:
		return l.burst / 2
	default:
		return min(1, l.burst-1)
	}
}

// openings returns when the chat's own limits and every pause allow a call, and when the
// account's limits do.
func (b *Budgets) openings(c claim) (own, shared time.Time) {
	own = b.pausedUntil(c)
	for l, key := range b.buckets(c) {
		at := b.clearAt[key].Add(-time.Duration(l.burst-1-l.spare(c)) * l.every)
		if l.scope == manifest.PerAccount {
			shared = latest(shared, at)
		} else {
			own = latest(own, at)
		}
	}
	return own, shared
}

func (b *Budgets) pausedUntil(c claim) time.Time {
	if len(b.pausedTo) == 0 {
		return time.Time{}
	}
	inChat := latest(b.pausedTo[pause{chat: c.chat}], b.pausedTo[pause{c.chat, c.action}])
	everywhere := latest(b.pausedTo[pause{}], b.pausedTo[pause{action: c.action}])
	return latest(inChat, everywhere)
}

// nextFrame returns when a turn whose last call began at last may show another frame.
func (b *Budgets) nextFrame(c claim, last time.Time) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	pace := fastestPace
	for l := range b.buckets(c) {
		if l.scope == manifest.PerAccount {
			pace = max(pace, l.every*time.Duration(b.previewing))
		} else {
			pace = max(pace, l.every)
		}
	}
	return latest(last.Add(pace), latest(b.openings(c)))
}

// book returns when a call may be made. If booked, its slot is paid for; if not, ask again then.
func (b *Budgets) book(c claim, now time.Time) (at time.Time, booked bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	own, shared := b.openings(c)
	if own.After(now) {
		return own, false
	}
	if shared.After(now) && !c.urgent {
		return shared, false
	}
	at = latest(now, shared)
	for l, key := range b.buckets(c) {
		b.clearAt[key] = latest(b.clearAt[key], at).Add(l.every)
	}
	b.sweep(now)
	return at, true
}

// paused returns the end of the pauses that cover a call.
func (b *Budgets) paused(c claim) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pausedUntil(c)
}

// settle charges the HTTP calls that an action made beyond its first. The platform may have
// counted the last of them as late as now, so the buckets are taken to have, too.
func (b *Budgets) settle(c claim, calls int, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for l, key := range b.buckets(c) {
		var extra time.Duration
		if !l.perAction {
			extra = time.Duration(max(calls-1, 0)) * l.every
		}
		b.clearAt[key] = latest(b.clearAt[key].Add(extra), now.Add(l.every))
	}
}

// assumeSpent empties the buckets of a chat and its account, for when what was spent is not known.
func (b *Budgets) assumeSpent(chat string, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, l := range b.limits {
		key := l.bucket(i, chat)
		b.clearAt[key] = latest(b.clearAt[key], now.Add(time.Duration(l.burst)*l.every))
	}
}

// obey holds back the calls that a platform's pause covers.
func (b *Budgets) obey(c claim, p *abi.Pause, now time.Time) {
	var key pause
	if p.Scope == abi.Pause_SCOPE_CHAT || p.Scope == abi.Pause_SCOPE_CHAT_ACTION {
		key.chat = c.chat
	}
	if p.Scope == abi.Pause_SCOPE_ACTION || p.Scope == abi.Pause_SCOPE_CHAT_ACTION {
		key.action = c.action
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pausedTo[key] = latest(b.pausedTo[key], now.Add(time.Duration(p.Ms)*time.Millisecond))
}

// share counts a turn in or out of those that divide the account's budgets.
func (b *Budgets) share(turns int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.previewing += turns
}

// sweep forgets full buckets and past pauses, each time that their number has doubled.
func (b *Budgets) sweep(now time.Time) {
	if len(b.clearAt)+len(b.pausedTo) < b.sweepAt {
		return
	}
	maps.DeleteFunc(b.clearAt, func(_ bucket, at time.Time) bool { return at.Before(now) })
	maps.DeleteFunc(b.pausedTo, func(_ pause, at time.Time) bool { return at.Before(now) })
	b.sweepAt = 2*(len(b.clearAt)+len(b.pausedTo)) + 64
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// earliest takes the zero time to mean never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

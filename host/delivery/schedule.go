package delivery

import (
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/reply"
)

// lookEvery is the shortest time between two renderings that found nothing new to show.
const lookEvery = 100 * time.Millisecond

// pacing is when a turn may next act.
type pacing struct {
	lastCall    time.Time // when the last call on a post began
	easedTo     time.Time // until when previews give way, because the last call was slow
	lookedAt    time.Time // when a rendering last found nothing new
	throttledTo time.Time // until when more text cannot lead to a call
	sharing     bool      // the turn counts among those that divide the account's budgets

	booked   abi.Action_Kind // a call whose slot is paid for
	bookedAt time.Time

	backOffTo   time.Time
	faults      int // calls in a row that met a passing fault
	faultySince time.Time
	adaptations int // calls in a row that the platform wanted made differently
}

// Next returns the call to make now. Without one it returns when to ask again, which is zero if
// only an event can change anything.
func (t *Turn) Next(now time.Time) (call *Call, wake time.Time) {
	if t.health != broken {
		call, wake = t.next(now)
	}
	if t.health == broken {
		t.finish()
	}
	return call, wake
}

func (t *Turn) next(now time.Time) (*Call, time.Time) {
	defer t.containPanic()
	t.advance(now)
	t.throttledTo = time.Time{}
	t.refresh()
	call, wake := t.choose()
	if call != nil {
		t.issue(call)
		return call, time.Time{}
	}
	ended := t.plan.Ending != "" || t.stopped
	if ended && wake.IsZero() {
		t.finish()
		return nil, time.Time{}
	}
	return nil, t.roundUp(earliest(wake, t.plan.Deadline))
}

// roundUp returns the first time on the turn's clock of whole milliseconds that is not before at.
func (t *Turn) roundUp(at time.Time) time.Time {
	if at.IsZero() {
		return at
	}
	return t.start.Add((at.Sub(t.start) + time.Millisecond - 1).Truncate(time.Millisecond))
}

func (t *Turn) finish() {
	t.done = true
	if t.sharing {
		t.sharing = false
		t.account.Budgets.share(-1)
	}
}

// choose takes the calls in order of worth: whatever puts a message in the chat or completes it,
// then removals, then a preview's next frame, then typing.
func (t *Turn) choose() (*Call, time.Time) {
	if t.health == givenUp {
		return nil, time.Time{}
	}
	if t.now.Before(t.backOffTo) {
		t.throttledTo = t.backOffTo
		return nil, t.backOffTo
	}
	wake := t.rollStreams()

	var stalest *reply.Message
	for i := t.settled; i < len(t.plan.Messages); i++ {
		t.keepOrder(i)
		m := t.plan.Messages[i]
		p := t.current[m.ID]
		if !t.previews(m, p) {
			if call := t.callFor(m); call != nil {
				return t.afford(call)
			}
		} else if p.checked != m || t.needsRefresh(p) {
			if stalest == nil || p.updatedAt.Before(t.current[stalest.ID].updatedAt) {
				stalest = &m
			}
		}
		if i == t.settled && m.State != reply.Live {
			t.settled++
		}
	}
	if call := t.removal(); call != nil {
		return t.afford(call)
	}
	if stalest != nil {
		call, frameAt := t.nextFrame(*stalest)
		return call, earliest(wake, frameAt)
	}
	call, typingAt := t.nextTyping()
	return call, earliest(wake, typingAt)
}

// previews reports whether a message is in the chat and still changing, so that its calls can wait.
func (t *Turn) previews(m reply.Message, p *post) bool {
	if m.State != reply.Live || p == nil || t.frozen(m) {
		return false
	}
	return p.State == shown || p.State == streaming && !p.Fixed
}

// nextFrame renders a preview only once its frame is due.
func (t *Turn) nextFrame(m reply.Message) (*Call, time.Time) {
	if !t.sharing {
		t.sharing = true
		t.account.Budgets.share(1)
	}
	if due := t.frameDue(m); t.now.Before(due) {
		t.throttledTo = due
		return nil, due
	}
	if call := t.callFor(m); call != nil {
		return t.afford(call)
	}
	t.throttledTo = t.now.Add(lookEvery)
	return nil, t.throttledTo
}

func (t *Turn) frameDue(m reply.Message) time.Time {
	kind := abi.Action_KIND_EDIT
	switch {
	case t.current[m.ID].State == streaming:
		kind = abi.Action_KIND_STREAM_UPDATE
	case m.Transport == reply.Append:
		kind = abi.Action_KIND_APPEND
	}
	due := t.account.Budgets.nextFrame(t.claim(kind, false), t.lastCall)
	return latest(due, latest(t.easedTo, t.lookedAt.Add(lookEvery)))
}

// TextCanWait reports whether text may be applied later than it came. Blocks end where the agent
// pauses, and text that is held back would look like a pause.
func (t *Turn) TextCanWait() bool { return !t.blocks && t.health != broken }

// TextDue is when more text could next be shown. It is zero if the turn has no pace to wait for.
func (t *Turn) TextDue() time.Time {
	if !t.TextCanWait() {
		return time.Time{}
	}
	if !t.throttledTo.IsZero() {
		return t.roundUp(t.throttledTo)
	}
	var due time.Time
	for _, m := range t.plan.Messages[t.settled:] {
		if t.previews(m, t.current[m.ID]) {
			due = earliest(due, t.frameDue(m))
		}
	}
	return t.roundUp(due)
}

func (t *Turn) claim(kind abi.Action_Kind, urgent bool) claim {
	return claim{action: kind, chat: t.destination.Chat, group: t.destination.Group, urgent: urgent}
}

// afford returns the call if the budgets allow it now, and otherwise when they may.
func (t *Turn) afford(call *Call) (*Call, time.Time) {
	c := t.claim(call.Action.Kind, call.urgent)
	at := t.bookedAt
	// A slot that a pause has since covered is lost, or all that waited would go at once at its end.
	if t.booked != c.action || t.account.Budgets.paused(c).After(at) {
		var booked bool
		t.booked = abi.Action_KIND_UNSPECIFIED
		if at, booked = t.account.Budgets.book(c, t.now); booked {
			t.booked, t.bookedAt = c.action, at
		}
	}
	if t.now.Before(at) {
		if call.post != nil {
			t.throttledTo = at
		}
		return nil, at
	}
	t.booked = abi.Action_KIND_UNSPECIFIED
	return call, time.Time{}
}

// rollStreams has the machine seal each stream that nears the end of its lifetime, and returns
// when an open stream next needs attention.
func (t *Turn) rollStreams() (wake time.Time) {
	stream := t.account.Manifest.Stream
	if stream == nil {
		return wake
	}
	rolled := false
	for _, m := range t.plan.Messages[t.settled:] {
		p := t.current[m.ID]
		if !t.previews(m, p) || p.State != streaming {
			continue
		}
		if refreshAt := p.updatedAt.Add(stream.Refresh); t.now.Before(refreshAt) {
			wake = earliest(wake, refreshAt)
		}
		endAt := t.at(p.SinceMs).Add(stream.Lifetime * 4 / 5)
		switch {
		case stream.Lifetime == 0 || p.rolling:
		case t.now.Before(endAt):
			wake = earliest(wake, endAt)
		default:
			p.rolling, rolled = true, true
			t.setback(m.ID, reply.StreamEnding)
		}
	}
	if rolled {
		t.refresh()
	}
	return wake
}

// needsRefresh reports whether a stream would soon vanish for lack of updates.
func (t *Turn) needsRefresh(p *post) bool {
	if p.State != streaming {
		return false
	}
	refresh := t.account.Manifest.Stream.Refresh
	return refresh > 0 && !t.now.Before(p.updatedAt.Add(refresh)) && !t.lookedAt.After(p.updatedAt.Add(refresh))
}

package delivery

import (
	"cmp"
	"fmt"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/delivery/ledger"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

const (
	firstBackOff = 200 * time.Millisecond
	maxBackOff   = 30 * time.Second
	// maxBlindBackOff is longer, because each blind resend may put another copy in the chat.
	maxBlindBackOff = 10 * time.Minute
	// maxOutage is how long a turn waits for a platform before it is recorded as failed.
	maxOutage = 12 * time.Hour
	// After a call that took longer than slowCall, a preview waits three times the excess, up to
	// maxEase. On an overloaded platform or machine, previews thus make room for first frames and finals.
	slowCall, maxEase = 250 * time.Millisecond, 2 * time.Second
	// maxAdaptations ends a turn whose platform objects to every form of a call.
	maxAdaptations = 20
)

// Report takes in a call's result. httpCalls is how many calls the plugin made for it.
func (t *Turn) Report(c *Call, result *abi.Result, httpCalls int, now time.Time) {
	defer t.containPanic()
	t.advance(now)
	t.refresh()
	claim := t.claim(c.Action.Kind, c.urgent)
	t.account.Budgets.settle(claim, httpCalls, now)
	if result.Pause.GetMs() > 0 {
		t.account.Budgets.obey(claim, result.Pause, now.Add(time.Millisecond))
	}
	p := c.post
	if p == nil {
		t.typed(c, result.Outcome)
		return
	}
	t.easedTo = t.now.Add(min(3*(t.now.Sub(t.lastCall)-slowCall), maxEase))
	mayExist := c.repeats || result.Outcome == abi.Outcome_OUTCOME_UNKNOWN && !t.isDraft(p)
	if c.makes() && result.Outcome != abi.Outcome_OUTCOME_DONE && !mayExist {
		p.State, p.Streamed = absent, false
	}

	outcome := result.Outcome
	switch {
	case outcome == abi.Outcome_OUTCOME_GONE && c.Action.Kind == abi.Action_KIND_LOOK_UP:
		p.State, p.Streamed = absent, false // which says nothing of whether sends work again
	case outcome == abi.Outcome_OUTCOME_DONE:
		t.faults, t.adaptations = 0, 0
		t.acknowledge(c, p, result.Message)
	case outcome == abi.Outcome_OUTCOME_RETRY_AFTER || outcome == abi.Outcome_OUTCOME_UNAVAILABLE:
		t.backOff(result, maxBackOff)
	case outcome == abi.Outcome_OUTCOME_UNKNOWN:
		t.doubt(c, p, result)
	case outcome == abi.Outcome_OUTCOME_UNAUTHORIZED:
		t.fail(c, result)
	default:
		t.faults = 0
		t.adapt(c, p, result)
	}
	if c.Store || result.Outcome != abi.Outcome_OUTCOME_DONE {
		t.save(p)
	}
}

// acknowledge records what a successful call did.
func (t *Turn) acknowledge(c *Call, p *post, named *abi.Message) {
	if named.GetId() != "" {
		p.Id = named.Id
	}
	if len(named.GetCheckpoint()) > 0 {
		p.Checkpoint = named.Checkpoint
	}
	switch kind := c.Action.Kind; {
	case kind == abi.Action_KIND_DELETE:
		p.State = gone
	case c.makes() || kind == abi.Action_KIND_LOOK_UP:
		t.found(c, p)
	case kind == abi.Action_KIND_STREAM_STOP && c.digest == 0:
		t.streamEnded(p)
	default:
		p.shows(c)
		p.checked = c.message
		p.Streamed = p.Streamed && kind != abi.Action_KIND_EDIT
		if kind == abi.Action_KIND_STREAM_STOP {
			t.streamEnded(p)
		}
	}
	if p.Digest != 0 && p.State == shown {
		p.frame, p.exact = reply.Frame{}, false // sealed text need not be kept twice
	}
}

// found notes that a post exists.
func (t *Turn) found(c *Call, p *post) {
	p.State = shown
	if p.Streamed {
		p.State = streaming
	}
	if c.makes() && !c.repeats {
		p.checked = c.message
	}
	if !t.isDraft(p) {
		t.typing.renewAt = t.now.Add(typingDelay) // a new message takes the sign down on most platforms
	}
	if p.Id == "" && p.Streamed {
		t.streamEnded(p)
	}
}

func (t *Turn) streamEnded(p *post) {
	if t.isDraft(p) {
		p.Fixed = true // so that another post takes its place
		return
	}
	p.State, p.Fixed = shown, !t.account.Manifest.Stream.Editable
}

// doubt handles a call that may or may not have happened.
func (t *Turn) doubt(c *Call, p *post, result *abi.Result) {
	platform := t.account.Manifest.Messages
	longest := maxBackOff
	switch {
	case c.makes() && platform.KeyLifetime == 0 && !platform.LookUp:
		longest = maxBlindBackOff
		if p.Streamed {
			// A stream may be open that nothing can end, and a chat may have room for only one.
			t.setback(c.message.ID, reply.TransportFailed)
		}
	case !c.makes() && c.digest != 0:
		// The post shows the old frame or the new. What grows from the new one extends both.
		tasks := p.frame.Tasks
		p.seen, p.frame, p.exact, p.checked = 0, c.Frame, false, reply.Message{}
		p.frame.Tasks = tasks
	}
	t.backOff(result, longest)
}

// backOff waits out a passing fault. Time counts against a turn, and attempts do not.
func (t *Turn) backOff(result *abi.Result, longest time.Duration) {
	if t.faults == 0 {
		t.faultySince = t.now
	}
	t.faults++
	if t.now.Sub(t.faultySince) > maxOutage {
		t.failWith(fmt.Sprintf("the platform took no call for %v: %s", maxOutage, result.Detail))
		return
	}
	if result.Pause.GetMs() > 0 {
		return // the budgets hold the call back
	}
	wait := min(firstBackOff<<min(t.faults-1, 20), longest)
	spread := time.Duration(t.seed % 256) // so that turns do not all come back at once
	t.backOffTo = t.now.Add(wait + wait*spread/1024)
}

// adapt changes how a message is delivered after the platform objected.
func (t *Turn) adapt(c *Call, p *post, result *abi.Result) {
	if t.adaptations++; t.adaptations > maxAdaptations {
		t.fail(c, result)
		return
	}
	kind, outcome := c.Action.Kind, result.Outcome
	switch {
	case outcome == abi.Outcome_OUTCOME_MOVED && result.MovedTo != nil:
		t.move(result.MovedTo)
	case outcome == abi.Outcome_OUTCOME_STOPPED:
		if p.State == streaming {
			t.streamEnded(p)
		}
		t.Apply(t.now, turn.Event{Type: turn.Stop})
	case kind == abi.Action_KIND_DELETE && outcome == abi.Outcome_OUTCOME_GONE:
		p.State = gone
	case kind == abi.Action_KIND_DELETE:
		t.leaveBehind(p)
	case outcome == abi.Outcome_OUTCOME_BAD_MARKUP && !p.Plain && c.digest != 0:
		p.Plain = true
		p.refusedAgain(c)
	case outcome == abi.Outcome_OUTCOME_TOO_LONG && c.digest != 0 && kind != abi.Action_KIND_MEDIA && !p.Kept:
		t.setback(c.message.ID, reply.TooLong)
		p.refusedAgain(c)
		if c.repeats && t.stopped { // no shorter text will come to try the key with
			p.State, p.Streamed = absent, false
		}
	case kind == abi.Action_KIND_LOOK_UP || c.repeats:
		t.giveUpOn(p)
	case c.makes():
		t.refusedPost(c, p, result)
	case outcome == abi.Outcome_OUTCOME_GONE:
		p.State = gone
		t.replace(p)
	default:
		t.refusedChange(c, p, outcome)
	}
}

// refusedAgain deals with a repeated call whose content the platform will not take. If the first
// attempt had the same, that failed too. If not, the key is tried once more, with other content.
func (p *post) refusedAgain(c *Call) {
	if !c.repeats {
		return
	}
	p.frame = reply.Frame{}
	if p.seen == c.digest {
		p.State, p.Streamed = absent, false
	}
}

// refusedPost tries a simpler way to post a message, if there is one.
func (t *Turn) refusedPost(c *Call, p *post, result *abi.Result) {
	switch m := c.message; {
	case c.Action.ReplyTo != "" && c.Action.Kind != abi.Action_KIND_STREAM_START:
		p.Unlinked = true
	case p.Kept || t.stopped:
		p.State = skipped
	case m.Kind == reply.Attachment:
		t.setback(m.ID, reply.MediaFailed)
	case m.State == reply.Live:
		t.setback(m.ID, reply.TransportFailed)
	case m.Kind == reply.Activity:
		p.State = skipped
	default:
		t.fail(c, result)
	}
}

// refusedChange stops changing a post in the way that failed, and steps the preview down.
func (t *Turn) refusedChange(c *Call, p *post, outcome abi.Outcome) {
	p.Fixed = true
	stop := c.Action.Kind == abi.Action_KIND_STREAM_STOP
	switch {
	case p.State != streaming:
	case outcome == abi.Outcome_OUTCOME_STREAM_EXPIRED || stop && c.Text == "":
		t.streamEnded(p)
	case stop && c.digest == 0:
		p.bare = true
	}
	if c.message.State == reply.Live && c.digest != 0 {
		t.setback(c.message.ID, reply.TransportFailed)
	}
}

// move follows a conversation to its new address. The posts at the old one are out of reach, so
// those that are not complete are sent again.
func (t *Turn) move(to *abi.Conversation) {
	t.destination.Chat, t.destination.Thread, t.destination.Group = to.Chat, to.Thread, to.Group
	if len(to.Checkpoint) > 0 {
		t.destination.Checkpoint = to.Checkpoint
	}
	t.record(&ledger.Record{Destination: toJSON(t.destination)})
	for _, p := range t.posts {
		if p.State == shown || p.State == streaming {
			p.State, p.Id = shown, ""
			t.save(p)
		}
	}
}

func (t *Turn) fail(c *Call, result *abi.Result) {
	reason := cmp.Or(result.Detail, result.Outcome.String())
	t.failWith(fmt.Sprintf("%s: %s", manifest.ActionName(c.Action.Kind), reason))
}

// failWith ends delivery, but for clearing up. If that fails too, it is left to a retry.
func (t *Turn) failWith(reason string) {
	if t.health != sound {
		t.health = max(t.health, givenUp)
		return
	}
	t.health, t.failure, t.settled = clearingUp, reason, 0
}

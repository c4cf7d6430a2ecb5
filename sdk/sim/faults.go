package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// The faults. A simulator lists those that its platform can have among its features.
const (
	// RateLimit refuses the next calls that have a rate limit. To repeat one too early earns a refusal.
	RateLimit Feature = "rateLimit"
	// RefuseMarkup refuses the next calls that carry markup.
	RefuseMarkup Feature = "refuseMarkup"
	// DeleteMessage removes one of the bot's messages behind its back.
	DeleteMessage Feature = "deleteMessage"
	// FailLater reports that one of the bot's messages, which was accepted, did not arrive.
	FailLater Feature = "failLater"
	// ExpireStreams ends every open stream and draft.
	ExpireStreams Feature = "expireStreams"
	// DropSockets cuts every socket, without a closing handshake.
	DropSockets Feature = "dropSockets"
	// RevokeToken refuses the bot's credentials from now on, and cuts its sockets.
	RevokeToken Feature = "revokeToken"
)

// Fault is something for the platform to do wrong.
type Fault struct {
	Kind Feature `json:"kind"`
	// Count is how many calls RateLimit and RefuseMarkup refuse; 0 means 1.
	Count int `json:"count,omitempty"`
	// WaitMs is the pause that RateLimit asks for; 0 means a second. Platforms may round it up.
	WaitMs int `json:"waitMs,omitempty"`
	// Message is the id for DeleteMessage and FailLater; empty for the bot's newest.
	Message string `json:"message,omitempty"`
}

// faults are those that have yet to strike.
type faults struct {
	rateLimits int
	wait       time.Duration
	paused     map[pause]time.Time // until when
	markups    int
	revoked    bool
}

// pause names the calls that a RateLimit fault has told to wait.
type pause struct {
	call  string
	place Place
}

func (w *World) inject(fault Fault) error {
	if err := w.require(map[Feature]bool{fault.Kind: true}); err != nil {
		return err
	}
	switch fault.Kind {
	case RateLimit:
		w.faults.rateLimits = max(fault.Count, 1)
		w.faults.wait = cmp.Or(time.Duration(fault.WaitMs)*time.Millisecond, time.Second)
	case RefuseMarkup:
		w.faults.markups = max(fault.Count, 1)
	case DeleteMessage, FailLater:
		return w.deleteReply(fault)
	case ExpireStreams:
		w.expireStreams()
	case DropSockets:
		w.dropSockets()
	case RevokeToken:
		w.faults.revoked = true
		w.dropSockets()
	default:
		return fmt.Errorf("%q is not a fault", fault.Kind)
	}
	return nil
}

func (w *World) deleteReply(fault Fault) error {
	id := fault.Message
	for _, m := range slices.Backward(w.messages) {
		if m.FromBot() && !m.Deleted && (id == "" || m.ID == id) {
			m.Deleted = true
			if fault.Kind == FailLater {
				w.deliver(Event{Kind: Undelivered, Place: m.Place, Message: m})
			}
			return nil
		}
	}
	return fmt.Errorf("the bot has no message %q", id)
}

func (w *World) expireStreams() {
	for _, m := range w.messages {
		if m.Stream == StreamOpen {
			m.Stream = StreamExpired
		}
	}
	for _, draft := range w.drafts {
		draft.until = time.Time{}
	}
}

// Revoked reports whether the bot's credentials have been revoked.
func (w *World) Revoked() bool { return w.faults.revoked }

// Authorized reports whether the call's credential is the right one and still good.
func (c *Call) Authorized(got, want string) bool {
	if got == want && c.world.Revoked() {
		c.Excuse()
		return false
	}
	return got == want
}

// MarkupRefused reports whether a fault refuses this call. Ask only if the call carries markup.
func (c *Call) MarkupRefused() bool {
	if c.world.faults.markups == 0 {
		return false
	}
	c.world.faults.markups--
	c.Excuse()
	return true
}

// forcedWait is the pause that a RateLimit fault imposes on the call, if any.
func (c *Call) forcedWait(now time.Time) time.Duration {
	f, key := &c.world.faults, pause{c.name, c.Place}
	if wait := f.paused[key].Sub(now); wait > 0 {
		return wait
	}
	if f.rateLimits == 0 {
		return 0
	}
	f.rateLimits--
	f.paused[key] = now.Add(f.wait)
	c.Excuse()
	return f.wait
}

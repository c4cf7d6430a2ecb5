package delivery

import (
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/reply"
)

// typingDelay spares a quick reply the call: nobody would see the sign before the text.
const typingDelay = 250 * time.Millisecond

// typing is the sign that the bot is writing.
type typing struct {
	on      bool
	renewAt time.Time
	refused bool
}

// nextTyping returns the call that shows the sign, renews it or takes it down, or when one is due.
func (t *Turn) nextTyping() (*Call, time.Time) {
	sign := t.account.Manifest.Typing
	if sign == nil || t.typing.refused || !sign.Where.Includes(t.destination.Group, t.destination.Thread != "") {
		return nil, time.Time{}
	}
	wanted := t.plan.Typing && !t.stopped && t.health == sound
	due := latest(t.typing.renewAt, t.start.Add(typingDelay))
	switch {
	case wanted && t.now.Before(due):
		return nil, due
	case !wanted && (!t.typing.on || !sign.Stoppable):
		return nil, time.Time{}
	}
	call := t.call(abi.Action_KIND_TYPING, reply.Message{}, nil)
	call.Action.Last, call.urgent = !wanted, !wanted
	return t.afford(call)
}

// typed notes a typing call. Whatever came of it, it is not worth repeating early.
func (t *Turn) typed(c *Call, outcome abi.Outcome) {
	t.typing = typing{refused: outcome == abi.Outcome_OUTCOME_REFUSED || outcome == abi.Outcome_OUTCOME_UNAUTHORIZED}
	if !c.Action.Last && !t.typing.refused {
		t.typing = typing{on: true, renewAt: t.now.Add(t.account.Manifest.Typing.Lasts * 4 / 5)}
	}
}

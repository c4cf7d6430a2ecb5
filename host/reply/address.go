package reply

import (
	"cmp"
	"slices"

	"github.com/openclawd/openclawd/host/turn"
)

// address says what a new message replies to, and whether it notifies.
func (b *board) address(msg *message) {
	msg.Silent = b.silent && (msg.Kind == Answer || msg.Kind == Activity)
	mode, to := b.Settings.ReplyToMode, b.Destination
	switch {
	case !b.Manifest.Messages.Reply:
	case b.target != "" && msg.Kind == Answer:
		msg.ReplyTo = b.target
	case mode == turn.ReplyToOff:
	case slices.ContainsFunc(b.order, (*message).lasts):
		if mode == turn.ReplyToAll {
			msg.ReplyTo = to.Question
		}
	case b.quotes() && b.Manifest.Messages.Quote:
		msg.ReplyTo, msg.Quote = cmp.Or(to.QuoteID, to.Question), to.Quote
	default:
		msg.ReplyTo = to.Question
	}
}

// lasts reports whether a message is meant to stay. The first that is counts as the turn's first.
func (msg *message) lasts() bool { return msg.Kind != Activity && msg.State != Withdrawn }

// retarget makes a preview reply to what the final event named, if it can be sent again for that.
func (b *board) retarget(msg *message) {
	if b.target != "" && b.target != msg.ReplyTo && b.Manifest.Messages.Reply && b.removes(msg.Transport) {
		msg.ReplyTo, msg.Quote = b.target, ""
		b.touch(msg)
	}
}

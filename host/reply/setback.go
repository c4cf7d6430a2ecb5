package reply

import (
	"slices"
	"time"

	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/turn"
)

// minLimit is the least that refusals can bring the length of a message down to.
const minLimit = 100

// Setback takes news from the platform about a message. It may come after the turn's last event.
func (m *Machine) Setback(id int, s Setback, now time.Time) {
	m.advance(now)
	msg := m.message(id)
	if msg == nil || msg.State == Withdrawn || m.ending == turn.Stop {
		return
	}
	switch s {
	case TransportFailed:
		m.stepDown(msg)
	case TooLong:
		m.shorten(msg)
	case StreamEnding:
		if msg.State == Live && msg.Transport == Stream {
			m.writer.renew()
		}
	case MediaFailed:
		if msg.Kind == Attachment {
			m.detach(msg)
		}
	}
}

func (m *Machine) stepDown(failed *message) {
	if failed.Transport == None {
		return
	}
	next := m.best(failed.Transport - 1)
	for _, msg := range append(slices.Clone(m.changing), failed) {
		if msg.Transport <= next || msg.Transport > failed.Transport {
			continue
		}
		if msg.open() && next == None {
			msg.State = Held
		}
		msg.Transport = next
		msg.Revision++
		m.touch(msg)
	}
	if next < m.transport {
		m.transport = next
		m.writer.recut()
	}
}

func (m *Machine) shorten(refused *message) {
	if refused.Kind == Attachment {
		caption := refused.text
		m.reword(refused, "")
		m.follow(refused, cut(Aside, caption, m.hardRules()))
		return
	}
	source := refused.text
	if refused.open() {
		source = m.compose(m.inView(refused))
	}
	m.limit = min(m.limit, max(units(source)*2/3, minLimit))
	for _, msg := range slices.Clone(m.order[refused.index:]) {
		if msg.open() {
			m.show(msg)
		}
		m.refit(msg)
	}
	m.writer.recut()
}

// refit cuts a sealed message of the plan again if the limit has come down since it was cut.
func (b *board) refit(msg *message) {
	if msg.State != Sealed || msg.Kind == Attachment || markdown.Within(msg.text, b.limit) {
		return
	}
	parts := cut(msg.Kind, msg.text, b.hardRules())
	if len(parts) == 0 {
		return
	}
	b.reword(msg, parts[0].text)
	b.follow(msg, parts[1:])
}

// follow puts the rest of a message's text right after it. An open approval moves to its end.
func (b *board) follow(msg *message, rest []*message) {
	for _, part := range rest {
		part.origin, part.Silent = msg.origin, msg.Silent
		part.Approval, msg.Approval = msg.Approval, ""
		if b.Settings.ReplyToMode == turn.ReplyToAll {
			part.ReplyTo = msg.ReplyTo
		}
		b.insert(msg.index+1, part)
		msg = part
	}
}

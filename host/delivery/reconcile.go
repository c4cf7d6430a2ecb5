package delivery

import (
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/reply"
)

// callFor returns the call that brings a message's post closer to the plan, or nil if none would.
func (t *Turn) callFor(m reply.Message) *Call {
	if m.State == reply.Withdrawn || t.frozen(m) {
		return t.windUp(m, t.current[m.ID])
	}
	p := t.postFor(m.ID)
	switch p.State {
	case absent:
		return t.create(m, p)
	case inDoubt:
		return t.settle(m, p)
	case streaming:
		return t.feed(m, p)
	case shown:
		return t.change(m, p)
	default:
		return nil
	}
}

// frozen reports whether a message gets no more text. After a stop, a question still loses its buttons.
func (t *Turn) frozen(m reply.Message) bool {
	if t.health != sound {
		return true
	}
	p := t.current[m.ID]
	return t.stopped && (m.Kind != reply.Question || p == nil || p.State != shown)
}

func (t *Turn) render(m reply.Message, p *post, via reply.Transport) reply.Frame {
	return t.machine.Render(m.ID, via, p.Plain)
}

func isEmpty(f reply.Frame) bool { return f.Text == "" && len(f.Tasks) == 0 }

// create posts a message for the first time.
func (t *Turn) create(m reply.Message, p *post) *Call {
	switch {
	case m.State == reply.Held || p.checked == m:
		return nil
	case m.Kind == reply.Attachment:
		c := t.callWith(abi.Action_KIND_MEDIA, m, p, t.render(m, p, reply.None))
		c.MediaURL = m.MediaURL
		return c
	}
	kind, via := abi.Action_KIND_SEND, m.Transport
	switch {
	case m.State == reply.Sealed:
		via = reply.None
	case via == reply.Stream:
		kind = abi.Action_KIND_STREAM_START
	}
	frame := t.render(m, p, via)
	if isEmpty(frame) {
		return t.nothingNew(m, p)
	}
	return t.callWith(kind, m, p, frame)
}

// nothingNew notes that a message needs no call as it is now.
func (t *Turn) nothingNew(m reply.Message, p *post) *Call {
	p.checked = m
	t.lookedAt = t.now
	return nil
}

// settle finds out whether a post exists: by repeating its key, or by looking it up. Where the
// platform offers neither it is sent again, because a loss is worse than a double.
func (t *Turn) settle(m reply.Message, p *post) *Call {
	switch {
	case t.keyHolds(p) && m.Kind == reply.Attachment:
		return t.create(m, p)
	case t.keyHolds(p):
		return t.repeat(m, p)
	case t.account.Manifest.Messages.LookUp:
		return t.lookUp(m, p)
	}
	t.giveUpOn(p)
	return t.create(m, p)
}

// keyHolds reports whether the platform will still recognise a post's key, with time to spare.
func (t *Turn) keyHolds(p *post) bool {
	return t.now.Before(t.at(p.SinceMs).Add(t.account.Manifest.Messages.KeyLifetime * 2 / 3))
}

// repeat makes the call that may have made a post again, as nearly as that is still known.
func (t *Turn) repeat(m reply.Message, p *post) *Call {
	kind, via := abi.Action_KIND_SEND, reply.Edit
	if p.Streamed {
		kind, via = abi.Action_KIND_STREAM_START, reply.Stream
	}
	frame := p.frame
	if isEmpty(frame) && m.State != reply.Withdrawn {
		frame = t.render(m, p, via)
	}
	if isEmpty(frame) {
		frame = reply.Frame{Format: abi.PlainFormat, Text: "…", Plain: "…"}
	}
	return t.callWith(kind, m, p, frame)
}

func (t *Turn) lookUp(m reply.Message, p *post) *Call {
	c := t.call(abi.Action_KIND_LOOK_UP, m, p)
	c.Action.Last = !p.Streamed
	return c
}

// giveUpOn takes a post in doubt not to exist, and marks that it may.
func (t *Turn) giveUpOn(p *post) {
	p.State, p.Doubled = absent, true
	t.save(p)
}

// feed updates an open stream, or ends it.
func (t *Turn) feed(m reply.Message, p *post) *Call {
	switch {
	case t.isDraft(p) && (m.State != reply.Live || p.Fixed):
		t.replace(p)
		return t.callFor(m)
	case p.Fixed:
		return t.abandon(m, p)
	case m.State == reply.Held:
		return nil
	}
	frame := t.render(m, p, reply.Stream)
	style := t.account.Manifest.Stream.Update
	if style == manifest.Delta && !p.exact || style != manifest.Replace && !frame.Status && !strings.HasPrefix(frame.Text, p.text()) {
		return t.abandon(m, p)
	}
	kind := abi.Action_KIND_STREAM_UPDATE
	if m.State == reply.Sealed {
		kind = abi.Action_KIND_STREAM_STOP
	}
	c := t.callWith(kind, m, p, frame)
	if m.State == reply.Live && (isEmpty(frame) || c.digest == p.seen && !t.needsRefresh(p)) {
		return t.nothingNew(m, p)
	}
	c.onlyNewTasks()
	if style == manifest.Delta {
		c.onlyNewText()
	}
	return c
}

// abandon ends a stream with what it already shows.
func (t *Turn) abandon(m reply.Message, p *post) *Call {
	c := t.call(abi.Action_KIND_STREAM_STOP, m, p)
	c.Action.Last = true
	c.Frame = p.frame
	c.Action.Content = &abi.Content{Format: t.account.Manifest.Stream.Format}
	if t.account.Manifest.Stream.Update == manifest.Delta || p.bare {
		return c
	}
	if isEmpty(c.Frame) && m.State != reply.Withdrawn {
		c.Frame = t.render(m, p, reply.Stream)
	}
	if !c.Frame.Status && c.Frame.Text != "" {
		c.Text, c.Plain = c.Frame.Text, c.Frame.Plain
		c.Action.Content = &abi.Content{Format: c.Frame.Format, Spans: c.Frame.Spans}
	}
	return c
}

// change brings an ordinary message up to date.
func (t *Turn) change(m reply.Message, p *post) *Call {
	if p.Kept || p.checked == m || m.State == reply.Held {
		return nil
	}
	if m.Kind == reply.Attachment {
		if p.seen == 0 || p.seen == digest(t.render(m, p, reply.None), m) {
			return t.nothingNew(m, p)
		}
		t.replace(p)
		return t.callFor(m)
	}
	sealed := m.State == reply.Sealed
	if sealed && m.ReplyTo != p.ReplyTo && t.canDelete(p) {
		t.replace(p)
		return t.callFor(m)
	}
	if p.Streamed && digest(t.render(m, p, reply.Stream), m) == p.seen {
		return t.nothingNew(m, p)
	}
	via := reply.Edit
	if m.Transport == reply.Append {
		via = reply.Append
	}
	c := t.callWith(abi.Action_KIND_EDIT, m, p, t.render(m, p, via))
	if c.Text == "" || c.digest == p.seen {
		return t.nothingNew(m, p)
	}

	platform := t.account.Manifest.Messages
	open := !p.Fixed && p.Id != ""
	canEdit := open && platform.Edit
	canAppend := open && platform.Append && p.exact && !p.Streamed && len(c.Text) > len(p.text()) && strings.HasPrefix(c.Text, p.text())
	switch {
	case canAppend && (via == reply.Append || !canEdit):
		c.Action.Kind = abi.Action_KIND_APPEND
		c.onlyNewText()
		return c
	case canEdit:
		return c
	case sealed && (m.Kind == reply.Answer || m.Kind == reply.Aside):
		t.replace(p)
		return t.callFor(m)
	default:
		return t.nothingNew(m, p)
	}
}

// windUp closes the post of a message that is withdrawn or gets no more text.
func (t *Turn) windUp(m reply.Message, p *post) *Call {
	if p == nil {
		return nil
	}
	keptActivity := m.Kind == reply.Activity && m.State == reply.Sealed
	unwanted := m.State == reply.Withdrawn && t.health == sound || p.Passing && !keptActivity
	switch {
	case t.isDraft(p) && t.stopped && !unwanted && p.text() != "":
		// What a draft shows stays only if it is sent.
		frame := p.frame
		t.replace(p)
		p = t.postFor(m.ID)
		p.Kept, p.frame = true, frame
		return t.windUp(m, p)
	case p.Kept && p.State == absent && p.text() != "" && t.health == sound:
		return t.callWith(abi.Action_KIND_SEND, m, p, p.frame)
	case t.isDraft(p):
		t.retire(p)
	case p.State == streaming:
		return t.abandon(m, p)
	case p.State == inDoubt && (unwanted || p.Streamed || t.isReplacement(p)):
		return t.trace(m, p)
	case unwanted:
		t.retire(p)
	}
	return nil
}

// isReplacement reports whether a retired post is waiting for this one to take its place.
func (t *Turn) isReplacement(p *post) bool {
	return slices.ContainsFunc(t.leaving, func(old *post) bool { return old.Message == p.Message && old.State == shown })
}

// trace looks for a post in doubt that must not stay as it is.
func (t *Turn) trace(m reply.Message, p *post) *Call {
	switch {
	case t.account.Manifest.Messages.LookUp:
		return t.lookUp(m, p)
	case t.keyHolds(p):
		return t.repeat(m, p)
	}
	t.giveUpOn(p)
	return nil
}

// removal returns a call that deletes a retired post, if one may go.
func (t *Turn) removal() *Call {
	t.leaving = slices.DeleteFunc(t.leaving, func(p *post) bool { return p.State != shown })
	for _, p := range t.leaving {
		switch {
		case !t.replaced(p):
		case t.canDelete(p):
			return t.call(abi.Action_KIND_DELETE, reply.Message{}, p)
		default:
			t.leaveBehind(p)
		}
	}
	return nil
}

// replaced reports whether a retired post can go without the reader losing anything.
func (t *Turn) replaced(p *post) bool {
	if p.Passing {
		return true
	}
	if next := t.current[int(p.Message)]; next != nil {
		return next.State == shown || next.State == streaming && !t.isDraft(next)
	}
	index := t.indexOf(int(p.Message))
	return t.health == sound && (index < 0 || t.plan.Messages[index].State == reply.Withdrawn)
}

// leaveBehind gives up on removing a post.
func (t *Turn) leaveBehind(p *post) {
	p.State, p.Doubled = gone, p.Doubled || !p.Passing
	t.save(p)
}

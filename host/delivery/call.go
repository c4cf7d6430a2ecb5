package delivery

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/reply"
)

// Call is one action for the plugin. Its result goes to [Turn.Report] before the next is asked for.
type Call struct {
	Action *abi.Action
	// Text and Plain fill the action's text slots.
	Text, Plain string
	// MediaURL is where a media action's file comes from.
	MediaURL string
	// Store says that the turn's records must be on disk before the call is made.
	Store bool
	// Frame is the whole of what the message shows after the call.
	Frame reply.Frame

	post    *post
	message reply.Message
	digest  uint64
	urgent  bool
	repeats bool // an earlier attempt may have made the post
}

// makes reports whether the call brings its post into being.
func (c *Call) makes() bool {
	kind := c.Action.Kind
	return kind == abi.Action_KIND_SEND || kind == abi.Action_KIND_MEDIA || kind == abi.Action_KIND_STREAM_START
}

// call returns an urgent call that carries nothing.
func (t *Turn) call(kind abi.Action_Kind, m reply.Message, p *post) *Call {
	to := t.destination
	action := &abi.Action{
		Kind:         kind,
		Conversation: &abi.Conversation{Chat: to.Chat, Thread: to.Thread, Group: to.Group, Checkpoint: to.Checkpoint},
	}
	return &Call{Action: action, post: p, message: m, urgent: true}
}

// callWith returns a call that gives a post the whole of a frame.
func (t *Turn) callWith(kind abi.Action_Kind, m reply.Message, p *post, frame reply.Frame) *Call {
	c := t.call(kind, m, p)
	c.Frame, c.Text, c.Plain = frame, frame.Text, frame.Plain
	c.digest = digest(frame, m)
	c.urgent = m.State != reply.Live || c.makes()
	c.Action.Last = m.State == reply.Sealed
	c.Action.Silent = m.Silent
	c.Action.Content = &abi.Content{Format: frame.Format, Spans: frame.Spans, Status: frame.Status, Tasks: frame.Tasks}
	if m.Approval != "" && t.account.Manifest.Messages.Buttons {
		c.Action.Content.Buttons = []*abi.Button{
			{Label: "Approve", Data: Press{t.id, m.ID, true}.String()},
			{Label: "Deny", Data: Press{t.id, m.ID, false}.String()},
		}
	}
	if c.makes() && !p.Unlinked {
		c.Action.ReplyTo, c.Action.Quote = m.ReplyTo, m.Quote
	}
	return c
}

// onlyNewText leaves out of a call the text that its post already shows.
func (c *Call) onlyNewText() {
	if !c.Frame.Status {
		c.Text = strings.TrimPrefix(c.Text, c.post.text())
		c.Plain = strings.TrimPrefix(c.Plain, c.post.frame.Plain)
	}
}

// onlyNewTasks leaves out of a call the tasks that its post already shows.
func (c *Call) onlyNewTasks() {
	before := c.post.frame.Tasks
	c.Action.Content.Tasks = nil
	for i, task := range c.Frame.Tasks {
		if i >= len(before) || before[i].Id != task.Id || before[i].Title != task.Title || before[i].State != task.State {
			c.Action.Content.Tasks = append(c.Action.Content.Tasks, task)
		}
	}
}

// issue commits to a call: it completes the action and records the intent.
func (t *Turn) issue(c *Call) {
	if c.Action.Content != nil {
		t.describe(c)
	}
	p := c.post
	if p == nil {
		return
	}
	t.lastCall, p.updatedAt = t.now, t.now
	switch {
	case c.makes():
		t.intendPost(c, p)
	case c.Action.Kind != abi.Action_KIND_LOOK_UP:
		t.intendChange(c, p)
	}
	c.Action.Key = t.key(p, c.makes() || c.Action.Kind == abi.Action_KIND_LOOK_UP)
	c.Action.Repeat = c.repeats
	c.Action.Ordinal, c.Action.Sequence, c.Action.SinceMs = p.Ordinal, p.Sequence, t.at(p.SinceMs).UnixMilli()
	if c.Store {
		t.save(p)
	}
}

func (t *Turn) describe(c *Call) {
	content := c.Action.Content
	unit := manifest.UTF16
	if format, declared := t.account.Manifest.Formats[content.Format]; declared {
		unit = format.Unit
	}
	content.Length = uint32(markdown.Length(c.Text, unit))
	if t.account.Manifest.ReadsText {
		content.Text = c.Text
	}
}

func (t *Turn) intendPost(c *Call, p *post) {
	p.Streamed = c.Action.Kind == abi.Action_KIND_STREAM_START
	c.Store = !t.isDraft(p)
	if p.State == inDoubt {
		// The platform keeps whichever attempt reached it first.
		if p.seen != c.digest {
			p.seen, p.Digest, p.frame, p.exact = 0, 0, c.Frame, false
		}
		c.repeats = true
		return
	}
	if p.Ordinal == 0 {
		t.posts = append(t.posts, p)
		p.Ordinal = uint32(len(t.posts))
	}
	p.State, p.SinceMs, p.Sequence = inDoubt, t.elapsedMs(), 1
	p.ReplyTo = c.message.ReplyTo
	p.shows(c)
}

func (t *Turn) intendChange(c *Call, p *post) {
	p.Sequence++
	c.Action.Message = &abi.Message{Id: p.Id, Checkpoint: p.Checkpoint}
	// An edit can be repeated, so it needs no record unless it changes what the ledger says of
	// the post. All else that shows text waits for that text to be stored.
	passing := c.message.Kind == reply.Activity
	freeEdit := c.Action.Kind == abi.Action_KIND_EDIT && !c.Action.Last && !p.Streamed && p.Passing == passing && p.Digest == 0
	c.Store = !freeEdit && !t.isDraft(p)
	p.Digest = 0
}

// shows notes that a post has a call's frame.
func (p *post) shows(c *Call) {
	p.seen, p.frame, p.exact = c.digest, c.Frame, true
	p.Passing = c.message.Kind == reply.Activity
	p.Digest = 0
	if c.message.State == reply.Sealed {
		p.Digest = c.digest
	}
}

// Press is an answer to an approval, as its button carries it.
type Press struct {
	Turn    string
	Message int
	Granted bool
}

func (p Press) String() string { return fmt.Sprintf("%s:%d:%t", p.Turn, p.Message, p.Granted) }

// ParsePress reads a button's data.
func ParsePress(data string) (Press, bool) {
	fields := strings.Split(data, ":")
	if len(fields) != 3 {
		return Press{}, false
	}
	message, err := strconv.Atoi(fields[1])
	return Press{Turn: fields[0], Message: message, Granted: fields[2] == "true"}, err == nil
}

package delivery

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
)

// platforms has a manifest for each way of carrying a reply.
var platforms = map[string]string{
	"edit":        `messages = {format = "f", edit = true, delete = true, reply = true, buttons = true}`,
	"edit-keyed":  `messages = {format = "f", edit = true, delete = true, keyLifetime = "1h"}`,
	"edit-lookup": `messages = {format = "f", edit = true, delete = true, lookUp = true}`,
	"append":      `messages = {format = "f", append = true, delete = true, lookUp = true}`,
	"send-only":   `messages = {format = "f"}`,
	"send-keyed":  `messages = {format = "f", keyLifetime = "1h"}`,
	"delta": `messages = {format = "f", edit = true, delete = true, lookUp = true}
		stream = {format = "f", update = "delta", modes = ["partial", "block"], lifetime = "20s", editable = true, taskCards = true}`,
	"extend": `messages = {format = "f", edit = true, delete = true, keyLifetime = "1h"}
		stream = {format = "f", update = "extend", modes = ["partial", "progress"], lifetime = "20s", editable = true, statusLine = true}`,
	"replace": `messages = {format = "f", delete = true, keyLifetime = "1h"}
		stream = {format = "f", update = "replace", modes = ["partial"]}`,
	"draft": `messages = {format = "f", edit = true, delete = true}
		stream = {format = "f", update = "replace", modes = ["partial", "block"], draft = true, refresh = "10s"}`,
}

const commonManifest = `
	abi = 1
	name = "fake"
	title = "Fake"
	typing = {lasts = "5s", stoppable = true}
	media = {maxBytes = 1000, captionLimit = 100}
	formats.f = {limit = 400, unit = "utf16", markup = {kind = "markdown", styles = ["bold", "code", "pre"], backslash = "\\*_"}}
	[[budgets]]
	actions = ["send", "edit", "append", "media", "stream_start", "stream_update", "stream_stop"]
	scope = "chat"
	calls = 1
	per = "1s"
	burst = 3
	[[budgets]]
	actions = ["send", "edit"]
	scope = "account"
	calls = 30
	per = "1s"
	burst = 20
	adjustable = true
`

var manifests = func() map[string]*manifest.Manifest {
	parsed := map[string]*manifest.Manifest{}
	for name, source := range platforms {
		m, err := manifest.Parse([]byte(source + commonManifest))
		if err != nil {
			panic(err)
		}
		parsed[name] = m
	}
	return parsed
}()

// platform is a strict chat that does only what its manifest declares.
type platform struct {
	manifest *manifest.Manifest
	messages []*message
	typing   bool
	limit    int       // the real cap on a text, which may be below the manifest's
	clearAt  time.Time // the chat's rate limit
	faults   []string  // what the host did that it should not have
}

type message struct {
	id, key, text, media string
	open, draft, deleted bool
	buttons              bool
	openedAt             time.Time
	sequence             uint32
}

func newPlatform(name string) *platform { return &platform{manifest: manifests[name], limit: 400} }

func (p *platform) fault(format string, args ...any) *abi.Result {
	p.faults = append(p.faults, fmt.Sprintf(format, args...))
	return &abi.Result{Outcome: abi.Outcome_OUTCOME_REFUSED}
}

func outcome(o abi.Outcome) *abi.Result { return &abi.Result{Outcome: o} }

func (m *message) named() *abi.Result { return &abi.Result{Message: &abi.Message{Id: m.id}} }

func (p *platform) find(match func(*message) bool) *message {
	if i := slices.IndexFunc(p.messages, match); i >= 0 {
		return p.messages[i]
	}
	return nil
}

// visible lists the messages that the chat is left with.
func (p *platform) visible() []*message {
	return slices.DeleteFunc(slices.Clone(p.messages), func(m *message) bool { return m.deleted || m.draft })
}

func (p *platform) do(c *Call, now time.Time) *abi.Result {
	a := c.Action
	switch a.Kind {
	case abi.Action_KIND_TYPING:
		p.typing = !a.Last
		return &abi.Result{}
	case abi.Action_KIND_LOOK_UP:
		if m := p.find(func(m *message) bool { return m.key == a.Key && !m.deleted }); m != nil {
			return m.named()
		}
		return outcome(abi.Outcome_OUTCOME_GONE)
	case abi.Action_KIND_DELETE:
	default:
		if p.clearAt.Sub(now) > 2*time.Second {
			p.fault("%v earned a 429", a.Kind)
		}
		p.clearAt = latest(p.clearAt, now).Add(time.Second)
	}
	if c.makes() {
		return p.post(c, now)
	}
	m := p.find(func(m *message) bool { return m.id == a.Message.Id })
	switch {
	case m == nil:
		return p.fault("%v of the unknown message %q", a.Kind, a.Message.Id)
	case m.deleted:
		return outcome(abi.Outcome_OUTCOME_GONE)
	case a.Kind == abi.Action_KIND_STREAM_UPDATE || a.Kind == abi.Action_KIND_STREAM_STOP:
		return p.stream(c, m, now)
	default:
		return p.change(c, m)
	}
}

func (p *platform) post(c *Call, now time.Time) *abi.Result {
	a := c.Action
	streams := a.Kind == abi.Action_KIND_STREAM_START
	draft := streams && p.manifest.Stream.Draft
	if m := p.find(func(m *message) bool { return m.key == a.Key }); m != nil && p.manifest.Messages.KeyLifetime > 0 {
		return m.named()
	}
	if strings.TrimSpace(c.Text) == "" && c.MediaURL == "" && len(a.Content.Tasks) == 0 {
		return p.fault("an empty %v", a.Kind)
	}
	m := &message{id: strconv.Itoa(len(p.messages) + 1), key: a.Key, media: c.MediaURL, open: streams, draft: draft, openedAt: now}
	if refusal := p.write(c, m, c.Text); refusal != nil {
		return refusal
	}
	p.messages = append(p.messages, m)
	return m.named()
}

func (p *platform) write(c *Call, m *message, text string) *abi.Result {
	switch length := markdown.Length(text, manifest.UTF16); {
	case length > p.manifest.Formats["f"].Limit:
		return p.fault("a text of %d units", length)
	case length > p.limit:
		return outcome(abi.Outcome_OUTCOME_TOO_LONG)
	}
	if !c.Action.Content.Status {
		m.text = text
	}
	m.buttons = len(c.Action.Content.Buttons) > 0
	return nil
}

func (p *platform) change(c *Call, m *message) *abi.Result {
	can, text := p.manifest.Messages, c.Text
	switch kind := c.Action.Kind; {
	case m.open && !m.draft:
		return p.fault("%v of an open stream", kind)
	case kind == abi.Action_KIND_DELETE && can.Delete:
		m.deleted = true
		return &abi.Result{}
	case kind == abi.Action_KIND_APPEND && can.Append:
		text = m.text + text
	case kind != abi.Action_KIND_EDIT || !can.Edit || text == "":
		return p.fault("%v with %q is not possible", kind, text)
	}
	if refusal := p.write(c, m, text); refusal != nil {
		return refusal
	}
	return &abi.Result{}
}

func (p *platform) stream(c *Call, m *message, now time.Time) *abi.Result {
	stream, text := p.manifest.Stream, c.Text
	if stream.Lifetime > 0 && now.Sub(m.openedAt) > stream.Lifetime {
		m.open = false
	}
	switch {
	case !m.open:
		return outcome(abi.Outcome_OUTCOME_STREAM_EXPIRED)
	case c.Action.Sequence <= m.sequence && !m.draft:
		return p.fault("the sequence went from %d to %d", m.sequence, c.Action.Sequence)
	case c.Action.Content.Status:
	case stream.Update == manifest.Delta || text == "":
		text = m.text + text
	case stream.Update == manifest.Extend && !strings.HasPrefix(text, m.text):
		return outcome(abi.Outcome_OUTCOME_REFUSED)
	}
	if refusal := p.write(c, m, text); refusal != nil {
		return refusal
	}
	m.sequence, m.open = c.Action.Sequence, c.Action.Kind != abi.Action_KIND_STREAM_STOP
	return &abi.Result{}
}

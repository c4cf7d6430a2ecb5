package agent

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/turn"
)

// acpPrompt turns what an agent says during one prompt into events. Updates and requests for
// permission reach it on different goroutines.
type acpPrompt struct {
	ctx context.Context
	req Request
	dog *watchdog

	mu      sync.Mutex
	out     *batch // nil once the reply has returned
	size    int
	message string              // the id of the message being written
	calls   map[string]*acpCall // by id
}

// acpCall is what is known of a tool call. An update repeats only what has changed.
type acpCall struct {
	name, kind, title string
	input             gjson.Result
}

func (c *acpCall) merge(update gjson.Result) {
	for key, field := range map[string]*string{"name": &c.name, "kind": &c.kind, "title": &c.title} {
		*field = strings.Clone(cmp.Or(update.Get(key).Str, *field))
	}
	if input := update.Get("rawInput"); input.IsObject() {
		c.input = keep(input)
	}
}

// start describes the call. The title of a command is the command, so it is treated as one.
func (c *acpCall) start(id string) turn.Event {
	event := toolStart(id, cmp.Or(c.name, strings.TrimSuffix(c.kind, "other")), c.input)
	if title := oneLine(c.title, maxDetail); c.kind == "execute" {
		event.Command, event.Detail = cmp.Or(event.Command, title), ""
	} else if event.Command == "" {
		event.Detail = cmp.Or(title, event.Detail)
	}
	return event
}

// locked runs f unless the reply is over.
func (p *acpPrompt) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out != nil {
		f()
	}
}

func (p *acpPrompt) send(event turn.Event) { p.locked(func() { p.out.send(event) }) }

// flush does nothing on a nil prompt.
func (p *acpPrompt) flush() {
	if p != nil {
		p.locked(func() { p.out.flush() })
	}
}

func (p *acpPrompt) close() {
	p.locked(func() {
		p.out.flush()
		p.out = nil
	})
}

func (p *acpPrompt) update(update gjson.Result) {
	p.dog.alive()
	p.locked(func() {
		if p.size += len(update.Raw); p.size > maxBody {
			p.dog.cancel(errBodyTooLarge)
		}
		switch update.Get("sessionUpdate").Str {
		case "agent_message_chunk":
			p.chunk(update)
		case "agent_thought_chunk":
			p.out.delta(turn.ReasoningDelta, update.Get("content.text"))
		case "tool_call", "tool_call_update":
			p.tool(update)
		}
	})
}

func (p *acpPrompt) chunk(update gjson.Result) {
	if id := update.Get("messageId").Str; id != "" && id != p.message {
		if p.message != "" {
			p.out.add(turn.Event{Type: turn.MessageEnd})
		}
		p.message = strings.Clone(id)
	}
	switch content := update.Get("content"); content.Get("type").Str {
	case "text":
		p.out.delta(turn.TextDelta, content.Get("text"))
	case "image", "audio":
		p.out.add(inlineMedia(content.Get("mimeType").Str, content.Get("data").Str))
	case "resource_link":
		p.out.write(turn.TextDelta, content.Get("uri").Str)
	case "resource":
		p.out.delta(turn.TextDelta, content.Get("resource.text"))
	}
}

func (p *acpPrompt) tool(update gjson.Result) {
	id := update.Get("toolCallId").Str
	call, known := p.calls[id]
	if !known {
		call = &acpCall{}
		p.calls[strings.Clone(id)] = call
	}
	call.merge(update)
	start := call.start(id)
	if !known {
		p.out.add(start)
	}
	switch status := update.Get("status").Str; {
	case status == "completed" || status == "failed":
		p.out.add(toolEnd(id, status == "failed"))
	case known && start.Command == "": // a command's output would give the command away
		p.out.add(turn.Event{Type: turn.ToolProgress, ID: id, Text: oneLine(update.Get("content.0.content.text").Str, maxDetail)})
	}
}

// permit asks a person and returns the id of the option to choose, or none to cancel.
func (p *acpPrompt) permit(ctx context.Context, params gjson.Result) string {
	option := func(kind string) string { return params.Get(`options.#(kind=="` + kind + `").optionId`).Str }
	var call acpCall
	p.locked(func() {
		if known := p.calls[params.Get("toolCall.toolCallId").Str]; known != nil {
			call = *known
		}
	})
	call.merge(params.Get("toolCall"))
	question := askPermission
	if option("allow_once") == "" {
		question = "May the agent do this, now and from now on?"
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	granted, err := p.req.askPerson(ctx, p.dog, approvalText(question, cmp.Or(call.title, call.name), call.input), p.send)
	switch {
	case ctx.Err() != nil || p.ctx.Err() != nil:
		return ""
	case err != nil:
		p.dog.cancel(err)
		return ""
	case granted:
		return cmp.Or(option("allow_once"), option("allow_always"))
	default:
		return cmp.Or(option("reject_once"), option("reject_always"))
	}
}

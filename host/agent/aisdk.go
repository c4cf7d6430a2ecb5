package agent

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

// aiSDK is the AI SDK's UI message stream: what a route answers to useChat.
var aiSDK = protocol{start: newUIChat}

// uiChat builds the assistant's message as a browser would, because the answer to an approval
// is that whole message sent back.
type uiChat struct {
	out      *batch
	floor    floor
	chat     string
	messages []object

	id                 string // of the assistant's message
	parts              []object
	texts, reasoning   map[string]*uiText // the open ones, by id
	tools              []*uiTool
	byCall, byApproval map[string]*uiTool
	step               struct{ parts, tools int } // where the current step's begin

	finished bool
	reason   string
}

type uiText struct {
	passage
	part object
}

type uiTool struct {
	id, name string
	input    gjson.Result
	part     object
	approval object
}

func newUIChat(cfg *config.Agent, req Request, out *batch) dialogue {
	text, files := req.compose(documentTypes)
	messages := req.messages(cfg.SystemPrompt, text)
	for i, message := range messages {
		parts := []object{}
		if message["content"] != "" {
			parts = append(parts, object{"type": "text", "text": message["content"]})
		}
		if i == len(messages)-1 {
			for _, file := range files {
				parts = append(parts, object{"type": "file", "filename": file.Name, "mediaType": file.ContentType, "url": file.dataURL()})
			}
		}
		messages[i] = object{"id": rand.Text(), "role": message["role"], "parts": parts}
	}
	return &uiChat{
		out: out, floor: floor{out: out, end: turn.TextEnd}, chat: threadID(req.Session), messages: messages,
		id: rand.Text(), texts: map[string]*uiText{}, reasoning: map[string]*uiText{},
		byCall: map[string]*uiTool{}, byApproval: map[string]*uiTool{},
	}
}

func (c *uiChat) request() object {
	body := object{"id": c.chat, "trigger": "submit-message", "messages": c.messages}
	if len(c.parts) > 0 {
		body["messageId"] = c.id
		body["messages"] = append(slices.Clip(c.messages), object{"id": c.id, "role": "assistant", "parts": c.parts})
	}
	c.finished, c.reason = false, ""
	return body
}

func (c *uiChat) event(chunk gjson.Result) error {
	switch kind := chunk.Get("type").Str; kind {
	case "text-start", "text-delta":
		c.floor.say(&c.text(c.texts, "text", chunk).passage, chunk.Get("delta"))
	case "text-end":
		c.floor.finish(&c.text(c.texts, "text", chunk).passage)
		delete(c.texts, chunk.Get("id").Str)
	case "reasoning-start", "reasoning-delta", "reasoning-end":
		thought := c.text(c.reasoning, "reasoning", chunk)
		thought.text = append(thought.text, c.out.delta(turn.ReasoningDelta, chunk.Get("delta"))...)
		if kind == "reasoning-end" {
			delete(c.reasoning, chunk.Get("id").Str)
		}
	case "tool-input-available", "tool-input-error":
		c.startTool(chunk)
		c.updateTool(kind, chunk)
	case "tool-approval-request", "tool-approval-response", "tool-output-available", "tool-output-error", "tool-output-denied":
		c.updateTool(kind, chunk)
	case "file":
		c.out.add(turn.Event{Type: turn.Media, MediaURL: chunk.Get("url").Str})
	case "data-status":
		c.out.add(turn.Event{Type: turn.Status, Phase: chunk.Get("data.phase").Str})
	case "start":
		c.id = strings.Clone(cmp.Or(chunk.Get("messageId").Str, c.id))
		c.finished = false
	case "start-step":
		c.parts = append(c.parts, object{"type": "step-start"})
		c.step.parts, c.step.tools = len(c.parts), len(c.tools)
	case "reset-step":
		c.resetStep()
	case "finish-step":
		c.out.add(turn.Event{Type: turn.MessageEnd})
	case "finish":
		c.finished, c.reason = true, strings.Clone(chunk.Get("finishReason").Str)
	case "abort":
		return stopReason("abort")
	case "error":
		return reported(chunk.Get("errorText"))
	}
	if len(c.parts) > maxParts {
		return errTooManyParts
	}
	return nil
}

// resetStep takes back a step that the route is about to try again.
func (c *uiChat) resetStep() {
	for _, part := range c.parts[c.step.parts:] {
		c.floor.retracted = c.floor.retracted || part["type"] == "text"
	}
	for _, tool := range c.tools[c.step.tools:] {
		c.out.add(toolEnd(tool.id, true))
	}
	c.parts, c.tools, c.floor.queue = c.parts[:c.step.parts], c.tools[:c.step.tools], nil
	clear(c.texts)
	clear(c.reasoning)
}

// text returns the open part that a chunk belongs to, and starts it if it is new.
func (c *uiChat) text(open map[string]*uiText, kind string, chunk gjson.Result) *uiText {
	id := chunk.Get("id").Str
	text := open[id]
	if text == nil {
		text = &uiText{}
		text.part = object{"type": kind, "text": &text.passage}
		open[strings.Clone(id)] = text
		c.parts = append(c.parts, text.part)
	}
	copyFields(text.part, chunk, "providerMetadata") // the signature without which a model refuses its own reasoning
	return text
}

func (c *uiChat) startTool(chunk gjson.Result) {
	chunk = keep(chunk)
	tool := &uiTool{id: chunk.Get("toolCallId").Str, name: chunk.Get("toolName").Str, input: chunk.Get("input")}
	tool.part = object{"type": "tool-" + tool.name, "state": "input-available"}
	if chunk.Get("dynamic").Bool() {
		tool.part["type"], tool.part["toolName"] = "dynamic-tool", tool.name
	}
	copyFields(tool.part, chunk, "toolCallId", "input", "providerExecuted", "title", "toolMetadata")
	if metadata := chunk.Get("providerMetadata"); metadata.Exists() {
		tool.part["callProviderMetadata"] = rawJSON(metadata)
	}
	c.tools, c.parts = append(c.tools, tool), append(c.parts, tool.part)
	c.byCall[tool.id] = tool
	c.out.add(toolStart(tool.id, tool.name, tool.input))
}

func (c *uiChat) updateTool(kind string, chunk gjson.Result) {
	approvalID := strings.Clone(chunk.Get("approvalId").Str)
	tool := cmp.Or(c.byCall[chunk.Get("toolCallId").Str], c.byApproval[approvalID])
	if tool == nil {
		return
	}
	switch kind {
	case "tool-approval-request":
		tool.approval, c.byApproval[approvalID] = object{"id": approvalID}, tool
		copyFields(tool.approval, chunk, "signature", "inputSchemaInput", "isAutomatic")
		tool.part["state"], tool.part["approval"] = "approval-requested", tool.approval
	case "tool-approval-response": // the route decided by itself
		tool.answer(chunk.Get("approved").Bool())
	case "tool-output-available":
		if !chunk.Get("preliminary").Bool() {
			tool.part["state"], tool.part["output"] = "output-available", rawJSON(chunk.Get("output"))
			c.out.add(toolEnd(tool.id, false))
		}
	case "tool-input-error", "tool-output-error":
		if tool.part["state"] != "output-error" {
			c.out.add(toolEnd(tool.id, true))
		}
		tool.part["state"], tool.part["errorText"] = "output-error", rawJSON(chunk.Get("errorText"))
	case "tool-output-denied":
		tool.part["state"] = "output-denied"
		c.out.add(toolEnd(tool.id, true))
	}
}

func (t *uiTool) answer(granted bool) {
	if t.approval != nil {
		t.part["state"], t.approval["approved"] = "approval-responded", granted
	}
}

// outcome takes [DONE] without a finish chunk as an end too: routes that write their own chunks omit it.
func (c *uiChat) outcome(marked bool) error {
	unfinished := len(c.texts) > 0
	c.floor.finishAll()
	if !c.finished && (!marked || unfinished) {
		return errBrokeOff
	}
	for _, tool := range c.tools {
		if tool.part["state"] == "input-available" {
			return needsTool(tool.name)
		}
	}
	if len(c.approvals()) > 0 {
		return nil
	}
	return stopReason(cmp.Or(c.reason, "stop"))
}

func (c *uiChat) approvals() []approval {
	var approvals []approval
	for _, tool := range c.tools {
		if tool.part["state"] == "approval-requested" {
			approvals = append(approvals, approval{approvalText(askPermission, tool.name, tool.input), tool.answer})
		}
	}
	return approvals
}

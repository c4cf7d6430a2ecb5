package agent

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

// agUI is the Agent-User Interaction protocol, over server-sent events.
var agUI = protocol{start: newAGUIRun}

// aguiRun is a run, and those that resume it after an interrupt.
type aguiRun struct {
	out    *batch
	floor  floor
	thread string

	// What the next request carries.
	messages []any
	state    json.RawMessage
	resume   []object

	byID       map[string]*aguiMessage
	current    *aguiMessage // the message that a chunk without an id continues
	calls      []*aguiCall
	callByID   map[string]*aguiCall // the empty id stands for the latest
	passed     int                  // how many of the calls came before the latest message
	unstreamed gjson.Result         // the answer, as the latest snapshot has it
	ending     gjson.Result         // RUN_FINISHED
}

type aguiMessage struct {
	ID        string      `json:"id"`
	Role      string      `json:"role"`
	Content   *passage    `json:"content"`
	ToolCalls []*aguiCall `json:"toolCalls,omitempty"`
}

type aguiCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string   `json:"name"`
		Arguments *passage `json:"arguments"`
	} `json:"function"`

	chunked, announced bool
	done               bool // it has a result
}

func (c *aguiCall) input() gjson.Result { return gjson.ParseBytes(c.Function.Arguments.text) }

func newAGUIRun(cfg *config.Agent, req Request, out *batch) dialogue {
	run := &aguiRun{
		out: out, floor: floor{out: out, end: turn.MessageEnd}, thread: threadID(req.Session),
		state: json.RawMessage("{}"), byID: map[string]*aguiMessage{}, callByID: map[string]*aguiCall{},
	}
	content := req.content(documentTypes, "text", func(file File) object {
		return object{"type": file.kind(), "source": object{"type": "data", "value": file.base64(), "mimeType": file.ContentType}}
	})
	for _, message := range req.messages(cfg.SystemPrompt, content) {
		message["id"] = rand.Text()
		if message["role"] == "system" {
			message["id"] = "system" // an agent that keeps the thread merges messages by id
		}
		run.messages = append(run.messages, message)
	}
	return run
}

// threadID gives a session the shape of a UUID, which agents that store threads insist on.
func threadID(session string) string {
	id := sha256.Sum256([]byte(cmp.Or(session, rand.Text())))
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}

func (r *aguiRun) request() object {
	body := object{
		"threadId": r.thread, "runId": threadID(""), "messages": r.messages, "state": r.state,
		"tools": []any{}, "context": []any{}, "forwardedProps": object{},
	}
	if r.resume != nil {
		body["resume"] = r.resume
	}
	r.resume, r.ending = nil, gjson.Result{}
	return body
}

func (r *aguiRun) event(event gjson.Result) error {
	switch kind := event.Get("type").Str; kind {
	case "TEXT_MESSAGE_START", "TEXT_MESSAGE_CONTENT", "TEXT_MESSAGE_CHUNK":
		r.text(event, kind == "TEXT_MESSAGE_CHUNK")
	case "TEXT_MESSAGE_END":
		r.floor.finish(r.message(event.Get("messageId").Str, event).Content)
	case "REASONING_MESSAGE_CONTENT", "REASONING_MESSAGE_CHUNK", "THINKING_TEXT_MESSAGE_CONTENT":
		r.out.delta(turn.ReasoningDelta, event.Get("delta"))
	case "TOOL_CALL_START", "TOOL_CALL_ARGS", "TOOL_CALL_CHUNK":
		r.arguments(event, kind == "TOOL_CALL_CHUNK")
	case "TOOL_CALL_END":
		r.announce(r.callByID[event.Get("toolCallId").Str])
	case "TOOL_CALL_RESULT":
		r.result(event)
	case "SUBAGENT_STARTED":
		r.out.add(toolStart(event.Get("subagentRunId").Str, event.Get("name").Str, event))
	case "SUBAGENT_FINISHED", "SUBAGENT_ERROR":
		r.out.add(toolEnd(event.Get("subagentRunId").Str, kind == "SUBAGENT_ERROR"))
	case "STATE_SNAPSHOT":
		r.state = rawJSON(event.Get("snapshot"))
	case "MESSAGES_SNAPSHOT":
		r.snapshot(event.Get("messages"))
	case "CUSTOM":
		if event.Get("name").Str == "status" {
			r.out.add(turn.Event{Type: turn.Status, Phase: event.Get("value.phase").Str})
		}
	case "RUN_FINISHED":
		r.ending = keep(event)
		return errEnd
	case "RUN_ERROR":
		return reported(event)
	}
	if len(r.byID)+len(r.calls) > maxParts {
		return errTooManyParts
	}
	return nil
}

// message returns the message with an id, and starts it if it is new.
func (r *aguiRun) message(id string, event gjson.Result) *aguiMessage {
	message := r.byID[id]
	if message == nil {
		message = &aguiMessage{ID: strings.Clone(id), Role: strings.Clone(cmp.Or(event.Get("role").Str, "assistant")), Content: &passage{}}
		r.byID[message.ID] = message
		r.messages = append(r.messages, message)
	}
	return message
}

// text takes a piece of a message. Chunks have no end events: one kind ends when another begins.
func (r *aguiRun) text(event gjson.Result, chunked bool) {
	message := r.current
	if id := event.Get("messageId").Str; id != "" || message == nil {
		message = r.message(id, event)
	}
	if message != r.current {
		r.endChunks()
	}
	if chunked {
		r.current = message
	}
	delta := event.Get("delta")
	if message.Role != "assistant" || delta.Str == "" {
		return
	}
	if len(message.Content.text) == 0 {
		r.passed = len(r.calls)
	}
	r.floor.say(message.Content, delta)
}

func (r *aguiRun) endChunks() {
	if r.current != nil {
		r.floor.finish(r.current.Content)
		r.current = nil
	}
	if last := r.callByID[""]; last != nil && last.chunked {
		r.announce(last)
	}
}

func (r *aguiRun) arguments(event gjson.Result, chunked bool) {
	id := event.Get("toolCallId").Str
	call := r.callByID[id]
	if call == nil {
		r.endChunks()
		call = &aguiCall{ID: strings.Clone(id), Type: "function", chunked: chunked}
		call.Function.Name, call.Function.Arguments = strings.Clone(event.Get("toolCallName").Str), &passage{}
		r.calls = append(r.calls, call)
		r.callByID[call.ID], r.callByID[""] = call, call
		parent := r.message(cmp.Or(event.Get("parentMessageId").Str, id), event)
		parent.ToolCalls = append(parent.ToolCalls, call)
	}
	call.Function.Arguments.text = append(call.Function.Arguments.text, event.Get("delta").Str...)
}

func (r *aguiRun) announce(call *aguiCall) {
	if call != nil && !call.announced {
		call.announced = true
		r.out.add(toolStart(call.ID, call.Function.Name, call.input()))
	}
}

func (r *aguiRun) settle(call *aguiCall, failed bool) {
	if call != nil && !call.done {
		r.announce(call)
		call.done = true
		r.out.add(toolEnd(call.ID, failed))
	}
}

func (r *aguiRun) result(event gjson.Result) {
	r.settle(r.callByID[event.Get("toolCallId").Str], false)
	message := object{"role": "tool", "id": rawJSON(event.Get("messageId"))}
	copyFields(message, event, "toolCallId", "content")
	r.messages = append(r.messages, message)
}

// snapshot takes the agent's own list of messages. For some agents that is the only news of a
// tool's result, or even of the answer.
func (r *aguiRun) snapshot(list gjson.Result) {
	messages := list.Array()
	r.messages = nil
	for _, message := range messages {
		r.messages = append(r.messages, rawJSON(message))
		if id := message.Get("toolCallId").Str; id != "" {
			r.settle(r.callByID[id], message.Get("error").Str != "")
		}
	}
	r.unstreamed = gjson.Result{}
	if last := len(messages) - 1; last >= 0 && messages[last].Get("role").Str == "assistant" {
		r.unstreamed = keep(messages[last].Get("content"))
	}
}

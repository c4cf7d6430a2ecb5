package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

// openAIResponses is OpenAI's Responses API.
var openAIResponses = protocol{
	path: "/responses",
	start: func(cfg *config.Agent, req Request, out *batch) dialogue {
		return &responses{cfg: cfg, req: req, out: out, done: map[string]int{}, calls: map[string]string{}}
	},
}

// hostedTools are the output items that stand for a tool's whole run on the server.
// Any other call has run only if an output item follows it.
var hostedTools = []string{"web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call"}

type responses struct {
	cfg *config.Agent
	req Request
	out *batch

	done          map[string]int    // how many output items of each type are done
	inItem        bool              // an item has been announced
	said, thought bool              // the current message or reasoning has come as deltas
	commentary    bool              // the current item is narration
	calls         map[string]string // the names of calls with no output yet, by id
	completed     bool
	problem       error
}

func (r *responses) request() object {
	content := r.req.content(documentTypes, "input_text", func(file File) object {
		if file.ContentType == pdfType {
			return object{"type": "input_file", "filename": file.Name, "file_data": file.dataURL()}
		}
		return object{"type": "input_image", "image_url": file.dataURL(), "detail": "auto"}
	})
	input := r.req.messages("", content)
	for _, message := range input {
		message["type"] = "message"
	}
	// The history is ours, so there is no reason to leave a copy of the chat with the provider.
	body := object{"stream": true, "store": false, "input": input}
	setIf(body, "model", r.cfg.Model)
	setIf(body, "instructions", r.cfg.SystemPrompt)
	setIf(body, "max_output_tokens", r.cfg.MaxTokens)
	setSessionUser(body, r.cfg, r.req)
	return body
}

func (r *responses) event(event gjson.Result) error {
	switch kind := event.Get("type").Str; kind {
	case "response.output_text.delta", "response.refusal.delta":
		if !r.commentary {
			r.said = true
			r.out.delta(turn.TextDelta, event.Get("delta"))
		}
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta", "response.reasoning.delta":
		r.thought = true
		r.out.delta(turn.ReasoningDelta, event.Get("delta"))
	case "response.reasoning_summary_part.done":
		r.out.write(turn.ReasoningDelta, "\n\n")
	case "response.output_item.added":
		r.begin(event.Get("item"))
	case "response.output_item.done":
		r.finish(event.Get("item"))
	case "response.completed", "response.incomplete", "response.failed":
		return r.end(event.Get("response"), strings.TrimPrefix(kind, "response."))
	case "error":
		return reported(event)
	}
	return nil
}

func (r *responses) document(response gjson.Result) error { return r.end(response, "") }

func (r *responses) begin(item gjson.Result) {
	r.inItem = true
	r.commentary = item.Get("phase").Str == "commentary"
	if slices.Contains(hostedTools, item.Get("type").Str) {
		r.out.add(toolStart(item.Get("id").Str, toolName(item), toolInput(item)))
	}
}

func (r *responses) finish(item gjson.Result) {
	if !r.inItem {
		r.begin(item)
	}
	callID := item.Get("call_id").Str
	switch kind := item.Get("type").Str; {
	case kind == "message":
		r.message(item)
	case kind == "reasoning":
		if !r.thought {
			r.out.write(turn.ReasoningDelta, cmp.Or(textOf(item.Get("summary")), textOf(item.Get("content"))))
		}
		r.thought = false
	case slices.Contains(hostedTools, kind):
		r.out.add(toolEnd(item.Get("id").Str, item.Get("status").Str == "failed" || item.Get("error").Str != ""))
		if image := item.Get("result").Str; kind == "image_generation_call" && image != "" {
			r.out.add(inlineMedia("image/"+cmp.Or(item.Get("output_format").Str, "png"), image))
		}
	case strings.HasSuffix(kind, "_call"), kind == "mcp_approval_request":
		r.calls[strings.Clone(callID)] = strings.Clone(toolName(item))
		r.out.add(toolStart(callID, toolName(item), toolInput(item)))
	case strings.HasSuffix(kind, "_output"):
		delete(r.calls, callID)
		r.out.add(toolEnd(callID, false))
	}
	r.done[strings.Clone(item.Get("type").Str)]++
	r.inItem, r.commentary = false, false
}

func (r *responses) message(item gjson.Result) {
	content := item.Get("content")
	if content.Get(`#(type=="refusal")`).Exists() {
		r.problem = errFiltered
	}
	if r.commentary {
		r.out.add(turn.Event{Type: turn.Commentary, Text: textOf(content)})
		return
	}
	if !r.said {
		r.out.write(turn.TextDelta, textOf(content))
	}
	r.said = false
	r.out.add(turn.Event{Type: turn.MessageEnd})
}

// end takes the finished response, with any items that the stream has not finished.
// They are told apart by counting, because some proxies give them new ids here.
func (r *responses) end(response gjson.Result, status string) error {
	seen := map[string]int{}
	for _, item := range response.Get("output").Array() {
		kind := item.Get("type").Str
		if seen[kind]++; seen[kind] > r.done[kind] {
			r.finish(item)
		}
	}
	switch status = cmp.Or(response.Get("status").Str, status); {
	case response.Get("error").Type != gjson.Null:
		return reported(response)
	case status == "completed":
		r.completed = true
	default:
		r.problem = stopReason(cmp.Or(response.Get("incomplete_details.reason").Str, status))
	}
	return errEnd
}

func (r *responses) outcome(bool) error {
	switch {
	case r.problem != nil:
		return r.problem
	case !r.completed:
		return errBrokeOff
	}
	for _, name := range r.calls {
		return needsTool(name)
	}
	return nil
}

func toolName(item gjson.Result) string {
	return cmp.Or(item.Get("name").Str, strings.TrimSuffix(item.Get("type").Str, "_call"))
}

func toolInput(item gjson.Result) gjson.Result {
	if action := item.Get("action"); action.IsObject() {
		return action
	}
	return gjson.Parse(item.Get("arguments").Str)
}

// textOf joins the text of content parts.
func textOf(parts gjson.Result) string {
	var text strings.Builder
	for _, part := range parts.Array() {
		text.WriteString(cmp.Or(part.Get("text").Str, part.Get("refusal").Str))
	}
	return text.String()
}

package agent

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

// anthropicMaxTokens stands in for maxTokens, since this API has no default.
const anthropicMaxTokens = 8192

// anthropic is Anthropic's Messages API.
var anthropic = protocol{
	path:    "/messages",
	version: "/v1",
	header: func(h http.Header, apiKey string) {
		h.Set("Anthropic-Version", "2023-06-01")
		if apiKey != "" {
			h.Set("X-Api-Key", apiKey)
		}
	},
	start: func(cfg *config.Agent, req Request, out *batch) dialogue {
		return &anthropicMessage{cfg: cfg, req: req, out: out}
	},
}

type anthropicMessage struct {
	cfg *config.Agent
	req Request
	out *batch

	call    gjson.Result // the server's tool call whose input is arriving
	input   strings.Builder
	stopped bool
	problem error
}

func (m *anthropicMessage) request() object {
	content := m.req.content(documentTypes, "text", func(file File) object {
		source := object{"type": "base64", "media_type": file.ContentType, "data": file.base64()}
		return object{"type": file.kind(), "source": source}
	})
	body := object{"stream": true, "max_tokens": cmp.Or(m.cfg.MaxTokens, anthropicMaxTokens), "messages": m.req.messages("", content)}
	setIf(body, "model", m.cfg.Model)
	setIf(body, "system", m.cfg.SystemPrompt)
	return body
}

func (m *anthropicMessage) event(event gjson.Result) error {
	switch event.Get("type").Str {
	case "content_block_delta":
		switch delta := event.Get("delta"); delta.Get("type").Str {
		case "text_delta":
			m.out.delta(turn.TextDelta, delta.Get("text"))
		case "thinking_delta":
			m.out.delta(turn.ReasoningDelta, delta.Get("thinking"))
		case "input_json_delta":
			m.input.WriteString(delta.Get("partial_json").Str)
		}
	case "content_block_start":
		m.startBlock(event.Get("content_block"))
	case "content_block_stop":
		m.stopBlock()
	case "message_delta":
		m.stop(event.Get("delta.stop_reason").Str)
	case "message_stop":
		return errEnd
	case "error":
		return reported(event)
	}
	return nil
}

func (m *anthropicMessage) document(message gjson.Result) error {
	if message.Get("type").Str == "error" {
		return reported(message)
	}
	for _, block := range message.Get("content").Array() {
		m.startBlock(block)
		m.stopBlock()
	}
	m.stop(message.Get("stop_reason").Str)
	return errEnd
}

func (m *anthropicMessage) startBlock(block gjson.Result) {
	switch kind := block.Get("type").Str; {
	case kind == "text":
		m.out.delta(turn.TextDelta, block.Get("text"))
	case kind == "thinking":
		m.out.delta(turn.ReasoningDelta, block.Get("thinking"))
	case kind == "tool_use":
		m.problem = needsTool(block.Get("name").Str)
	case strings.HasSuffix(kind, "_tool_use"):
		m.call = keep(block)
	case strings.HasSuffix(kind, "_tool_result"):
		failed := block.Get("is_error").Bool() || block.Get("content.error_code").Exists()
		m.out.add(toolEnd(block.Get("tool_use_id").Str, failed))
	}
}

// stopBlock does not end a run of text, because a citation starts a block in mid-sentence.
func (m *anthropicMessage) stopBlock() {
	if m.call.Exists() {
		input := gjson.Parse(cmp.Or(m.input.String(), m.call.Get("input").Raw))
		m.out.add(toolStart(m.call.Get("id").Str, m.call.Get("name").Str, input))
	}
	m.call = gjson.Result{}
	m.input.Reset()
}

func (m *anthropicMessage) stop(reason string) {
	if reason != "" {
		m.stopped = true
		m.problem = cmp.Or(m.problem, stopReason(reason))
	}
}

func (m *anthropicMessage) outcome(bool) error {
	if !m.stopped {
		return errBrokeOff
	}
	return m.problem
}

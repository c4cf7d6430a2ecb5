package agent

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

// openAI is the Chat Completions API, as OpenAI and the many servers that imitate it speak it.
var openAI = protocol{
	path: "/chat/completions",
	start: func(cfg *config.Agent, req Request, out *batch) dialogue {
		return &completion{cfg: cfg, req: req, out: out}
	},
}

type completion struct {
	cfg *config.Agent
	req Request
	out *batch

	chosen   bool // there has been a choice, so the stream is of this protocol
	finished bool
	problem  error // the first reason why the answer is not complete

	text gjson.Result // the content of the chunk being read
	// What surrounded the content of the last chunk that added nothing else, or nothing.
	before, after []byte
}

func (c *completion) request() object {
	content := c.req.content(imageTypes, "text", func(file File) object {
		return object{"type": "image_url", "image_url": object{"url": file.dataURL()}}
	})
	body := object{"stream": true, "messages": c.req.messages(c.cfg.SystemPrompt, content)}
	setIf(body, "model", c.cfg.Model)
	setIf(body, maxTokensField(c.cfg.BaseURL), c.cfg.MaxTokens)
	setSessionUser(body, c.cfg, c.req)
	return body
}

// maxTokensField picks between a name that OpenAI's newer models refuse and one that other servers ignore.
func maxTokensField(baseURL string) string {
	if base, err := url.Parse(baseURL); err == nil {
		if host := base.Hostname(); strings.HasSuffix(host, ".openai.com") || strings.HasSuffix(host, ".azure.com") {
			return "max_completion_tokens"
		}
	}
	return "max_tokens"
}

// setSessionUser names the conversation when no history is sent. A gateway keeps a session for
// each user, and with both it would see every exchange twice.
func setSessionUser(body object, cfg *config.Agent, req Request) {
	if cfg.HistoryTurns == 0 {
		setIf(body, "user", req.Session)
	}
}

func (c *completion) event(chunk gjson.Result) error {
	events, size := len(c.out.events), len(c.out.run)
	c.text, c.before, c.after = gjson.Result{}, c.before[:0], c.after[:0]
	for key, value := range chunk.ForEach {
		switch {
		case key.Str == "choices":
			c.choice(value.Get("0"))
		case key.Str == "error" && value.Type != gjson.Null, key.Str == "object" && value.Str == "error":
			return reported(chunk)
		}
	}
	if c.text.Str != "" && len(c.out.events) == events && len(c.out.run) == size+len(c.text.Str) {
		c.before = append(c.before, chunk.Raw[:c.text.Index+1]...)
		c.after = append(c.after, chunk.Raw[c.text.Index+len(c.text.Raw)-1:]...)
	}
	return nil
}

// takeRepeat takes a chunk that differs from the last only in its text, as nearly all do.
// Comparing the rest costs a tenth of parsing it.
func (c *completion) takeRepeat(data string) bool {
	text, same := strings.CutPrefix(data, view(c.before))
	if !same || len(c.before) == 0 {
		return false
	}
	text, same = strings.CutSuffix(text, view(c.after))
	if !same || c.out.surrogate != "" || strings.ContainsFunc(text, needsParsing) {
		return false
	}
	c.out.write(turn.TextDelta, text)
	return true
}

func needsParsing(r rune) bool { return r == '"' || r == '\\' || r < ' ' }

func (c *completion) document(whole gjson.Result) error {
	return cmp.Or(c.event(whole), errEnd)
}

func (c *completion) choice(choice gjson.Result) {
	for key, value := range choice.ForEach {
		switch key.Str {
		case "delta", "message":
			c.chosen = true
			c.message(value)
		case "finish_reason":
			if value.Str != "" {
				c.finished = true
				c.spoil(stopReason(value.Str))
			}
		case "error":
			if value.IsObject() {
				c.problem = reported(value)
			}
		}
	}
}

func (c *completion) message(message gjson.Result) {
	var reasoning, content gjson.Result
	for key, value := range message.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		switch key.Str {
		case "content":
			content = value
		case "reasoning", "reasoning_content": // some servers send the same text under both names
			if value.Str != "" {
				reasoning = value
			}
		case "reasoning_details":
			if reasoning.Str == "" {
				reasoning = value.Get("0.text")
			}
		case "refusal":
			if c.out.delta(turn.TextDelta, value) != "" {
				c.spoil(errFiltered)
			}
		case "tool_calls":
			if value.Get("0").Exists() {
				c.spoil(needsTool(value.Get("0.function.name").Str))
			}
		case "images":
			for _, image := range value.Array() {
				c.out.add(turn.Event{Type: turn.Media, MediaURL: image.Get("image_url.url").Str})
			}
		}
	}
	c.out.delta(turn.ReasoningDelta, reasoning)
	c.content(content)
}

// content takes a string or a list of parts.
func (c *completion) content(content gjson.Result) {
	if !content.IsArray() {
		c.text = content
		c.out.delta(turn.TextDelta, content)
		return
	}
	for _, part := range content.Array() {
		for _, thought := range part.Get("thinking").Array() {
			c.out.delta(turn.ReasoningDelta, thought.Get("text"))
		}
		c.out.delta(turn.TextDelta, part.Get("text"))
	}
}

func (c *completion) spoil(problem error) { c.problem = cmp.Or(c.problem, problem) }

// outcome accepts either sign of the end, because some servers give only one.
func (c *completion) outcome(marked bool) error {
	switch {
	case c.problem != nil:
		return c.problem
	case c.finished, marked && c.chosen:
		return nil
	case !c.chosen:
		return failf(sayFailed, "the response holds no chat completion; check protocol and baseUrl")
	default:
		return errBrokeOff
	}
}

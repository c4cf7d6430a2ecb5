package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

// question is what a chat asks, with its id. A bot may put other text around it.
const question = "About garden "

// pace is how a model writes: so many characters in each delta, so often.
type pace struct {
	chars int
	every time.Duration
}

var usualPace = pace{4, time.Second / 60}

// protocol is how an agent frames a reply. Its delta has a %s for the text, as a JSON string.
type protocol struct{ opening, delta, closing string }

func events(payloads ...string) (stream string) {
	for _, payload := range payloads {
		stream += "data: " + payload + "\n\n"
	}
	return stream
}

const completionChunk = `{"id":"load","object":"chat.completion.chunk","model":"load","choices":[{"index":0,`

var protocols = map[string]protocol{
	"openai": {
		delta:   events(completionChunk + `"delta":{"content":%s},"finish_reason":null}]}`),
		closing: events(completionChunk+`"delta":{},"finish_reason":"stop"}]}`, "[DONE]"),
	},
	"openai-responses": {
		opening: events(`{"type":"response.output_item.added","output_index":0,"item":{"type":"message","id":"m","content":[]}}`),
		delta: "event: response.output_text.delta\n" +
			events(`{"type":"response.output_text.delta","item_id":"m","output_index":0,"content_index":0,"delta":%s}`),
		closing: events(`{"type":"response.completed","response":{"id":"r","status":"completed","output":[]}}`),
	},
	"anthropic": {
		opening: events(`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`),
		delta:   "event: content_block_delta\n" + events(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}}`),
		closing: events(`{"type":"content_block_stop","index":0}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`),
	},
	"ag-ui": {
		opening: events(`{"type":"RUN_STARTED"}`, `{"type":"TEXT_MESSAGE_START","messageId":"m","role":"assistant"}`),
		delta:   events(`{"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":%s}`),
		closing: events(`{"type":"TEXT_MESSAGE_END","messageId":"m"}`, `{"type":"RUN_FINISHED"}`),
	},
	"ai-sdk": {
		opening: events(`{"type":"start"}`, `{"type":"text-start","id":"0"}`),
		delta:   events(`{"type":"text-delta","id":"0","delta":%s}`),
		closing: events(`{"type":"text-end","id":"0"}`, `{"type":"finish","finishReason":"stop"}`, "[DONE]"),
	},
	"acp": {delta: "%s\n"}, // for runACP to pass on
}

func (w *world) serveModel(out http.ResponseWriter, r *http.Request, wire protocol) {
	if r.Method == http.MethodGet { // the doctor's check
		_, _ = io.WriteString(out, `{"data":[{"id":"load"}]}`)
		return
	}
	body, _ := io.ReadAll(r.Body) // a short one holds no question
	var id int
	_, _ = fmt.Sscanf(string(body[max(bytes.LastIndex(body, []byte(question)), 0):]), question+"%d", &id)
	c := w.chat(id)
	if c == nil {
		http.Error(out, "no chat has asked that", http.StatusBadRequest)
		return
	}
	count := func(streams int) reply {
		w.stir()
		return locked(c, func() reply { c.streams += streams; return c.reply })
	}
	answer := count(1)
	defer count(-1)

	out.Header().Set("Content-Type", "text/event-stream")
	control := http.NewResponseController(out)
	_, _ = io.WriteString(out, wire.opening)
	written, due := 0, time.Now()
	for runes := range slices.Chunk([]rune(answer.text), w.pace.chars) {
		// A model that has fallen behind catches up, so that the rate holds.
		if wait := time.Until(due); wait > 0 {
			if control.Flush() != nil {
				return
			}
			time.Sleep(wait)
		}
		delta := string(runes)
		due, written = due.Add(w.pace.every), written+len(delta)
		c.wrote(written)
		fmt.Fprintf(out, wire.delta, quote(delta))
	}
	if answer.breaks {
		_ = control.Flush()
		panic(http.ErrAbortHandler)
	}
	_, _ = io.WriteString(out, wire.closing)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // every string has a JSON form
	return quoted
}

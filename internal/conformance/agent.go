package conformance

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

// The agent's queues hold far more than any scenario puts in them.
const (
	maxQuestions = 64
	maxChunks    = 1024
)

// agent is a server that a scenario speaks through. It has the AI SDK's protocol, which carries
// text, tools, approvals and files in both directions.
type agent struct{ questions chan *question }

// question is one request to the agent, held open while the scenario answers it.
type question struct {
	last   gjson.Result // the request's last message
	chunks chan chunk
	over   <-chan struct{} // closed once the answer has been sent, or the host has hung up
}

type chunk map[string]any

func (a *agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	q := &question{last: gjson.GetBytes(body, "messages.@reverse.0"), chunks: make(chan chunk, maxChunks), over: r.Context().Done()}
	select {
	case a.questions <- q:
	default:
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		_ = http.NewResponseController(w).Flush() // a failure ends the request's context
		select {
		case <-q.over:
			return
		case next := <-q.chunks:
			encoded, _ := json.Marshal(next) // cannot fail for strings
			fmt.Fprintf(w, "data: %s\n\n", encoded)
			if next["type"] == "finish" {
				return
			}
		}
	}
}

func (q *question) text() string { return q.last.Get(`parts.#(type=="text").text`).Str }

// file is the data URL of the attachment.
func (q *question) file() string { return q.last.Get(`parts.#(type=="file").url`).Str }

// decision is what the person said to the approval that the agent asked for last.
func (q *question) decision() gjson.Result { return q.last.Get("parts.@reverse.0.approval.approved") }

func (q *question) hungUp() bool {
	select {
	case <-q.over:
		return true
	default:
		return false
	}
}

func (q *question) send(c chunk) {
	select {
	case q.chunks <- c:
	case <-q.over:
	}
}

func (q *question) write(text string) {
	q.send(chunk{"type": "text-delta", "id": "text", "delta": text})
}
func (q *question) endText()          { q.send(chunk{"type": "text-end", "id": "text"}) }
func (q *question) attach(url string) { q.send(chunk{"type": "file", "url": url}) }
func (q *question) finish()           { q.send(chunk{"type": "finish"}) }

// toolName is what the agent's one tool shows up as in a chat.
const toolName = "almanac"

func (q *question) startTool() {
	input := chunk{"query": "high tide at the harbour"}
	q.send(chunk{"type": "tool-input-available", "toolCallId": "call", "toolName": toolName, "input": input})
}

func (q *question) askApproval() {
	q.send(chunk{"type": "tool-approval-request", "toolCallId": "call", "approvalId": "approval"})
}

func (q *question) endTool() {
	q.send(chunk{"type": "tool-output-available", "toolCallId": "call", "output": "noon"})
}

package api

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

const (
	agentKey = "sk-the-agents-own-key"
	finish   = `{"type": "finish", "finishReason": "stop"}`
)

// fakeAgent speaks the AI SDK's protocol. It says what a test gives it, and is silent until then.
type fakeAgent struct {
	url      string
	requests chan gjson.Result
	chunks   chan string
}

func newAgent(t *testing.T) *fakeAgent {
	a := &fakeAgent{requests: make(chan gjson.Result, 1000), chunks: make(chan string, 1000)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		a.requests <- gjson.ParseBytes(body)
		w.Header().Set("Content-Type", eventStream)
		for chunk := ""; chunk != "[DONE]"; {
			select {
			case chunk = <-a.chunks:
				fmt.Fprintf(w, "data: %s\n\n", chunk)
				w.(http.Flusher).Flush()
			case <-r.Context().Done():
				return
			}
		}
	}))
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

func (a *fakeAgent) config(table string) string {
	return fmt.Sprintf("%s\nprotocol = \"ai-sdk\"\nbaseUrl = %q\napiKey = %q\nhistoryTurns = 2\n", table, a.url, agentKey)
}

func (a *fakeAgent) say(chunks ...string) {
	for _, chunk := range chunks {
		a.chunks <- chunk
	}
}

// reply says chunks, and ends the response.
func (a *fakeAgent) reply(chunks ...string) { a.say(append(chunks, finish, "[DONE]")...) }

func text(delta string) string {
	return fmt.Sprintf(`{"type": "text-delta", "id": "t", "delta": %s}`, toJSON(delta))
}

func phase(name string) string { return `{"type": "data-status", "data": {"phase": "` + name + `"}}` }

func (w *world) ask(body string) (path string) {
	w.Helper()
	return "/v1/runs/" + decode[Asked](w.want(201, "POST /v1/chat.send", body)).ID
}

// rest reads a run to its end, as a line for each event. Adjacent deltas share one.
func (e *events) rest() answer {
	e.Helper()
	var transcript strings.Builder
	var last turn.EventType
	for data := e.next(); data.text != ""; data = e.next() {
		event := decode[turn.Event](data)
		if event.Type != last || event.Type != turn.TextDelta {
			fmt.Fprintf(&transcript, "\n%s ", event.Type)
		}
		transcript.WriteString(event.Phase + event.Name + event.Text)
		last = event.Type
	}
	return answer{client: e.client, text: strings.TrimSpace(strings.ReplaceAll(transcript.String(), " \n", "\n"))}
}

func (a answer) is(lines ...string) {
	a.Helper()
	if want := strings.Join(lines, "\n"); a.text != want {
		a.Fatalf("got:\n%s\nwant:\n%s", a.text, want)
	}
}

func TestARunReportsItsStartUpUntilItShowsSomething(t *testing.T) {
	a := newAgent(t)
	w := newWorld(t, a.config("[agents.entries.only]"))
	path := w.ask(`{"text": "hello"}`) + "/events"
	live := w.follow(path)
	live.next().has("preparing_context")
	live.next().has("starting_model")
	a.say(phase("provisioning_environment"))
	live.next().has("provisioning_environment")
	a.say(text("Hi"))
	live.next().has(`"text":"Hi"`)
	a.reply(phase("starting_model"), text(" there"))
	live.rest().is("text_delta  there", "text_end", "final")

	w.follow(path).rest().is("status preparing_context", "status starting_model", "status provisioning_environment",
		"text_delta Hi there", "text_end", "final")
	w.with("Last-Event-ID", "4").follow(path).rest().is("text_delta  there", "text_end", "final")
	w.with("Last-Event-ID", "99").follow(path).endsNow()
}

func TestARunShowsNoSecretAndNoThinking(t *testing.T) {
	a := newAgent(t)
	w := newWorld(t, a.config("[agents.entries.main]"))
	a.reply(`{"type": "reasoning-delta", "id": "r", "delta": "I have `+agentKey+`"}`,
		text("<thi"), text("nk>private</think>It is "+agentKey[:9]), text(agentKey[9:]+"."),
		`{"type": "tool-input-available", "toolCallId": "1", "toolName": "`+agentKey+`", "input": {}}`,
		`{"type": "tool-output-available", "toolCallId": "1", "output": ""}`)
	w.with("Last-Event-ID", "2").follow(w.ask(`{"text": "hello"}`)+"/events").rest().
		has("I have ", "text_delta It is [redacted].\n", "tool_start [redacted]\n", "final")
}

func TestTheScreenShowsTheSameHoweverTextIsDivided(t *testing.T) {
	long := strings.Repeat("Many words. ", 200)
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom([][2]string{
			{"<think>a " + agentKey + "</think>b " + agentKey + " `<think>`", "b [redacted] `<think>`"},
			{"NO_REPLY", ""},
			{long + "sk-the", long + "sk-the"},
		}).Draw(t, "case")
		var shown string
		s := newScreen(redact.New(agentKey), func(e turn.Event) { shown += e.Text })
		for rest := c[0]; rest != ""; {
			size := rapid.IntRange(1, min(len(rest), 9)).Draw(t, "size")
			s.write(turn.Event{Type: turn.TextDelta, Text: rest[:size]})
			rest = rest[size:]
		}
		if answer := s.end(); shown != c[1] || answer != c[1] {
			t.Fatalf("it showed %q and answers %q", shown, answer)
		}
	})
}

func TestARunWaitsForItsApproval(t *testing.T) {
	a := newAgent(t)
	w := newWorld(t, a.config("[agents.entries.main]"))
	a.reply(`{"type": "tool-input-available", "toolCallId": "1", "toolName": "rm", "input": {}}`,
		`{"type": "tool-approval-request", "toolCallId": "1", "approvalId": "a"}`)
	path := w.ask(`{"text": "hello"}`)
	run := w.with("Last-Event-ID", "3").follow(path + "/events")
	approval := "POST " + path + "/approvals/" + decode[turn.Event](run.next().has(`"type":"approval"`)).ID
	w.want(404, "POST "+path+"/approvals/other", `{"granted": true}`)
	w.want(204, approval, `{"granted": true}`)
	w.want(404, approval, `{"granted": false}`)
	a.reply(text("Removed."))
	run.rest().has("decision\n", "text_delta Removed.\ntext_end\nfinal")
	<-a.requests
	if second := <-a.requests; !strings.Contains(second.Raw, `"approved":true`) {
		t.Errorf("the agent was told %s", second.Raw)
	}
}

func TestARunThatStopsOrFailsIsNotPassedOffAsAnAnswer(t *testing.T) {
	a, huge := newAgent(t), newAgent(t)
	w := newWorld(t, `agent = "main"`+"\n"+a.config("[agents.entries.main]")+huge.config("[agents.entries.huge]"))
	const question = `{"text": "hello", "session": "s"}`
	a.say(text("Half"), "[DONE]")
	w.follow(w.ask(question)+"/events").rest().has("text_delta Half", "error The answer broke off")

	path := w.ask(question)
	w.want(409, "POST /v1/chat.send", question).has("still being answered")
	<-a.requests
	if request := <-a.requests; request.Get("messages.#").Int() != 1 {
		t.Errorf("the broken answer is in the history: %s", request.Raw)
	}
	w.want(204, "DELETE "+path, "")
	w.follow(path+"/events").rest().is("status preparing_context", "status starting_model", "stop")
	w.want(204, "DELETE "+path, "")

	huge.say(slices.Repeat([]string{text(strings.Repeat("word ", reply.MaxReplyBytes/100))}, 21)...)
	w.want(200, "GET "+w.ask(`{"text": "hello", "agent": "huge"}`)+"/events", "").has("passed its size limit")
}

func TestASessionRemembersItsLatestExchanges(t *testing.T) {
	a := newAgent(t)
	w := newWorld(t, a.config("[agents.entries.main]"))
	heard := func(question, session string) answer {
		a.reply(text("a" + question))
		w.follow(w.ask(string(toJSON(Question{Text: question, Session: session}))) + "/events").rest().has("final")
		return answer{client: w.client, text: (<-a.requests).Get("messages.#.parts.0.text").Raw}
	}
	heard("1", "s").is(`["1"]`)
	heard("2", "s").is(`["1","a1","2"]`)
	heard("x", "other").is(`["x"]`)
	heard("y", "").is(`["y"]`)
	heard("3", "s")
	heard("4", "s").is(`["2","a2","3","a3","4"]`)
}

func TestABadQuestionIsRefusedWithItsCause(t *testing.T) {
	a := newAgent(t)
	w := newWorld(t, `agent = "one"`+"\n"+a.config("[agents.entries.one]")+a.config("[agents.entries.two]"))
	w.as(acmeToken).want(404, "POST /v1/chat.send", `{"text": "hello"}`).has("no agent is configured")
	w.want(400, "POST /v1/chat.send", `{"text": "hello"}`).has("name an agent")
	w.want(404, "POST /v1/chat.send", `{"text": "hello", "agent": "three"}`).has("the agents are")
	w.want(400, "POST /v1/chat.send", `{"text": " "}`).has("blank")
	w.want(400, "POST /v1/chat.send", `{"text": "`+strings.Repeat("x", maxQuestionBytes+1)+`"}`).has("128 KiB")
	w.want(404, "GET /v1/runs/nothing/events", "")
	for range maxLiveRuns {
		w.ask(`{"text": "hello", "agent": "two"}`)
	}
	w.want(429, "POST /v1/chat.send", `{"text": "hello", "agent": "two"}`)
}

func TestADeskForgetsTheOldestButNothingThatIsInUse(t *testing.T) {
	var d desk
	admit := func(session string) (sessionName, *run) {
		name, r := sessionName{given: session}, newRun(t.Context(), nil)
		if _, err := d.admit(name, r); err != nil {
			t.Fatal(err)
		}
		return name, r
	}
	busy, live := admit("busy")
	for i := range 3 * maxSessions {
		name, r := admit([]string{"talkative", fmt.Sprint(i)}[i%2])
		d.release(name, agent.Exchange{Question: "q", Answer: strings.Repeat("é", maxHistoryBytes)}, 1000)
		r.end(turn.Event{Type: turn.Final})
	}
	if _, err := d.run(live.id); err != nil || d.session(busy) == nil || len(d.sessions) != maxSessions || len(d.runs) != maxKeptRuns+1 {
		t.Errorf("it holds %d sessions and %d runs; the live one: %v", len(d.sessions), len(d.runs), err)
	}
	if size := d.session(sessionName{given: "talkative"}).size(); size == 0 || size > maxHistoryBytes {
		t.Errorf("a history has %d bytes", size)
	}
}

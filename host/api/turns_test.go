package api

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/sdk/sim"
)

func TestOneRequestIsAWholeTurnAndItsKeyMakesARepeatHarmless(t *testing.T) {
	w := newWorld(t, "")
	keyed := w.with("Idempotency-Key", "k")
	body := `{"channel": "telegram", "chat": "` + w.chat + `", "events": [{"seq": 1, "type": "final", "text": "**Done**"}]}`
	id := decode[Started](keyed.want(201, "POST /v1/turns", byteOrderMark+body+"\r\n")).ID
	keyed.want(201, "POST /v1/turns", body).has(id)

	receipt := w.ends("/v1/turns/"+id, host.Delivered, "Done")
	if len(receipt.MessageIDs) != 1 || receipt.MessageIDs[0] != w.replies()[0].ID || receipt.DuplicatePossible {
		t.Errorf("the receipt is %+v", receipt)
	}
	keyed.want(201, "POST /v1/turns", body).has(id)
	keyed.want(409, "POST /v1/turns", `{"channel": "telegram", "chat": "another"}`).has("goes elsewhere")
	w.want(200, "GET /v1/turns?state=running,delivered", "").has(`"total":1`)
}

func TestABadRequestForATurnIsRefusedWithItsCause(t *testing.T) {
	w := newWorld(t, "")
	const to = `"channel": "telegram", "chat": "1"`
	for _, c := range []struct {
		status      int
		body, cause string
	}{
		{400, ``, "body is required"},
		{400, `{`, "unexpected end"},
		{400, `{"channel": "telegram"}`, "either channel and chat, or inboundId"},
		{400, `{` + to + `, "inboundId": "1"}`, "either channel and chat, or inboundId"},
		{400, `{"channel": "telegram", "chat": 1}`, "body.chat: expected string"},
		{400, `{"channel": "telegram/default", "chat": "1"}`, "no slash"},
		{400, `{` + to + `, "txt": ""}`, "body.txt: unexpected property"},
		{400, `{` + to + `, "thread": "` + strings.Repeat("é", 300) + `"}`, "up to 512 bytes"},
		{400, `{` + to + `, "events": [{"type": "stop"}]}`, "events[0]: unknown event type"},
		{400, `{` + to + `, "events": [{"type": "final", "seq": 2}]}`, "seq must be 1"},
		{400, `{` + to + `, "events": [{"type": "final"}, {"type": "text_end"}]}`, "no event can follow"},
		{400, `{` + to + `, "events": [{"type": "final", "text": "\ud83d"}]}`, "half of a character"},
		{404, `{"channel": "irc", "chat": "1"}`, "the accounts are"},
		{404, `{` + to + `, "account": "work"}`, "telegram/work"},
		{404, `{"inboundId": "7"}`, "the inbox has no message"},
		{413, `{` + to + strings.Repeat(" ", maxBodyBytes) + `}`, "too large"},
	} {
		w.want(c.status, "POST /v1/turns", c.body).has(c.cause)
	}
	w.want(200, "GET /v1/turns?state=running,delivered,failed,stopped", "").has(`"turns":[]`)
	w.want(400, "GET /v1/turns?state=lost", "").has("query.state")
	w.want(400, "GET /v1/turns?limit=0", "").has("query.limit")
	w.want(400, "GET /v1/turns?status=failed", "").has("unknown query parameter")
	w.want(400, "GET /v1/turns/"+strings.Repeat("x", 5000), "").has("path.id")
	w.want(400, "POST /v1/turns/prune", "{}").has("before")
}

func TestAFullConversationIsToldToComeBack(t *testing.T) {
	w := newWorld(t, "")
	longest := strings.Repeat("x", MaxIDBytes)
	body := fmt.Sprintf(`{"channel": "telegram", "chat": %q, "thread": %[1]q}`, longest)
	for range host.MaxQueuedTurns {
		w.want(201, "POST /v1/turns", body)
	}
	w.want(429, "POST /v1/turns", body).has("which is the limit")
}

func TestAStoppedTurnKeepsWhatItShowedAndTakesNoMore(t *testing.T) {
	w := newWorld(t, "")
	const text = "This much has been written when the stop comes."
	path := w.start()
	w.want(200, "POST "+path+"/events", delta(0, text))
	w.until("it shows", func() bool { return w.shown() == text })
	w.want(200, "DELETE "+path, "").has(`"ending":"stop"`)
	w.want(409, "POST "+path+"/events", delta(0, " More.")).has(`"line":1`, `"events":1`)
	w.ends(path, host.Stopped, text)
	w.want(200, "DELETE "+path, "").has(`"state":"stopped"`)
	w.follow("/v1/inbox").next().has(`"type":"stop"`, strings.TrimPrefix(path, "/v1/turns/"))
}

func TestAFailedTurnCanBeRetriedUntilItIsPruned(t *testing.T) {
	w := newWorld(t, "")
	const unopened = "5000000002"
	kept, pruned := w.startIn(unopened), w.startIn("404")
	w.want(409, "POST "+kept+"/retry", "").has("this one is running")
	for _, path := range []string{kept, pruned} {
		w.want(200, "POST "+path+"/events", delta(0, "Hello.")+final)
		w.ends(path, host.Failed, "")
	}
	w.want(200, "GET /v1/turns?state=failed", "").has(`"total":2`, "chat not found")

	_, err := w.sim.Open(t.Context(), sim.Where{User: 2})
	w.check(err)
	w.check(w.sim.Inject(t.Context(), sim.Fault{Kind: sim.RateLimit}))
	w.want(200, "POST "+kept+"/retry", "")
	w.want(200, "GET /v1/turns?state=failed", "").has(`"total":1`)
	w.chat = unopened
	w.ends(kept, host.Delivered, "Hello.")

	prune := func(before time.Time) answer {
		return w.want(200, "POST /v1/turns/prune", string(toJSON(Pruning{before})))
	}
	prune(time.Now().Add(-time.Hour)).has(`"pruned":0`)
	prune(time.Now()).has(`"pruned":1`)
	w.want(409, "POST "+pruned+"/retry", "").has("not pruned")
}

func TestAnApprovalIsAnsweredOnceAndTheAnswerReachesTheInbox(t *testing.T) {
	w := newWorld(t, `dmPolicy = "allowlist"`+"\n"+`allowFrom = ["5000000001"]`)
	path, inbox := w.start(), w.follow("/v1/inbox")
	w.want(200, "POST "+path+"/events", `{"type": "approval", "id": "call/1", "text": "Delete it?"}`)
	w.want(200, "GET "+path, "").has(`"approvals":["call/1"]`)
	w.want(400, "POST "+path+"/approvals/call%2F1", `{}`).has("granted")
	w.want(404, "POST "+path+"/approvals/other", `{"granted": true}`)
	w.want(204, "POST "+path+"/approvals/call%2F1", `{"granted": false}`)
	w.want(404, "POST "+path+"/approvals/call%2F1", `{"granted": true}`)
	inbox.next().has(`"type":"approval"`, `"approval":"call/1"`, `"granted":false`)

	w.want(200, "POST "+path+"/events", `{"type": "approval", "id": "2", "text": "Move it?"}`)
	w.until("a button can be pressed", func() bool {
		for _, message := range w.replies() {
			if strings.Contains(message.Text, "Move it?") && len(message.Buttons) > 0 {
				w.check(w.sim.Press(t.Context(), sim.Press{Message: message.ID}))
				return true
			}
		}
		return false
	})
	inbox.next().has(`"approval":"2"`, `"granted":true`, `"sender":"5000000001"`)
}

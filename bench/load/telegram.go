package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

// This is as much of the Bot API as a reply in a direct chat needs. The simulator of the tests keeps
// every frame under one lock, which would take the cores from the bot, and reads only the markup
// that openclawd sends. The limit of 30 calls a second for a whole bot is left out, or every bot
// would be equally slow.

const (
	roundTrip = 50 * time.Millisecond
	pollTime  = 50 * time.Second
	stormTime = 3 * time.Second
	botUser   = `{"id":1,"is_bot":true,"first_name":"Load","username":"load_bot"}`
)

// faults are the shares of the calls to a chat that go wrong.
type faults struct {
	badGateway float64
	// The call takes effect, and its response is lost.
	lostEdit, lostSend float64
	// storm refuses all of the chat's calls for a while.
	storm float64
}

var commonFaults = faults{badGateway: 0.1, lostEdit: 0.1, storm: 0.03}

// response is lost on the way if it has no status.
type response struct {
	status int
	body   string
}

func success(result string) response {
	return response{http.StatusOK, `{"ok":true,"result":` + result + `}`}
}

func badRequest(why string) response {
	return response{http.StatusBadRequest, fmt.Sprintf(`{"ok":false,"error_code":400,"description":%s}`, quote("Bad Request: "+why))}
}

func tooManyRequests(wait time.Duration) response {
	const body = `{"ok":false,"error_code":429,"description":"Too Many Requests: retry after %d","parameters":{"retry_after":%[1]d}}`
	return response{http.StatusTooManyRequests, fmt.Sprintf(body, sim.Seconds(wait))}
}

func (w *world) serveTelegram(out http.ResponseWriter, r *http.Request, method string) {
	if method == "sendDocument" {
		size, _ := io.Copy(io.Discard, r.Body) // a short one shows in the count
		w.uploaded.Add(size)
	}
	body, _ := io.ReadAll(r.Body) // a short one is refused for what it lacks
	time.Sleep(roundTrip / 2)
	answer := w.call(r, method, gjson.ParseBytes(body).Map())
	if answer.status == 0 {
		panic(http.ErrAbortHandler)
	}
	time.Sleep(roundTrip / 2)
	out.Header().Set("Content-Type", "application/json")
	out.WriteHeader(answer.status)
	_, _ = io.WriteString(out, answer.body)
}

type params = map[string]gjson.Result

var chatMethods = map[string]func(*chat, params) response{
	"sendMessage":          (*chat).send,
	"sendRichMessage":      (*chat).send,
	"editMessageText":      (*chat).edit,
	"deleteMessage":        (*chat).delete,
	"sendMessageDraft":     (*chat).draft,
	"sendRichMessageDraft": (*chat).draft,
	"sendChatAction":       (*chat).signal,
}

func (w *world) call(r *http.Request, method string, p params) response {
	switch c := w.chat(int(p["chat_id"].Int())); {
	case method == "getMe":
		return success(botUser)
	case method == "getWebhookInfo":
		return success(`{"url":"","pending_update_count":0}`)
	case method == "sendDocument":
		return success(`{"message_id":1}`)
	case method == "getUpdates":
		return w.poll(r, p)
	case chatMethods[method] == nil: // such as setting commands, which changes no reply
		return success("true")
	case c == nil:
		return badRequest("chat not found")
	default:
		return w.callChat(c, method, p)
	}
}

func (w *world) callChat(c *chat, method string, p params) response {
	if method != "sendChatAction" {
		w.stir()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	strikes := func(share float64) bool { return w.faulty.Load() && c.dice.Float64() < share }
	if strikes(w.faults.storm) {
		c.stormUntil = time.Now().Add(stormTime)
	}
	if wait := time.Until(c.stormUntil); wait > 0 {
		return tooManyRequests(wait)
	}
	if strikes(w.faults.badGateway) {
		return response{http.StatusBadGateway, `{"ok":false,"error_code":502,"description":"Bad Gateway"}`}
	}
	answer := chatMethods[method](c, p)
	if answer.status != http.StatusOK {
		c.refused++
	}
	if method == "editMessageText" && strikes(w.faults.lostEdit) || method == "sendMessage" && strikes(w.faults.lostSend) {
		return response{}
	}
	return answer
}

// ask has a chat send its question.
func (w *world) ask(c *chat) {
	const update = `{"update_id":%d,"message":{"message_id":%d,"date":%d,"text":"%s%[5]d",` +
		`"from":{"id":%[5]d,"is_bot":false,"first_name":"User"},"chat":{"id":%[5]d,"type":"private","first_name":"User"}}}`
	w.mu.Lock()
	defer w.mu.Unlock()
	id := w.offset + len(w.updates)
	w.updates = append(w.updates, fmt.Sprintf(update, id, 1_000_000+id, time.Now().Unix(), question, c.id))
	select {
	case w.arrived <- struct{}{}:
	default:
	}
}

func (w *world) poll(r *http.Request, p params) response {
	timeout := time.After(min(time.Duration(p["timeout"].Int())*time.Second, pollTime))
	for {
		if updates := w.pending(int(p["offset"].Int())); updates != "" {
			return success("[" + updates + "]")
		}
		select {
		case <-w.arrived:
		case <-timeout:
			return success("[]")
		case <-r.Context().Done():
			return response{}
		}
	}
}

// pending drops the updates before an offset, and returns the next hundred.
func (w *world) pending(offset int) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	done := min(max(offset-w.offset, 0), len(w.updates))
	w.updates, w.offset, w.lastPoll = w.updates[done:], w.offset+done, time.Now()
	return strings.Join(w.updates[:min(len(w.updates), 100)], ",")
}

func (w *world) polledAt() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lastPoll
}

func (c *chat) send(p params) response { return c.write(c.earlier+len(c.messages)+1, p) }

func (c *chat) edit(p params) response {
	id := int(p["message_id"].Int())
	if id < 1 || id > c.earlier+len(c.messages) || id > c.earlier && c.messages[id-c.earlier-1].text == "" {
		return badRequest("message to edit not found")
	}
	return c.write(id, p)
}

// write gives a message its content, at most once a second with a burst of three.
func (c *chat) write(id int, p params) response {
	shown, err := readContent(p)
	switch {
	case err != nil:
		return badRequest(err.Error())
	case strings.TrimSpace(shown.text) == "":
		return badRequest("message text is empty")
	case !c.limit.Allow():
		return tooManyRequests(time.Second)
	}
	switch i := id - c.earlier - 1; {
	case i < 0: // of an earlier reply
	case i == len(c.messages):
		c.messages = append(c.messages, shown)
	case c.messages[i] == shown:
		return badRequest("message is not modified: specified new message content and reply markup are exactly the same")
	default:
		c.messages[i] = shown
	}
	c.see(shown.text, false)
	const message = `{"message_id":%d,"date":%d,"from":%s,"chat":{"id":%d,"type":"private"},"text":%s,"entities":%s}`
	return success(fmt.Sprintf(message, id, time.Now().Unix(), botUser, c.id, quote(shown.text), cmp.Or(p["entities"].Raw, "[]")))
}

func (c *chat) delete(p params) response {
	if i := int(p["message_id"].Int()) - c.earlier - 1; i >= 0 && i < len(c.messages) {
		c.messages[i] = content{}
	}
	return success("true")
}

func (c *chat) draft(p params) response {
	shown, err := readContent(p)
	if err != nil {
		return badRequest(err.Error())
	}
	answer := c.signal(p)
	if answer.status == http.StatusOK {
		c.see(shown.text, true)
	}
	return answer
}

// signal counts a draft or a chat action, of which a chat takes 20 in 5 seconds and 40 in 30.
func (c *chat) signal(params) response {
	for calls, window := range map[int]time.Duration{20: 5 * time.Second, 40: 30 * time.Second} {
		if len(c.signals) >= calls && time.Since(c.signals[calls-1]) < window {
			return tooManyRequests(window - time.Since(c.signals[calls-1]))
		}
	}
	c.signals = slices.Insert(c.signals[:min(len(c.signals), 39)], 0, time.Now())
	return success("true")
}

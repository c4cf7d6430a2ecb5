package sim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	firstUpdate = 81_000_000
	maxUpdates  = 100
	maxPoll     = 50 * time.Second
)

type update struct {
	id   int64
	body json.RawMessage
	// owed keeps a redelivered update from being acknowledged before it has been fetched again.
	owed bool
}

func (u update) name() string { return "update " + strconv.FormatInt(u.id, 10) }

// Listening waits for the bot's first word, although updates would wait for it too.
func (t *telegram) Listening() bool { return t.polls > 0 || t.hook.url != "" }

func (t *telegram) Deliver(event sim.Event) {
	kind, payload := t.describe(event)
	if len(t.allowed) > 0 && !slices.Contains(t.allowed, kind) {
		return
	}
	id := int64(firstUpdate + event.Serial)
	u := update{id: id, body: sim.JSON(sim.Object{"update_id": id, kind: payload}), owed: event.Again}
	t.world.Expect(u.name())
	t.updates = append(t.updates, u)
	t.push()
}

// push hands the waiting updates to the webhook, if there is one.
func (t *telegram) push() {
	if t.hook.url == "" {
		return
	}
	for _, u := range t.updates {
		header := http.Header{"Content-Type": {"application/json"}, "X-Telegram-Bot-Api-Secret-Token": {t.hook.secret}}
		t.world.PostWebhook(sim.Webhook{ID: u.name(), URL: t.hook.url, Header: header, Body: u.body})
	}
	t.updates = nil
}

func (t *telegram) getUpdates(c *sim.Call) sim.Reply {
	t.polls++
	poll := t.polls
	t.readAllowed(c)
	t.acknowledge(func(u update) bool { return u.id < c.Params.Get("offset").Int() && !u.owed })
	timeout := min(time.Duration(c.Params.Get("timeout").Int())*time.Second, maxPoll)
	c.Wait(timeout, func() bool { return len(t.updates) > 0 || t.polls != poll || t.hook.url != "" || t.world.Revoked() })
	switch {
	case !c.Authorized(token, token):
		return refuse(http.StatusUnauthorized, "Unauthorized")
	case t.hook.url != "":
		return refuse(http.StatusConflict, "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook first")
	case t.polls != poll:
		c.Excuse() // the bot may have given this poll up
		return refuse(http.StatusConflict, "Conflict: terminated by other getUpdates request")
	}
	bodies := []json.RawMessage{}
	for i := range min(len(t.updates), int(cmp.Or(c.Params.Get("limit").Int(), maxUpdates)), maxUpdates) {
		t.updates[i].owed = false
		bodies = append(bodies, t.updates[i].body)
	}
	return ok(bodies)
}

func (t *telegram) acknowledge(done func(update) bool) {
	t.updates = slices.DeleteFunc(t.updates, func(u update) bool {
		if done(u) {
			t.world.Acknowledge(u.name())
		}
		return done(u)
	})
}

func (t *telegram) readAllowed(c *sim.Call) {
	if kinds := c.Value("allowed_updates"); kinds.Exists() {
		t.allowed = nil
		for _, kind := range kinds.Array() {
			t.allowed = append(t.allowed, kind.Str)
		}
	}
}

var secretToken = regexp.MustCompile(`^[A-Za-z0-9_-]{0,256}$`)

// setWebhook takes plain HTTP on loopback, as Telegram's own local server does.
func (t *telegram) setWebhook(c *sim.Call) sim.Reply {
	switch address := c.Text("url"); {
	case !strings.HasPrefix(address, "https://") && !sim.Loopback(address):
		return badRequest("bad webhook: An HTTPS URL must be provided for webhook")
	case !secretToken.MatchString(c.Text("secret_token")):
		return badRequest("secret token contains unallowed characters")
	}
	t.deleteWebhook(c)
	t.readAllowed(c)
	t.hook.url, t.hook.secret = c.Text("url"), c.Text("secret_token")
	t.push()
	return ok(true)
}

func (t *telegram) deleteWebhook(c *sim.Call) sim.Reply {
	t.hook.url = ""
	for _, hook := range t.world.RecallWebhooks() {
		t.updates = append(t.updates, update{id: gjson.GetBytes(hook.Body, "update_id").Int(), body: hook.Body})
	}
	t.acknowledge(func(update) bool { return c.Params.Get("drop_pending_updates").Bool() })
	return ok(true)
}

func (t *telegram) answerCallbackQuery(c *sim.Call) sim.Reply {
	if !t.world.Acknowledge("query " + c.Text("callback_query_id")) {
		return badRequest("query is too old and response timeout expired or query ID is invalid")
	}
	return ok(true)
}

// describe returns an event's kind of update, and its payload.
func (t *telegram) describe(event sim.Event) (string, sim.Object) {
	switch event.Kind {
	case sim.Pressed:
		id := strconv.Itoa(event.Serial)
		t.world.Expect("query " + id)
		return "callback_query", sim.Object{
			"id": id, "from": userObject(event.Sender), "message": messageObject(event.Message), "chat_instance": "1", "data": event.Button.Data,
		}
	case sim.Stopped:
		stopped := sim.Object{"chat": chatObject(event.Place), "draft_id": json.Number(event.Draft.ID)}
		if event.Place.Thread != "" {
			stopped["message_thread_id"] = json.Number(event.Place.Thread)
		}
		return "stopped_message_generation", stopped
	default:
		return "message", t.written(event)
	}
}

var markable = regexp.MustCompile(`\B(/\w+(@\w+)?|@\w+)`)

func (t *telegram) written(event sim.Event) sim.Object {
	m, object := event.Message, messageObject(event.Message)
	text, textField, entitiesField := m.Text, "text", "entities"
	if event.Mention {
		text = "@" + username + " " + text
	}
	for _, file := range m.Files {
		delete(object, "text")
		textField, entitiesField = "caption", "caption_entities"
		described := sim.Object{"file_id": t.world.Keep(file), "file_size": len(file.Data)}
		if file.ContentType == "image/jpeg" {
			object["photo"] = []sim.Object{{"file_id": t.world.Keep(sim.File{Data: []byte("thumbnail")})}, described}
		} else {
			described["file_name"], described["mime_type"] = file.Name, file.ContentType
			object["document"] = described
		}
	}
	if text != "" {
		object[textField] = text
	}
	if entities := findEntities(text); entities != nil {
		object[entitiesField] = entities
	}
	if original := t.world.Message(m.Chat, cmp.Or(m.ReplyTo, m.Thread)); original != nil {
		replied := messageObject(original)
		if m.ReplyTo == "" {
			replied["forum_topic_created"] = sim.Object{"name": "Topic"}
		}
		object["reply_to_message"] = replied
	}
	if m.Quote != "" {
		object["quote"] = sim.Object{"text": m.Quote, "position": 0, "is_manual": true}
	}
	if m.Group && m.Thread == "" && m.ReplyTo != "" {
		object["message_thread_id"] = json.Number(m.ReplyTo) // a chain of replies, and no topic
	}
	return object
}

func findEntities(text string) (entities []sim.Object) {
	for _, at := range markable.FindAllStringIndex(text, -1) {
		kind := "mention"
		if text[at[0]] == '/' {
			kind = "bot_command"
		}
		entities = append(entities, sim.Object{"type": kind, "offset": len(sim.UTF16(text[:at[0]])), "length": at[1] - at[0]})
	}
	return entities
}

func messageObject(m *sim.Message) sim.Object {
	object := sim.Object{
		"message_id": json.Number(m.ID), "date": m.At.Unix(), "chat": chatObject(m.Place), "from": userObject(m.Sender), "text": m.Text,
	}
	if m.Thread != "" {
		object["message_thread_id"], object["is_topic_message"] = json.Number(m.Thread), true
	}
	return object
}

func chatObject(place sim.Place) sim.Object {
	if place.Group {
		return sim.Object{"id": json.Number(place.Chat), "type": "supergroup", "title": "Group"}
	}
	return sim.Object{"id": json.Number(place.Chat), "type": "private", "first_name": "User"}
}

func userObject(id string) sim.Object {
	if id == "" {
		return botUser
	}
	return sim.Object{"id": json.Number(id), "is_bot": false, "first_name": "User"}
}

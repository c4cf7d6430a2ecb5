package sim

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

func (w *whatsapp) Listening() bool { return w.world.WebhookURL() != "" }

func (w *whatsapp) Deliver(event sim.Event) {
	m := event.Message
	if event.Kind == sim.Undelivered {
		w.report(m, "failed", sim.Object{"code": 131026, "title": "Message undeliverable"})
		return
	}
	id, kind, content := m.ID, "text", sim.Object{"body": m.Text}
	if event.Kind == sim.Pressed {
		id, kind = fmt.Sprint("wamid.press", event.Serial), "interactive"
		content = sim.Object{"type": "button_reply", "button_reply": sim.Object{"id": event.Button.Data, "title": event.Button.Label}}
	} else if len(m.Files) > 0 {
		file := m.Files[0]
		kind, content = "image", sim.Object{"id": w.world.Keep(file), "mime_type": file.ContentType, "caption": m.Text}
		if !strings.HasPrefix(file.ContentType, "image/") {
			kind, content["filename"] = "document", file.Name
		}
	}
	w.received[id] = event.Place
	message := identify(sim.Object{"id": id, "type": kind, kind: content}, event.Sender, "from", "from_user_id")
	if m.ReplyTo != "" {
		message["context"] = sim.Object{"id": m.ReplyTo}
	}
	contact := identify(sim.Object{"profile": sim.Object{"name": "User"}}, event.Sender, "wa_id", "user_id")
	w.post(id, sim.Object{"contacts": []sim.Object{contact}, "messages": []sim.Object{message}})
}

// identify names a user by a business-scoped id and, unless it is hidden, a phone number.
func identify(object sim.Object, user, numberKey, idKey string) sim.Object {
	if object[idKey] = user; !hidesNumber(user) {
		object[numberKey], object[idKey] = user, "US.9"+user
	}
	return object
}

// report tells the bot what became of one of its messages.
func (w *whatsapp) report(m *sim.Message, state string, problem sim.Object) {
	status := identify(sim.Object{"id": m.ID, "status": state}, m.Chat, "recipient_id", "recipient_user_id")
	if problem != nil {
		status["errors"] = []sim.Object{problem}
	}
	w.post(m.ID+" "+state, sim.Object{"statuses": []sim.Object{status}})
}

// post signs a change. An event that comes again may be batched otherwise, so no two bodies are the same.
func (w *whatsapp) post(id string, value sim.Object) {
	value["messaging_product"], value["metadata"] = "whatsapp", sim.Object{"phone_number_id": numberID}
	entry := sim.Object{"id": "102290129340398", "time": time.Now().UnixNano(), "changes": []sim.Object{{"field": "messages", "value": value}}}
	body := sim.JSON(sim.Object{"object": "whatsapp_business_account", "entry": []sim.Object{entry}})
	mac := hmac.New(sha256.New, []byte(appSecret))
	mac.Write(body)
	header := http.Header{"Content-Type": {"application/json"}, "X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}}
	w.world.PostWebhook(sim.Webhook{ID: id, Header: header, Body: body})
}

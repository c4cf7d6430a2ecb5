package whatsapp

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// Connect only tries the token. The webhook's address is given to Meta by hand.
func (w adapter) Connect(c *sdk.Call, _ *abi.Connect) *abi.Result {
	if result := w.Check(c, nil); !sdk.IsDone(result) {
		return result
	}
	return sdk.Listen(&abi.Listening{Subscription: &abi.Subscription{Kind: abi.Subscription_KIND_WEBHOOK}})
}

// Receive reads a batch, which can be about any of the app's phone numbers.
func (w adapter) Receive(_ *sdk.Call, received *abi.Receive) *abi.Result {
	heard := &abi.Listening{}
	for _, change := range gjson.GetBytes(received.Data, "entry.#.changes|@flatten").Array() {
		value := change.Get("value")
		if change.Get("field").Str != "messages" || value.Get("metadata.phone_number_id").Str != w.number {
			continue
		}
		for _, message := range value.Get("messages").Array() {
			if event := read(message, value.Get("contacts").Array()); event != nil {
				heard.Events = append(heard.Events, event)
			}
		}
		for _, status := range value.Get(`statuses.#(status=="failed")#`).Array() {
			heard.Events = append(heard.Events, undelivered(status))
		}
	}
	return sdk.Listen(heard)
}

// person is a phone number or, where that is hidden behind a username, a business-scoped id.
func person(object gjson.Result, number, id string) string {
	return cmp.Or(object.Get(number).Str, object.Get(id).Str)
}

// read returns nil for a message that needs no answer.
func read(message gjson.Result, contacts []gjson.Result) *abi.Event {
	id, kind := message.Get("id").Str, message.Get("type").Str
	if kind == "reaction" || kind == "system" || message.Get("group_id").Exists() {
		return nil
	}
	sender := &abi.Sender{Id: person(message, "from", "from_user_id")}
	for _, contact := range contacts {
		if person(contact, "wa_id", "user_id") == sender.Id {
			sender.Name = contact.Get("profile.name").Str
		}
	}
	event := &abi.Event{Id: id, Conversation: &abi.Conversation{Chat: sender.Id, Checkpoint: []byte(id)}, Sender: sender}
	if button := message.Get("interactive.button_reply.id"); button.Exists() {
		event.Kind = &abi.Event_Press{Press: &abi.Press{Data: button.Str}}
		return event
	}
	post, content := &abi.Post{MessageId: id}, message.Get(gjson.Escape(kind))
	switch kind {
	case "text":
		post.Text = content.Get("body").Str
	case "button": // of a template
		post.Text = content.Get("text").Str
	case "location":
		coordinates := "geo:" + content.Get("latitude").Raw + "," + content.Get("longitude").Raw
		post.Text = strings.Join(strings.Fields(content.Get("name").Str+" "+content.Get("address").Str+" "+coordinates), " ")
	case "image", "video", "audio", "document", "sticker":
		file := &abi.File{Name: content.Get("filename").Str, ContentType: content.Get("mime_type").Str}
		post.Text, post.Attachments = content.Get("caption").Str, []*abi.Attachment{{Reference: content.Get("id").Str, File: file}}
	default:
		post.Unreadable = "I cannot read this kind of message. Please send text or a file."
	}
	event.Kind = &abi.Event_Post{Post: post}
	return event
}

func undelivered(status gjson.Result) *abi.Event {
	id, problem := status.Get("id").Str, status.Get("errors.0")
	detail := describe(problem.Get("code").Raw, problem.Get("title").Str, problem.Get("error_data.details").Str)
	return &abi.Event{
		Id:           id,
		Conversation: &abi.Conversation{Chat: person(status, "recipient_id", "recipient_user_id")},
		Kind:         &abi.Event_Undelivered{Undelivered: &abi.Undelivered{MessageId: id, Detail: detail}},
	}
}

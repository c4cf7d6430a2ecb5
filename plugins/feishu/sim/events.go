package sim

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/plugins/feishu/internal/frame"
	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	serviceID = 33554678
	// Both are far below Feishu's own, so that tests meet pings and split events.
	pingSeconds = 2
	partBytes   = 300
)

// delivery is an event on its way to the bot.
type delivery struct {
	id      string
	payload []byte
}

func (f *feishu) Listening() bool { return len(f.world.Sockets()) > 0 }

func (f *feishu) locate(c *sim.Call) sim.Reply {
	if !c.Authorized(c.Text("AppID")+c.Text("AppSecret"), appID+appSecret) {
		return refuseQuietly(1000040345, "app_id or app_secret is invalid")
	}
	ticket := rand.Text()
	f.tickets[ticket] = true
	address := strings.Replace(f.world.URL(), "http", "ws", 1) + "/ws/v2?device_id=1&service_id=" + strconv.Itoa(serviceID)
	return succeed(sim.Object{"URL": address + "&ticket=" + ticket, "ClientConfig": sim.Object{"PingInterval": pingSeconds}})
}

// accept opens a socket, on which what was not acknowledged comes again.
func (f *feishu) accept(c *sim.Call, s *sim.Socket) sim.Reply {
	if !f.tickets[c.Text("ticket")] {
		return sim.Reply{Status: http.StatusForbidden, Refusal: "the ticket is unknown or used"}
	}
	delete(f.tickets, c.Text("ticket"))
	s.OnMessage = func(data []byte) {
		record := f.answer(s, data)
		record.Earned = record.Refusal != ""
		f.world.Log(record)
	}
	for _, d := range f.pending {
		d.sendOn(s)
	}
	return sim.Reply{}
}

func (f *feishu) answer(s *sim.Socket, data []byte) sim.Record {
	got, err := frame.Parse(data)
	switch {
	case err != nil || got.Service != serviceID:
		return sim.Record{Name: "frame", Refusal: "the frame is malformed, or is for another service"}
	case got.Method == frame.Control && got.Header("type") == "ping":
		got.Headers = []frame.Header{{Key: "type", Value: "pong"}}
		s.Send(got.Bytes())
		return sim.Record{Name: "ping"}
	case got.Method != frame.Data || gjson.GetBytes(got.Payload, "code").Int() != http.StatusOK:
		return sim.Record{Name: "frame", Refusal: "the frame is no ping and no acknowledgement"}
	}
	id := got.Header("message_id")
	f.pending = slices.DeleteFunc(f.pending, func(d delivery) bool { return d.id == id })
	f.world.Acknowledge(id)
	return sim.Record{Name: "ack"}
}

// sendOn sends the last part first, since parts come in no promised order.
func (d delivery) sendOn(s *sim.Socket) {
	parts := slices.Collect(slices.Chunk(d.payload, partBytes))
	for i, part := range slices.Backward(parts) {
		headers := []frame.Header{
			{Key: "type", Value: "event"},
			{Key: "message_id", Value: d.id},
			{Key: "sum", Value: strconv.Itoa(len(parts))},
			{Key: "seq", Value: strconv.Itoa(i)},
		}
		s.Send((&frame.Frame{Service: serviceID, Method: frame.Data, Headers: headers, Payload: part}).Bytes())
	}
}

func (f *feishu) Deliver(event sim.Event) {
	header := sim.Object{"event_id": "event-" + strconv.Itoa(event.Serial), "event_type": "card.action.trigger", "app_id": appID}
	envelope := sim.Object{"schema": "2.0", "header": header}
	if event.Kind == sim.Pressed {
		envelope["event"] = sim.Object{
			"operator": sim.Object{"open_id": event.Sender},
			"action":   sim.Object{"tag": "button", "value": json.RawMessage(event.Button.Data)},
			"context":  sim.Object{"open_chat_id": event.Place.Chat, "open_message_id": event.Message.ID},
		}
	} else {
		header["event_type"] = "im.message.receive_v1"
		sender := sim.Object{"sender_type": "user", "sender_id": sim.Object{"open_id": event.Sender}}
		envelope["event"] = sim.Object{"sender": sender, "message": f.messageObject(event)}
	}
	d := delivery{rand.Text(), sim.JSON(envelope)}
	f.pending = append(f.pending, d)
	f.world.Expect(d.id)
	if sockets := f.world.Sockets(); len(sockets) > 0 {
		d.sendOn(sockets[len(sockets)-1])
	}
}

func (f *feishu) messageObject(event sim.Event) sim.Object {
	m, text := event.Message, event.Message.Text
	message := sim.Object{"message_id": m.ID, "chat_id": m.Chat, "chat_type": "p2p", "parent_id": m.ReplyTo, "root_id": m.ReplyTo}
	if m.Group {
		message["chat_type"] = "group"
	}
	if m.Thread != "" {
		message["thread_id"], message["root_id"], message["parent_id"] = "omt_"+m.Thread, m.Thread, m.Thread
	}
	if event.Mention {
		text = "@_user_1 " + text
		message["mentions"] = []sim.Object{{"key": "@_user_1", "name": "Sim", "id": sim.Object{"open_id": botID}}}
	}
	kind, content := f.content(text, m.Files)
	message["message_type"], message["content"] = kind, string(sim.JSON(content))
	return message
}

// content has a file alone, or as an element of rich text if there are words too.
func (f *feishu) content(text string, files []sim.File) (kind string, content sim.Object) {
	if len(files) == 0 {
		return "text", sim.Object{"text": text}
	}
	number := f.world.Keep(files[0])
	kind, content = "file", sim.Object{"tag": "media", "file_key": "file_" + number, "file_name": files[0].Name}
	if strings.HasPrefix(files[0].ContentType, "image/") {
		kind, content = "image", sim.Object{"tag": "img", "image_key": "image_" + number}
	}
	if text == "" {
		delete(content, "tag")
		return kind, content
	}
	return "post", sim.Object{"title": "", "content": [][]sim.Object{{{"tag": "text", "text": text}}, {content}}}
}

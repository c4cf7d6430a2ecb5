package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	// maxReplay is how many events the server keeps for a connection that is resumed.
	maxReplay   = 128
	closeNormal = 1000
)

// connection outlives its socket, so that it can be resumed.
type connection struct {
	number int
	socket *sim.Socket
	events []sim.Object
}

func (c *connection) id() string { return fmt.Sprintf("c%025d", c.number) }

func (c *connection) send(kind string, data sim.Object) {
	event := sim.Object{"event": kind, "data": data, "seq": len(c.events)}
	c.events = append(c.events, event)
	if c.socket.Open() {
		c.socket.Send(event)
	}
}

func (m *mattermost) Listening() bool { return m.connection.socket.Open() }

func (m *mattermost) accept(c *sim.Call, s *sim.Socket) sim.Reply {
	if !authorized(c) {
		s.Close(closeNormal, "") // after a wait for the token to come in a message
		return sim.Reply{}
	}
	id, next := c.Text("connection_id"), c.Params.Get("sequence_number")
	if id != "" && !next.Exists() {
		return refuse(http.StatusBadRequest, "sequence number not present in websocket request")
	}
	s.OnMessage = func(data []byte) { m.answer(s, gjson.ParseBytes(data)) }
	old := &m.connection
	missed := len(old.events) - int(next.Int())
	if id == old.id() && !old.socket.Open() && missed >= 0 && missed <= min(maxReplay, len(old.events)) {
		old.socket = s
		for _, event := range old.events[next.Int():] {
			s.Send(event)
		}
		return sim.Reply{}
	}
	m.connection = connection{number: old.number + 1}
	m.connection.send("hello", sim.Object{"connection_id": m.connection.id()})
	m.connection.socket = s
	s.Send(m.connection.events[0])
	return sim.Reply{}
}

func (m *mattermost) answer(s *sim.Socket, request gjson.Result) {
	record, sequence := sim.Record{Name: request.Get("action").Str}, request.Get("seq").Int()
	if record.Name != "ping" || sequence <= 0 {
		record.Refusal, record.Earned = "api.web_socket_router.bad_action.app_error", true
		s.Send(sim.Object{"status": "FAIL", "seq_reply": sequence})
	} else {
		s.Send(sim.Object{"status": "OK", "seq_reply": sequence, "data": sim.Object{"text": "pong"}})
	}
	m.world.Log(record)
}

// broadcast sends an event about a post, which is JSON inside a string.
func (m *mattermost) broadcast(kind string, p *post) {
	name := userObject(cmp.Or(p.Sender, botID))["username"]
	m.connection.send(kind, sim.Object{
		"post": string(sim.JSON(p.object())), "channel_type": channelType(p.Place), "sender_name": fmt.Sprint("@", name),
	})
}

func (m *mattermost) Deliver(event sim.Event) {
	p := m.find(event.Message.ID)
	if event.Kind == sim.Pressed {
		m.press(event, p)
		return
	}
	if p == nil {
		p = m.add(event.Message)
		if p.source = p.Text; event.Mention {
			p.source = "@" + botName + " " + p.Text
		}
		for _, file := range p.Files {
			p.files = append(p.files, m.keep(file))
		}
	}
	m.broadcast("posted", p)
}

// press calls the button's own address, with its context and no signature.
func (m *mattermost) press(event sim.Event, p *post) {
	integration := p.actions()[slices.Index(p.Buttons, event.Button)].Get("integration")
	id := fmt.Sprint("trigger", event.Serial)
	m.world.PostWebhook(sim.Webhook{
		ID: id, URL: integration.Get("url").Str, Header: http.Header{"Content-Type": {"application/json"}},
		Body: sim.JSON(sim.Object{
			"user_id": event.Sender, "user_name": "user", "channel_id": p.Chat, "post_id": p.ID, "trigger_id": id,
			"type": "button", "context": integration.Get("context").Value(),
		}),
	})
}

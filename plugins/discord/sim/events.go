package sim

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	// heartbeat is far shorter than Discord's own 41 seconds, so that tests meet some.
	heartbeat = 2 * time.Second

	guildMessages  = 1 << 9
	directMessages = 1 << 12
	messageContent = 1 << 15
	// The members and presences intents, which this bot has not been granted.
	privileged = 1<<1 | 1<<8

	attachmentSignature = "signed"
)

func (d *discord) Listening() bool { return d.gateway.Listening() }

func (d *discord) gatewayURL() string {
	return strings.Replace(d.world.URL(), "http", "ws", 1) + "/gateway"
}

func (d *discord) locate(*sim.Call) sim.Reply {
	limit := sim.Object{"total": 1000, "remaining": 1000, "reset_after": 0, "max_concurrency": 1}
	return sim.Reply{Body: sim.Object{"url": d.gatewayURL(), "shards": 1, "session_start_limit": limit}}
}

func (d *discord) accept(c *sim.Call, s *sim.Socket) sim.Reply {
	if c.Text("v") != "10" || c.Text("encoding") != "json" {
		return refuse(http.StatusBadRequest, 0, "the gateway needs v=10 and encoding=json")
	}
	return d.gateway.Accept(c, s)
}

func (d *discord) ready(identify gjson.Result) (sim.Object, int) {
	switch intents := identify.Get("intents"); {
	case !identify.Get("properties").IsObject():
		return nil, 4002
	case intents.Type != gjson.Number:
		return nil, 4013
	case intents.Int()&privileged != 0:
		return nil, 4014
	}
	d.intents = identify.Get("intents").Int()
	return sim.Object{"v": 10, "user": userObject(""), "resume_gateway_url": d.gatewayURL()}, 0
}

// dispatch sends an event about a message, if the session's intents cover its place.
func (d *discord) dispatch(kind string, place sim.Place, data sim.Object) {
	intent := int64(directMessages)
	if place.Group {
		intent, data["guild_id"] = guildMessages, guildID
	}
	if d.intents&intent != 0 {
		d.gateway.Dispatch(kind, data)
	}
}

func (d *discord) Deliver(event sim.Event) {
	if event.Kind == sim.Pressed {
		d.gateway.Dispatch("INTERACTION_CREATE", d.interaction(event))
		return
	}
	m, data := event.Message, messageObject(event.Message)
	data["content"] = m.Text
	if event.Mention {
		data["content"], data["mentions"] = "<@"+botID+"> "+m.Text, []sim.Object{userObject("")}
	}
	for _, file := range m.Files {
		number := d.world.Keep(file)
		address := d.world.URL() + "/attachments/" + number + "/" + url.PathEscape(file.Name) + "?hm=" + attachmentSignature
		data["attachments"] = []sim.Object{
			{"id": number, "filename": file.Name, "content_type": file.ContentType, "size": len(file.Data), "url": address},
		}
	}
	mentioned := event.Mention
	if original := d.world.Message(m.Chat, m.ReplyTo); original != nil {
		data["type"], data["referenced_message"] = 19, messageObject(original)
		mentioned = mentioned || original.FromBot()
	}
	if m.Group && !mentioned && d.intents&messageContent == 0 {
		data["content"], data["attachments"] = "", []sim.Object{}
	}
	data["channel_type"] = channelObject(m.Place)["type"]
	d.dispatch("MESSAGE_CREATE", m.Place, data)
}

func (d *discord) interaction(event sim.Event) sim.Object {
	id := strconv.Itoa(800_000_000_000_000_000 + event.Serial)
	d.world.Expect("interaction " + id)
	data := sim.Object{
		"id": id, "type": 3, "token": interactionToken(id), "application_id": botID,
		"channel_id": channelID(event.Place), "channel": channelObject(event.Place), "message": messageObject(event.Message),
		"data": sim.Object{"component_type": 2, "custom_id": event.Button.Data},
	}
	if event.Place.Group {
		data["guild_id"], data["member"] = guildID, sim.Object{"user": userObject(event.Sender)}
	} else {
		data["user"] = userObject(event.Sender)
	}
	return data
}

func interactionToken(id string) string { return "aW50ZXJhY3Rpb246" + id }

func (d *discord) callback(c *sim.Call) sim.Reply {
	switch id := c.Request.PathValue("id"); {
	case c.Request.PathValue("token") != interactionToken(id):
		return refuse(http.StatusNotFound, 10062, "Unknown interaction")
	case c.Params.Get("type").Int() < 4 || c.Params.Get("type").Int() > 7:
		return invalid("type", "BASE_TYPE_CHOICES")
	case !d.world.Acknowledge("interaction " + id):
		return refuse(http.StatusBadRequest, 40060, "Interaction has already been acknowledged.")
	}
	return sim.Reply{Status: http.StatusNoContent}
}

func (d *discord) download(c *sim.Call) sim.Reply {
	if c.Text("hm") != attachmentSignature {
		return refuse(http.StatusNotFound, 0, "This content is no longer available.")
	}
	return d.world.Download(c)
}

func describeChannel(c *sim.Call) sim.Reply { return sim.Reply{Body: channelObject(c.Place)} }

func channelID(place sim.Place) string { return cmp.Or(place.Thread, place.Chat) }

func channelObject(place sim.Place) sim.Object {
	const category = "900000000000000003"
	switch {
	case place.Thread != "":
		return sim.Object{"id": place.Thread, "type": 11, "guild_id": guildID, "parent_id": place.Chat}
	case place.Group:
		return sim.Object{"id": place.Chat, "type": 0, "guild_id": guildID, "parent_id": category}
	}
	return sim.Object{"id": place.Chat, "type": 1}
}

func messageObject(m *sim.Message) sim.Object {
	return sim.Object{
		"id": m.ID, "type": 0, "channel_id": channelID(m.Place), "author": userObject(m.Sender),
		"content": cmp.Or(m.Payload, m.Text), "timestamp": m.At, "mentions": []sim.Object{}, "attachments": []sim.Object{},
	}
}

func withNonce(m *sim.Message) sim.Object {
	object := messageObject(m)
	object["nonce"] = m.Key
	return object
}

func userObject(id string) sim.Object {
	if id == "" {
		return sim.Object{"id": botID, "username": "sim", "bot": true}
	}
	return sim.Object{"id": id, "username": "user", "global_name": "User"}
}

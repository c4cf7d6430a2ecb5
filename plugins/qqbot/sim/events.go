package sim

import (
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	// heartbeat is far shorter than QQ's own, so that tests meet some.
	heartbeat = 2 * time.Second

	groupsAndDirectChats = 1 << 25
	interactions         = 1 << 26
)

var bot = sim.Object{"id": "6158788878435714165", "username": "sim", "bot": true}

func (q *qq) Listening() bool { return q.gateway.Listening() }

func (q *qq) locate(*sim.Call) sim.Reply {
	return sim.Reply{Body: sim.Object{"url": strings.Replace(q.world.URL(), "http", "ws", 1) + "/websocket"}}
}

func (q *qq) ready(identify gjson.Result) (sim.Object, int) {
	switch q.intents = identify.Get("intents").Int(); {
	case len(identify.Get("shard").Array()) != 2:
		return nil, 4010
	case q.intents&^(groupsAndDirectChats|interactions) != 0:
		return nil, 4014
	}
	return sim.Object{"version": 1, "user": bot, "shard": []int{0, 0}}, 0
}

func (q *qq) Deliver(event sim.Event) {
	data := sim.Object{"timestamp": event.Message.At}
	if event.Place.Group {
		data["group_openid"] = strings.TrimPrefix(event.Place.Chat, groupPrefix)
	}
	switch {
	case event.Kind == sim.Pressed && q.intents&interactions != 0:
		q.press(event, data)
	case event.Kind == sim.Wrote && q.intents&groupsAndDirectChats != 0:
		q.write(event, data)
	}
}

func (q *qq) write(event sim.Event, data sim.Object) {
	m, kind := event.Message, "C2C_MESSAGE_CREATE"
	data["id"], data["content"], data["author"] = m.ID, m.Text, sim.Object{"user_openid": event.Sender}
	if m.Group {
		kind, data["author"] = "GROUP_MESSAGE_CREATE", sim.Object{"member_openid": event.Sender}
	}
	if m.Group && event.Mention {
		kind, data["content"] = "GROUP_AT_MESSAGE_CREATE", " "+m.Text
	}
	for _, file := range m.Files {
		attached := sim.Object{"content_type": "file", "filename": file.Name, "size": len(file.Data)}
		if strings.HasPrefix(file.ContentType, "image/") {
			attached["content_type"] = file.ContentType
		}
		attached["url"] = q.world.URL() + "/download/" + q.world.Keep(file)
		data["attachments"] = []sim.Object{attached}
	}
	q.gateway.Dispatch(kind, data)
}

func (q *qq) press(event sim.Event, data sim.Object) {
	id, sender := "interaction-"+strconv.Itoa(event.Serial), "user_openid"
	if event.Place.Group {
		sender = "group_member_openid"
	}
	data["id"], data["type"], data[sender] = id, 11, event.Sender
	data["data"] = sim.Object{"type": 11, "resolved": sim.Object{"button_data": event.Button.Data}}
	q.world.Expect(id)
	q.gateway.Dispatch("INTERACTION_CREATE", data)
}

func (q *qq) acknowledge(c *sim.Call) sim.Reply {
	if c.Text("code") == "" || !q.world.Acknowledge(c.Request.PathValue("id")) {
		return invalid("the interaction")
	}
	return sim.Reply{}
}

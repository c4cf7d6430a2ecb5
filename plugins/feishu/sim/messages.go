package sim

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	maxUUID   = 50
	uuidLasts = time.Hour
)

// onMessage finds the message that a call's path names.
func (f *feishu) onMessage(handler func(*sim.Call, *sim.Message) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		if m := c.MessageAnywhere(c.Request.PathValue("message")); m != nil {
			return handler(c, m)
		}
		return refuse(230011, "The message was withdrawn.")
	}
}

func (f *feishu) send(c *sim.Call) sim.Reply {
	var found bool
	if c.Place, found = f.world.Place(c.Text("receive_id"), ""); !found || c.Request.URL.Query().Get("receive_id_type") != "chat_id" {
		return refuse(230001, "invalid receive_id")
	}
	return f.post(c, "")
}

// reply stays in its parent's thread, or may begin one.
func (f *feishu) reply(c *sim.Call, parent *sim.Message) sim.Reply {
	if parent.Thread == "" && c.Params.Get("reply_in_thread").Bool() {
		c.Place.Thread = parent.ID
	}
	return f.post(c, parent.ID)
}

func (f *feishu) post(c *sim.Call, parent string) sim.Reply {
	uuid := c.Text("uuid")
	fill, refusal := f.readContent(c)
	switch first := f.world.SentWith(uuid); {
	case len(uuid) > maxUUID:
		return invalid("uuid")
	case first != nil && time.Since(first.At) < uuidLasts:
		return succeed(sim.Object{"message_id": first.ID})
	case fill == nil:
		return refusal
	case tooOften(c, c.Place.Chat, 5):
		return tooFrequent
	}
	m := f.world.Post(c.Place)
	m.Key, m.ReplyTo = uuid, parent
	fill(m)
	return succeed(sim.Object{"message_id": m.ID})
}

// readContent returns what fills a new message, or a refusal.
func (f *feishu) readContent(c *sim.Call) (func(*sim.Message), sim.Reply) {
	content, isJSON := nested(c, "content")
	switch kind := c.Text("msg_type"); {
	case !isJSON:
		return nil, refuse(230001, "content is not a string in json format")
	case kind == "image" || kind == "file":
		file, found := f.world.File(strings.TrimPrefix(content.Get(kind+"_key").Str, kind+"_"))
		if !found {
			return nil, refuse(230001, "invalid "+kind+"_key")
		}
		return func(m *sim.Message) { m.Files = []sim.File{file} }, sim.Reply{}
	case kind != "interactive":
		return nil, invalid("msg_type")
	case content.Get("type").Str == "card":
		e := f.cards[content.Get("data.card_id").Str]
		if e == nil || e.message != nil {
			return nil, refuse(230099, "Failed to create card content, ext=ErrCode: 200780; the card is unknown or was sent before")
		}
		return e.bind, sim.Reply{}
	}
	card, refusal := readCard(c, "content")
	if card == nil {
		return nil, refusal
	}
	return card.showIn, sim.Reply{}
}

// nested returns a parameter that must be a string of JSON.
func nested(c *sim.Call, path string) (gjson.Result, bool) {
	text := c.Params.Get(path).Str
	return gjson.Parse(text), gjson.Valid(text)
}

func (f *feishu) edit(c *sim.Call, m *sim.Message) sim.Reply {
	card, refusal := readCard(c, "content")
	switch {
	case !m.FromBot() || m.Files != nil || m.Stream != "":
		return refuse(230001, "The message is not a card that was sent as JSON by this app.")
	case card == nil:
		return refusal
	case !card.Get("config.update_multi").Bool():
		return invalid("update_multi")
	case tooOften(c, m.ID, 5):
		return tooFrequent
	}
	card.showIn(m)
	return succeed(sim.Object{})
}

func recall(_ *sim.Call, m *sim.Message) sim.Reply {
	if !m.FromBot() {
		return refuse(230026, "No permission to recall this message.")
	}
	m.Deleted = true
	return succeed(sim.Object{})
}

func describeMessage(_ *sim.Call, m *sim.Message) sim.Reply {
	sender := sim.Object{"id": m.Sender, "id_type": "open_id", "sender_type": "user"}
	if m.FromBot() {
		sender = sim.Object{"id": appID, "id_type": "app_id", "sender_type": "app"}
	}
	return succeed(sim.Object{"items": []sim.Object{{"message_id": m.ID, "sender": sender}}})
}

func (f *feishu) upload(kind string, maxBytes int) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		file := c.Files[kind]
		switch {
		case c.Text(kind+"_type") == "" || kind == "file" && c.Text("file_name") == "":
			return refuse(234001, "Invalid request param.")
		case len(file.Data) == 0:
			return refuse(234010, "File's size can't be 0.")
		case len(file.Data) > maxBytes:
			return refuse(234006, "The file size exceed the max value.")
		}
		return succeed(sim.Object{kind + "_key": kind + "_" + f.world.Keep(file)})
	}
}

func (f *feishu) download(c *sim.Call, _ *sim.Message) sim.Reply {
	number, found := strings.CutPrefix(c.Request.PathValue("key"), c.Text("type")+"_")
	if !found {
		return refuse(234003, "File not in message.")
	}
	c.Request.SetPathValue("number", number)
	return f.world.Download(c)
}

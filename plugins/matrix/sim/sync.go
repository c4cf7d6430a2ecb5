package sim

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const defaultLimit = 10

type event struct {
	ID       string     `json:"event_id"`
	Room     string     `json:"-"`
	Sender   string     `json:"sender"`
	Type     string     `json:"type"`
	StateKey string     `json:"state_key,omitempty"`
	Content  any        `json:"content"`
	Unsigned sim.Object `json:"unsigned,omitempty"`
	Ms       int64      `json:"origin_server_ts"`

	position int
}

func (m *matrix) add(e *event) *event {
	e.ID, e.Ms, e.position = cmp.Or(e.ID, fmt.Sprint("$event-", len(m.events))), time.Now().UnixMilli(), len(m.events)
	m.events = append(m.events, e)
	return e
}

func (m *matrix) find(room, id string) *event {
	if i := slices.IndexFunc(m.events, func(e *event) bool { return e.Room == room && e.ID == id }); i >= 0 {
		return m.events[i]
	}
	return nil
}

// membership changes the bot's, and returns the position after that.
func (m *matrix) membership(room, sender, now, before string) int {
	m.add(&event{
		Room: room, Sender: sender, Type: "m.room.member", StateKey: botID,
		Content: sim.Object{"membership": now}, Unsigned: sim.Object{"prev_content": sim.Object{"membership": before}},
	})
	return len(m.events)
}

func (m *matrix) Listening() bool { return m.syncing }

func (m *matrix) Deliver(written sim.Event) {
	message, chat := written.Message, written.Place.Chat
	if m.rooms[chat] == nil {
		old := sim.Object{"msgtype": "m.text", "body": botID + ": this was before your time"}
		m.add(&event{Room: chat, Sender: written.Sender, Type: "m.room.message", Content: old})
		m.rooms[chat] = &room{invited: m.membership(chat, written.Sender, "invite", "leave")}
	}
	content, relation := sim.Object{"msgtype": "m.text", "body": message.Text, "m.mentions": sim.Object{}}, sim.Object{}
	for _, file := range message.Files {
		content["msgtype"], content["url"], content["filename"] = "m.file", m.keep(file), file.Name
		content["body"], content["info"] = cmp.Or(message.Text, file.Name), sim.Object{"mimetype": file.ContentType, "size": len(file.Data)}
	}
	original := m.world.Message(chat, message.ReplyTo)
	if written.Mention || original != nil && original.FromBot() {
		content["m.mentions"] = sim.Object{"user_ids": []string{botID}}
	}
	if written.Mention {
		pill := `<a href="https://matrix.to/#/` + botID + `">` + html.EscapeString(botName) + "</a>: "
		content["body"] = botName + ": " + message.Text
		content["format"], content["formatted_body"] = htmlFormat, pill+html.EscapeString(message.Text)
	}
	if message.Thread != "" {
		relation["rel_type"], relation["event_id"], relation["is_falling_back"] = "m.thread", message.Thread, original == nil
	}
	if target := cmp.Or(message.ReplyTo, message.Thread); target != "" {
		relation["m.in_reply_to"], content["m.relates_to"] = sim.Object{"event_id": target}, relation
	}
	m.add(&event{ID: message.ID, Room: chat, Sender: written.Sender, Type: "m.room.message", Content: content})
	m.world.Expect(tokenAt(len(m.events)))
}

func tokenAt(position int) string { return "s" + strconv.Itoa(position) }

// position reads a token, or returns the fallback for none.
func (m *matrix) position(token string, fallback int) (position int, valid bool) {
	if token == "" {
		return fallback, true
	}
	position, err := strconv.Atoi(strings.TrimPrefix(token, "s"))
	return position, err == nil && position >= 0 && position <= len(m.events)
}

// latest returns up to limit of the last events between two positions that are in a room and pass
// a filter, and whether there are more.
func (m *matrix) latest(room string, from, to int, filter gjson.Result, limit int64) (events []*event, more bool) {
	types := filter.Get("types")
	events = slices.DeleteFunc(append([]*event{}, m.events[from:to]...), func(e *event) bool {
		return e.Room != room || types.Exists() && !strings.Contains(types.Raw, strconv.Quote(e.Type))
	})
	cut := max(len(events)-int(cmp.Or(limit, defaultLimit)), 0)
	return events[cut:], cut > 0
}

func (m *matrix) sync(c *sim.Call) sim.Reply {
	since, valid := m.position(c.Text("since"), 0)
	if filter := c.Text("filter"); !valid || filter != "" && !gjson.Valid(filter) {
		return refuse(http.StatusBadRequest, "M_INVALID_PARAM", "The token or the filter is malformed.")
	}
	if c.Text("since") != "" {
		m.syncing = true
		for position := range since {
			m.world.Acknowledge(tokenAt(position + 1))
		}
		timeout := time.Duration(c.Params.Get("timeout").Int()) * time.Millisecond
		c.Wait(timeout, func() bool { return len(m.events) > since || m.world.Revoked() })
	}
	filter := c.Value("filter").Get("room.timeline")
	invite, join := sim.Object{}, sim.Object{}
	for id, r := range m.rooms {
		from := since
		if r.joined > since {
			from = 0 // a room that is new to the bot comes with its past
		}
		switch events, more := m.latest(id, from, len(m.events), filter, filter.Get("limit").Int()); {
		case r.joined == 0 && r.invited > since:
			invite[id] = sim.Object{"invite_state": sim.Object{"events": m.events[r.invited-1 : r.invited]}}
		case r.joined != 0 && len(events) > 0:
			join[id] = sim.Object{"timeline": sim.Object{"events": events, "limited": more, "prev_batch": tokenAt(events[0].position)}}
		}
	}
	return sim.Reply{Body: sim.Object{"next_batch": tokenAt(len(m.events)), "rooms": sim.Object{"invite": invite, "join": join}}}
}

func (m *matrix) history(c *sim.Call) sim.Reply {
	from, validFrom := m.position(c.Text("from"), len(m.events))
	to, validTo := m.position(c.Text("to"), 0)
	if !validFrom || !validTo || to > from || c.Text("dir") != "b" {
		return refuse(http.StatusBadRequest, "M_INVALID_PARAM", "from, to and dir=b do not describe a way back.")
	}
	events, more := m.latest(c.Place.Chat, to, from, c.Value("filter"), c.Params.Get("limit").Int())
	page := sim.Object{"start": tokenAt(from), "chunk": events}
	if more {
		page["end"] = tokenAt(events[0].position)
	}
	slices.Reverse(events)
	return sim.Reply{Body: page}
}

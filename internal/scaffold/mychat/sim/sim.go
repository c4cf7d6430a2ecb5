// Package sim simulates mychat. It should refuse whatever the real platform refuses, since
// "openclawd plugin test" can find only the mistakes that it does.
package sim

import (
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	token       = "simulated-token"
	maxLength   = 2000
	pollTime    = 30 * time.Second
	typingLasts = 5 * time.Second
)

var chatLimit = sim.Limit{Name: "chat", Calls: 5, Per: time.Second}

type handler = func(*sim.Call) sim.Reply

type platform struct {
	world  *sim.World
	events []sim.Object // a cursor is an index into these
	polled bool
}

// New returns a simulator with one bot.
func New() *sim.Simulator {
	return sim.New(func(w *sim.World) sim.Platform {
		p := &platform{world: w}
		w.Handle("GET /me", "me", authorized(func(*sim.Call) sim.Reply { return withID("bot") }))
		w.Handle("GET /events", "events", authorized(p.poll))
		w.Handle("POST /chats/{chat}/messages", "send", p.inChat(limited(p.send)))
		w.Handle("PATCH /chats/{chat}/messages/{id}", "edit", p.inChat(limited(onMessage(edit))))
		w.Handle("DELETE /chats/{chat}/messages/{id}", "delete", p.inChat(limited(onMessage(remove))))
		w.Handle("POST /chats/{chat}/typing", "typing", p.inChat(p.typing))
		return p
	})
}

// Profile tells a test how to reach the simulator, and what it can be made to do.
func (p *platform) Profile() sim.Profile {
	return sim.Profile{
		Variants: []sim.Variant{{Name: "polling", Settings: map[string]string{"apiRoot": p.world.URL(), "token": token}}},
		Features: []sim.Feature{sim.Groups, sim.Replies, sim.RateLimit, sim.DeleteMessage, sim.RevokeToken},
	}
}

var idPrefixes = map[sim.IDKind]string{sim.UserID: "user-", sim.DirectID: "direct-", sim.GroupID: "group-", sim.MessageID: "message-"}

func (p *platform) ID(kind sim.IDKind, n int) string { return idPrefixes[kind] + strconv.Itoa(n) }

func (p *platform) Listening() bool { return p.polled }

// Deliver queues what a user wrote for the next poll.
func (p *platform) Deliver(event sim.Event) {
	m := event.Message
	answered := p.world.Message(m.Chat, m.ReplyTo)
	toBot := event.Mention || answered != nil && answered.FromBot()
	p.events = append(p.events, sim.Object{"id": m.ID, "chat": m.Chat, "group": m.Group, "sender": m.Sender, "text": m.Text, "toBot": toBot})
}

func (p *platform) poll(c *sim.Call) sim.Reply {
	p.polled = true
	after := int(c.Params.Get("after").Uint())
	if after > len(p.events) {
		after = 0 // the cursor is from an earlier run of the simulator
	}
	c.Wait(pollTime, func() bool { return len(p.events) > after || p.world.Revoked() })
	events := append([]sim.Object{}, p.events[after:]...) // [] when empty, not null
	return sim.Reply{Body: sim.Object{"events": events, "cursor": strconv.Itoa(len(p.events))}}
}

func (p *platform) send(c *sim.Call) sim.Reply {
	if earlier := p.world.SentWith(c.Text("key")); earlier != nil {
		return withID(earlier.ID)
	}
	content, problem := read(c)
	if problem != "" {
		return refuse(http.StatusBadRequest, problem)
	}
	m := p.world.Post(c.Place)
	m.Key, m.ReplyTo = c.Text("key"), c.Text("replyTo")
	m.Show(content)
	return withID(m.ID)
}

func edit(c *sim.Call, m *sim.Message) sim.Reply {
	content, problem := read(c)
	if problem != "" {
		return refuse(http.StatusBadRequest, problem)
	}
	m.Show(content)
	return withID(m.ID)
}

func remove(_ *sim.Call, m *sim.Message) sim.Reply {
	m.Deleted = true
	return withID(m.ID)
}

func (p *platform) typing(c *sim.Call) sim.Reply {
	p.world.ShowTyping(c.Place, typingLasts)
	return sim.Reply{Status: http.StatusNoContent}
}

// read returns a message's text as a reader sees it, or the code of what is wrong with it.
func read(c *sim.Call) (content sim.Content, problem string) {
	switch text := c.Text("text"); {
	case c.Malformed != nil || text == "":
		return content, "no_text"
	case utf8.RuneCountInString(text) > maxLength:
		return content, "too_long"
	default:
		return sim.Content{Text: sim.ReadMarkdown(text), Payload: text}, ""
	}
}

func withID(id string) sim.Reply { return sim.Reply{Body: sim.Object{"id": id}} }

func refuse(status int, code string) sim.Reply {
	return sim.Reply{Status: status, Body: sim.Object{"error": code}, Refusal: code}
}

func authorized(next handler) handler {
	return func(c *sim.Call) sim.Reply {
		if !c.Authorized(c.Request.Header.Get("Authorization"), "Bearer "+token) {
			return refuse(http.StatusUnauthorized, "bad_token")
		}
		return next(c)
	}
}

func (p *platform) inChat(next handler) handler {
	return authorized(func(c *sim.Call) sim.Reply {
		var found bool
		if c.Place, found = p.world.Place(c.Request.PathValue("chat"), ""); !found {
			return refuse(http.StatusNotFound, "no_such_chat")
		}
		return next(c)
	})
}

func limited(next handler) handler {
	return func(c *sim.Call) sim.Reply {
		if wait := c.Throttle(chatLimit.For(c.Place.Chat)); wait > 0 {
			c.Header.Set("Retry-After", strconv.Itoa(sim.Seconds(wait)))
			return refuse(http.StatusTooManyRequests, "slow_down")
		}
		return next(c)
	}
}

func onMessage(next func(*sim.Call, *sim.Message) sim.Reply) handler {
	return func(c *sim.Call) sim.Reply {
		m := c.Message(c.Request.PathValue("id"))
		if m == nil || !m.FromBot() {
			return refuse(http.StatusNotFound, "no_such_message")
		}
		return next(c, m)
	}
}

// Package sim simulates a Matrix homeserver's client-server API.
package sim

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	server  = "sim.example"
	botID   = "@bot:" + server
	botName = "Sim & Bot"
	token   = "syt_c2lt_simulatedMatrixToken_012345"

	maxUploadBytes = 50 << 20
)

// eventLimit is Synapse's default.
var eventLimit = sim.Limit{Name: "events", Calls: 1, Per: 5 * time.Second, Burst: 10}

type matrix struct {
	world        *sim.World
	events       []*event // of every room; a token is a position in it
	rooms        map[string]*room
	transactions map[string]string // the event that each path made
	syncing      bool
}

// room has the positions after the bot's invitation and its join, or 0.
type room struct{ invited, joined int }

// New returns a simulator of a homeserver with one bot. A user who is the first to write in a room
// invites the bot there, and the room has a past that the bot must not answer.
func New() *sim.Simulator {
	return sim.New(func(w *sim.World) sim.Platform {
		m := &matrix{world: w, rooms: map[string]*room{}, transactions: map[string]string{}}
		for route, handler := range map[string]func(*sim.Call) sim.Reply{
			"GET /account/whoami":                         func(*sim.Call) sim.Reply { return sim.Reply{Body: sim.Object{"user_id": botID}} },
			"GET /sync":                                   m.sync,
			"POST /rooms/{room}/join":                     m.join,
			"GET /rooms/{room}/joined_members":            m.inRoom(m.members),
			"GET /rooms/{room}/messages":                  m.inRoom(m.history),
			"GET /rooms/{room}/event/{event}":             m.inRoom(m.event),
			"PUT /rooms/{room}/send/m.room.message/{txn}": m.inRoom(m.once(m.send)),
			"PUT /rooms/{room}/redact/{event}/{txn}":      m.inRoom(m.once(m.redact)),
			"PUT /rooms/{room}/typing/{user}":             m.inRoom(m.typing),
		} {
			w.Handle(strings.Replace(route, " ", " /_matrix/client/v3", 1), route, authorized(wellFormed(handler)))
		}
		w.Handle("POST /_matrix/media/v3/upload", "upload", authorized(m.upload))
		w.Handle("GET /_matrix/client/v1/media/download/"+server+"/{number}", "download", authorized(w.Download))
		return m
	})
}

func (m *matrix) Profile() sim.Profile {
	return sim.Profile{
		Variants: []sim.Variant{{Name: "sync", Settings: map[string]string{"homeserver": m.world.URL(), "accessToken": token}}},
		Features: []sim.Feature{
			sim.Groups, sim.GroupThreads, sim.DirectThreads, sim.Replies, sim.Attachments,
			sim.RateLimit, sim.DeleteMessage, sim.RevokeToken,
		},
	}
}

func (m *matrix) ID(kind sim.IDKind, n int) string {
	forms := map[sim.IDKind]string{
		sim.UserID: "@user%d:" + server, sim.DirectID: "!direct%d:" + server, sim.GroupID: "!group%d:" + server, sim.MessageID: "$message-%d",
	}
	return fmt.Sprintf(forms[kind], n)
}

func refuse(status int, code, reason string) sim.Reply {
	return sim.Reply{Status: status, Body: sim.Object{"errcode": code, "error": reason}, Refusal: code + ": " + reason}
}

func authorized(handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		if !c.Authorized(c.Request.Header.Get("Authorization"), "Bearer "+token) {
			return refuse(http.StatusUnauthorized, "M_UNKNOWN_TOKEN", "Invalid access token passed.")
		}
		return handler(c)
	}
}

func wellFormed(handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		if c.Request.Method != http.MethodGet && (c.Malformed != nil || c.ContentType() != "application/json") {
			return refuse(http.StatusBadRequest, "M_NOT_JSON", "Content not JSON.")
		}
		return handler(c)
	}
}

// inRoom serves a call in a room that the bot has joined. It is in any in which nobody has written.
func (m *matrix) inRoom(handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		place, found := m.world.Place(c.Request.PathValue("room"), "")
		if found && m.rooms[place.Chat] == nil {
			m.rooms[place.Chat] = &room{joined: m.membership(place.Chat, botID, "join", "leave")}
		}
		if !found || m.rooms[place.Chat].joined == 0 {
			return refuse(http.StatusForbidden, "M_FORBIDDEN", "The user is not in the room.")
		}
		c.Place = place
		return handler(c)
	}
}

func (m *matrix) join(c *sim.Call) sim.Reply {
	id := c.Request.PathValue("room")
	r := m.rooms[id]
	if r == nil {
		return refuse(http.StatusForbidden, "M_FORBIDDEN", "You are not invited to this room.")
	}
	if r.joined == 0 {
		r.joined = m.membership(id, botID, "join", "invite")
	}
	return sim.Reply{Body: sim.Object{"room_id": id}}
}

func (m *matrix) members(c *sim.Call) sim.Reply {
	joined := sim.Object{botID: sim.Object{"display_name": botName}, m.ID(sim.UserID, 1): sim.Object{}}
	if c.Place.Group {
		joined[m.ID(sim.UserID, 2)] = sim.Object{}
	}
	return sim.Reply{Body: sim.Object{"joined": joined}}
}

func (m *matrix) typing(c *sim.Call) sim.Reply {
	typing := c.Params.Get("typing")
	switch {
	case c.Request.PathValue("user") != botID:
		return refuse(http.StatusForbidden, "M_FORBIDDEN", "Cannot set another user's typing state.")
	case !typing.IsBool():
		return refuse(http.StatusBadRequest, "M_BAD_JSON", "typing must be a boolean.")
	}
	var lasts time.Duration
	if typing.Bool() {
		lasts = time.Duration(c.Params.Get("timeout").Int()) * time.Millisecond
	}
	m.world.ShowTyping(c.Place, lasts)
	return sim.Reply{Body: sim.Object{}}
}

func (m *matrix) upload(c *sim.Call) sim.Reply {
	if len(c.Body) > maxUploadBytes {
		return refuse(http.StatusRequestEntityTooLarge, "M_TOO_LARGE", "The upload is too large.")
	}
	file := sim.File{Name: c.Request.URL.Query().Get("filename"), ContentType: c.ContentType(), Data: c.Body}
	return sim.Reply{Body: sim.Object{"content_uri": m.keep(file)}}
}

const mediaPrefix = "mxc://" + server + "/"

func (m *matrix) keep(file sim.File) string { return mediaPrefix + m.world.Keep(file) }

// once serves a call that makes an event. A repeated path gets the first answer, whatever its body.
func (m *matrix) once(handler func(*sim.Call) (id string, refusal sim.Reply)) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		path := c.Request.URL.Path
		if m.transactions[path] == "" {
			if wait := c.Throttle(eventLimit); wait > 0 {
				c.Header.Set("Retry-After", strconv.Itoa(sim.Seconds(wait)))
				return refuse(http.StatusTooManyRequests, "M_LIMIT_EXCEEDED", "Too Many Requests")
			}
			id, refusal := handler(c)
			if id == "" {
				return refusal
			}
			m.transactions[path] = id
		}
		return sim.Reply{Body: sim.Object{"event_id": m.transactions[path]}}
	}
}

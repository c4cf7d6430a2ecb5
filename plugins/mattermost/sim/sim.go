// Package sim simulates a Mattermost server's REST API and websocket.
package sim

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	botID   = "b0000000000000000000000000"
	botName = "sim"
	token   = "simulatedmattermosttoken01"
)

var limit = sim.Limit{Name: "server", Calls: 10, Per: time.Second, Burst: 100}

type mattermost struct {
	world      *sim.World
	posts      []*post
	lastMs     int64
	connection connection
}

// New returns a simulator of a server that has one bot, and its rate limiter turned on.
func New() *sim.Simulator {
	return sim.New(func(w *sim.World) sim.Platform {
		m := &mattermost{world: w}
		for route, handler := range map[string]func(*sim.Call) sim.Reply{
			"GET /users/me":                 func(*sim.Call) sim.Reply { return sim.Reply{Body: userObject(botID)} },
			"GET /users/me/channels":        m.channels,
			"POST /users/ids":               users,
			"POST /users/me/typing":         m.typing,
			"GET /channels/{channel}/posts": m.history,
			"POST /posts":                   m.create,
			"GET /posts/{post}":             m.get,
			"PUT /posts/{post}/patch":       m.own(m.patch),
			"DELETE /posts/{post}":          m.own(m.delete),
			"POST /files":                   m.upload,
			"GET /files/{number}":           w.Download,
		} {
			w.Handle(strings.Replace(route, " ", " /api/v4", 1), route, admitted(handler))
		}
		w.HandleSocket("GET /api/v4/websocket", "websocket", m.accept)
		return m
	})
}

func (m *mattermost) Profile() sim.Profile {
	return sim.Profile{
		Variants: []sim.Variant{
			{Name: "socket", Settings: map[string]string{"baseUrl": m.world.URL(), "botToken": token}},
			{Name: "buttons", Settings: map[string]string{"baseUrl": m.world.URL(), "botToken": token, "buttons": "true"}, Webhook: true},
		},
		Features: []sim.Feature{
			sim.Groups, sim.GroupThreads, sim.DirectThreads, sim.Attachments, sim.Buttons,
			sim.RateLimit, sim.DeleteMessage, sim.DropSockets, sim.RevokeToken,
		},
	}
}

func (m *mattermost) ID(kind sim.IDKind, n int) string {
	return fmt.Sprintf("%c%025d", "udgp"[kind], n)
}

func refuse(status int, id string) sim.Reply {
	return sim.Reply{Status: status, Body: sim.Object{"id": id, "message": "Refused.", "status_code": status}, Refusal: id}
}

func forbidden() sim.Reply { return refuse(http.StatusForbidden, "api.context.permissions.app_error") }

func authorized(c *sim.Call) bool {
	return c.Authorized(c.Request.Header.Get("Authorization"), "Bearer "+token)
}

func admitted(handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		if wait := c.Throttle(limit); wait > 0 {
			c.Header.Set("Retry-After", strconv.Itoa(sim.Seconds(wait)))
			return sim.Reply{Status: http.StatusTooManyRequests, Body: []byte("limit exceeded\n"), Refusal: "limit exceeded"}
		}
		switch {
		case !authorized(c):
			return refuse(http.StatusUnauthorized, "api.context.session_expired.app_error")
		case c.Malformed != nil:
			return refuse(http.StatusBadRequest, "api.context.invalid_body_param.app_error")
		}
		return handler(c)
	}
}

// enter finds the call's channel, and reports whether the bot is in it.
func (m *mattermost) enter(c *sim.Call, channel string) (found bool) {
	c.Place, found = m.world.Place(channel, "")
	return found
}

// channels lists those that have posts.
func (m *mattermost) channels(c *sim.Call) sim.Reply {
	byID := map[string]sim.Object{}
	for _, p := range m.posts {
		byID[p.Chat] = sim.Object{"id": p.Chat, "type": channelType(p.Place), "last_post_at": p.createdMs}
	}
	if len(byID) == 0 {
		c.Excuse()
		return refuse(http.StatusNotFound, "app.channel.get_channels.not_found.app_error")
	}
	var channels []sim.Object
	for _, channel := range byID {
		channels = append(channels, channel)
	}
	return sim.Reply{Body: channels}
}

func channelType(place sim.Place) string {
	if place.Group {
		return "O"
	}
	return "D"
}

func users(c *sim.Call) sim.Reply {
	var found []sim.Object
	for _, id := range gjson.ParseBytes(c.Body).Array() {
		found = append(found, userObject(id.Str))
	}
	if found == nil {
		return refuse(http.StatusBadRequest, "api.context.invalid_body_param.app_error")
	}
	return sim.Reply{Body: found}
}

func userObject(id string) sim.Object {
	if id == botID {
		return sim.Object{"id": id, "username": botName, "is_bot": true}
	}
	return sim.Object{"id": id, "username": "user"}
}

func (m *mattermost) typing(c *sim.Call) sim.Reply {
	if !m.enter(c, c.Text("channel_id")) {
		return forbidden()
	}
	c.Place.Thread = c.Text("parent_id")
	m.world.ShowTyping(c.Place, 5*time.Second)
	return sim.Reply{Body: sim.Object{"status": "OK"}}
}

func (m *mattermost) upload(c *sim.Call) sim.Reply {
	file, attached := c.Files["files"]
	switch {
	case !attached:
		return refuse(http.StatusBadRequest, "api.file.upload_file.read_request.app_error")
	case !m.enter(c, c.Text("channel_id")):
		return forbidden()
	case len(file.Data) > maxFileBytes:
		return refuse(http.StatusRequestEntityTooLarge, "api.file.upload_file.too_large_detailed.app_error")
	}
	return sim.Reply{Status: http.StatusCreated, Body: sim.Object{"file_infos": []sim.Object{m.keep(file)}}}
}

func (m *mattermost) keep(file sim.File) sim.Object {
	return sim.Object{"id": m.world.Keep(file), "name": file.Name, "mime_type": file.ContentType, "size": len(file.Data)}
}

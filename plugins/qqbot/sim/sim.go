// Package sim simulates the direct chats, groups and gateway of QQ's bot platform.
package sim

import (
	"fmt"
	"net/http"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	appID        = "102000001"
	clientSecret = "simulatedQQSecret0123456789abcde"
	// groupPrefix is the plugin's, and no part of a group's openid.
	groupPrefix = "group:"
)

type qq struct {
	world   *sim.World
	token   sim.AccessToken
	gateway *sim.Gateway
	intents int64          // of the session
	replies map[string]int // by question
	streams map[*sim.Message]*stream
}

// New returns a simulator with one bot, which has been granted Markdown, buttons and unprompted messages.
func New() *sim.Simulator {
	return sim.New(func(w *sim.World) sim.Platform {
		q := &qq{world: w, replies: map[string]int{}, streams: map[*sim.Message]*stream{}}
		q.gateway = &sim.Gateway{World: w, Heartbeat: heartbeat, Token: func() string { return "QQBot " + q.token.Value() }, Ready: q.ready}
		for route, handler := range map[string]func(*sim.Call) sim.Reply{
			"GET /gateway":                             q.locate,
			"GET /users/@me":                           func(*sim.Call) sim.Reply { return sim.Reply{Body: bot} },
			"POST /v2/{kind}/{openid}/messages":        q.inChat("send", 100, q.send),
			"POST /v2/{kind}/{openid}/stream_messages": q.inChat("stream", 50, q.stream),
			"POST /v2/{kind}/{openid}/files":           q.inChat("upload", 50, q.upload),
			"DELETE /v2/{kind}/{openid}/messages/{id}": q.inChat("delete", 10, recall),
			"PUT /interactions/{id}":                   q.acknowledge,
		} {
			w.Handle(route, route, q.authorized(handler))
		}
		w.Handle("POST /app/getAppAccessToken", "token", q.exchange)
		w.Handle("GET /download/{number}", "download", w.Download)
		w.HandleSocket("GET /websocket", "gateway", q.gateway.Accept)
		return q
	})
}

func (q *qq) Profile() sim.Profile {
	settings := map[string]string{
		"appId": appID, "clientSecret": clientSecret, "apiRoot": q.world.URL(), "loginRoot": q.world.URL(), "buttons": "true",
	}
	return sim.Profile{
		Variants: []sim.Variant{{Name: "gateway", Settings: settings}},
		Features: []sim.Feature{sim.Groups, sim.Attachments, sim.Buttons, sim.RateLimit, sim.RefuseMarkup, sim.DropSockets, sim.RevokeToken},
	}
}

func (q *qq) ID(kind sim.IDKind, n int) string {
	switch kind {
	case sim.MessageID:
		return fmt.Sprintf("ROBOT1.0_.message%d!", n)
	case sim.GroupID:
		return fmt.Sprintf("%sC%031X", groupPrefix, n)
	default:
		return fmt.Sprintf("E%031X", n)
	}
}

func refuse(status, code int, message string) sim.Reply {
	return sim.Reply{Status: status, Body: sim.Object{"code": code, "err_code": code, "message": message}, Refusal: message}
}

func reject(code int, message string) sim.Reply { return refuse(http.StatusBadRequest, code, message) }

func invalid(what string) sim.Reply { return reject(40011000, "invalid request: "+what) }

func (q *qq) exchange(c *sim.Call) sim.Reply {
	token, granted := q.token.Issue(c, c.Params.Get("appId").Str+c.Text("clientSecret"), appID+clientSecret)
	if !granted {
		return refuse(http.StatusOK, 100016, "invalid appid or secret")
	}
	return sim.Reply{Body: sim.Object{"access_token": token, "expires_in": "7200"}}
}

func (q *qq) authorized(handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		switch {
		case !q.token.Admits(c, "QQBot"):
			return refuse(http.StatusInternalServerError, 11244, "token not exist or expire")
		case c.Malformed != nil:
			return invalid("the body")
		}
		return handler(c)
	}
}

// inChat finds the call's chat, and charges the call to its endpoint's limit.
func (q *qq) inChat(endpoint string, perSecond int, handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		prefix, known := map[string]string{"users": "", "groups": groupPrefix}[c.Request.PathValue("kind")]
		var found bool
		if c.Place, found = q.world.Place(prefix+c.Request.PathValue("openid"), ""); !known || !found {
			return invalid("openid")
		}
		if c.Throttle(sim.Limit{Name: endpoint, Calls: perSecond, Per: time.Second}) > 0 {
			return refuse(http.StatusTooManyRequests, 22009, "msg limit exceed")
		}
		return handler(c)
	}
}

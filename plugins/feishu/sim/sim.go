// Package sim simulates Feishu's messages, cards and websocket.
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
	appID     = "cli_a0000000000000a1"
	appSecret = "simulatedFeishuSecret0123456789a"
	botID     = "ou_bot"
)

type feishu struct {
	world   *sim.World
	token   sim.AccessToken
	cards   map[string]*entity
	tickets map[string]bool // for sockets that have yet to open
	pending []delivery      // not acknowledged
}

// New returns a simulator with one custom app, which may read every message in its groups.
func New() *sim.Simulator {
	return sim.New(func(w *sim.World) sim.Platform {
		f := &feishu{world: w, cards: map[string]*entity{}, tickets: map[string]bool{}}
		for route, handler := range map[string]func(*sim.Call) sim.Reply{
			"GET /bot/v3/info":                                        describeBot,
			"POST /im/v1/messages":                                    f.send,
			"POST /im/v1/messages/{message}/reply":                    f.onMessage(f.reply),
			"GET /im/v1/messages/{message}":                           f.onMessage(describeMessage),
			"PATCH /im/v1/messages/{message}":                         f.onMessage(f.edit),
			"DELETE /im/v1/messages/{message}":                        f.onMessage(recall),
			"GET /im/v1/messages/{message}/resources/{key}":           f.onMessage(f.download),
			"POST /im/v1/images":                                      f.upload("image", 10<<20),
			"POST /im/v1/files":                                       f.upload("file", 30<<20),
			"POST /cardkit/v1/cards":                                  f.createCard,
			"POST /cardkit/v1/cards/id_convert":                       f.convertID,
			"PUT /cardkit/v1/cards/{card}":                            f.onCard(replaceCard),
			"PUT /cardkit/v1/cards/{card}/elements/{element}/content": f.onCard(streamText),
			"PATCH /cardkit/v1/cards/{card}/settings":                 f.onCard(configureCard),
		} {
			w.Handle(strings.Replace(route, " ", " /open-apis", 1), route, f.gateway(route, handler))
		}
		w.Handle("POST /open-apis/auth/v3/tenant_access_token/internal", "token", f.exchange)
		w.Handle("POST /callback/ws/endpoint", "endpoint", f.locate)
		w.HandleSocket("GET /ws/v2", "socket", f.accept)
		return f
	})
}

func (f *feishu) Profile() sim.Profile {
	settings := map[string]string{"appId": appID, "appSecret": appSecret, "apiRoot": f.world.URL()}
	return sim.Profile{
		Variants: []sim.Variant{{Name: "socket", Settings: settings}},
		Features: []sim.Feature{
			sim.Groups, sim.GroupThreads, sim.DirectThreads, sim.Replies, sim.Attachments, sim.Buttons,
			sim.RateLimit, sim.RefuseMarkup, sim.DeleteMessage, sim.ExpireStreams, sim.DropSockets, sim.RevokeToken,
		},
	}
}

func (f *feishu) ID(kind sim.IDKind, n int) string {
	prefix := [...]string{sim.UserID: "ou", sim.DirectID: "oc", sim.GroupID: "oc", sim.MessageID: "om"}[kind]
	return fmt.Sprintf("%s_%d%031d", prefix, kind, n)
}

func succeed(data sim.Object) sim.Reply {
	return sim.Reply{Body: sim.Object{"code": 0, "msg": "success", "data": data}}
}

func refuse(code int, message string) sim.Reply {
	return sim.Reply{Status: http.StatusBadRequest, Body: sim.Object{"code": code, "msg": message}, Refusal: message}
}

func invalid(field string) sim.Reply { return refuse(99992402, "field validation failed: "+field) }

// refuseQuietly is a refusal with status 200, as the calls that take the app's secret give it.
func refuseQuietly(code int, message string) sim.Reply {
	reply := refuse(code, message)
	reply.Status = http.StatusOK
	return reply
}

func (f *feishu) exchange(c *sim.Call) sim.Reply {
	token, granted := f.token.Issue(c, c.Text("app_id")+c.Text("app_secret"), appID+appSecret)
	if !granted {
		return refuseQuietly(10014, "app secret invalid")
	}
	return sim.Reply{Body: sim.Object{"code": 0, "msg": "ok", "tenant_access_token": token, "expire": 7200}}
}

// gateway applies the rules that all calls share.
func (f *feishu) gateway(route string, handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	perSecond, perMinute := sim.Limit{Name: route, Calls: 50, Per: time.Second}, sim.Limit{Name: route, Calls: 1000, Per: time.Minute}
	return func(c *sim.Call) sim.Reply {
		switch {
		case !f.token.Admits(c, "Bearer"):
			return refuse(99991663, "Invalid access token for authorization")
		case c.Malformed != nil:
			return refuse(9499, "Bad Request")
		}
		if wait := c.Throttle(perSecond, perMinute); wait > 0 {
			c.Header.Set("X-Ogw-Ratelimit-Reset", strconv.Itoa(sim.Seconds(wait)))
			reply := refuse(99991400, "request trigger frequency limit")
			reply.Status = http.StatusTooManyRequests
			return reply
		}
		return handler(c)
	}
}

// tooOften charges a call to a limit of a chat, a message or a card.
func tooOften(c *sim.Call, what string, perSecond int) bool {
	return c.Throttle(sim.Limit{Name: what, Calls: perSecond, Per: time.Second}) > 0
}

var tooFrequent = refuse(230020, "This operation triggers the frequency limit")

func describeBot(*sim.Call) sim.Reply {
	return sim.Reply{Body: sim.Object{"code": 0, "msg": "ok", "bot": sim.Object{"app_name": "Sim", "open_id": botID}}}
}

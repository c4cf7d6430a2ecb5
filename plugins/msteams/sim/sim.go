// Package sim simulates the Bot Connector of Microsoft Teams, and the servers that vouch for it.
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
	appID       = "0a0a0a0a-1111-4222-8333-444444444444"
	tenantID    = "0b0b0b0b-1111-4222-8333-444444444444"
	appPassword = "simulated~teams.secret-0123456789"
	botID       = "28:" + appID
	threadMark  = ";messageid="
)

type teams struct {
	world   *sim.World
	token   sim.AccessToken
	streams map[*sim.Message]*stream
}

// New returns a simulator with one single-tenant bot, which is told of every message in its chats.
func New() *sim.Simulator {
	return sim.New(func(w *sim.World) sim.Platform {
		t := &teams{world: w, streams: map[*sim.Message]*stream{}}
		const activities = " /amer/v3/conversations/{conversation}/activities"
		w.Handle("POST"+activities, "send", t.inConversation(t.create))
		w.Handle("PUT"+activities+"/{activity}", "update", t.inConversation(t.update))
		w.Handle("DELETE"+activities+"/{activity}", "delete", t.inConversation(t.delete))
		w.Handle("GET /amer/v3/attachments/{number}/views/original", "picture", t.authorized(w.Download))
		w.Handle("GET /personal/{number}/download.aspx", "file", w.Download)
		w.Handle("POST /{tenant}/oauth2/v2.0/token", "token", t.exchange)
		w.Handle("GET /openid", "openid", t.discovery)
		w.Handle("GET /keys", "keys", keys)
		return t
	})
}

func (t *teams) Profile() sim.Profile {
	settings := map[string]string{
		"appId": appID, "appPassword": appPassword, "tenantId": tenantID, "loginRoot": t.world.URL(), "openIdUrl": t.world.URL() + "/openid",
	}
	return sim.Profile{
		Variants: []sim.Variant{{Name: "webhook", Settings: settings, Webhook: true}},
		Features: []sim.Feature{
			sim.Groups, sim.GroupThreads, sim.Attachments, sim.Buttons, sim.StopButton,
			sim.RateLimit, sim.DeleteMessage, sim.ExpireStreams, sim.RevokeToken,
		},
	}
}

func (t *teams) ID(kind sim.IDKind, n int) string {
	switch kind {
	case sim.UserID:
		return fmt.Sprintf("0c0c0c0c-1111-4222-8333-%012d", n)
	case sim.DirectID:
		return fmt.Sprintf("a:1personal-%d", n)
	case sim.GroupID:
		return fmt.Sprintf("19:%032d@thread.tacv2", n)
	default:
		return strconv.Itoa(1_790_000_000_000 + n)
	}
}

func refuse(status int, code, message string) sim.Reply {
	return sim.Reply{Status: status, Body: sim.Object{"error": sim.Object{"code": code, "message": message}}, Refusal: message}
}

func badRequest(message string) sim.Reply {
	return refuse(http.StatusBadRequest, "BadRequest", message)
}

func (t *teams) exchange(c *sim.Call) sim.Reply {
	deny := func(status int, code, reason string) sim.Reply {
		return sim.Reply{Status: status, Body: sim.Object{"error": code, "error_description": reason}, Refusal: reason}
	}
	switch {
	case c.ContentType() != "application/x-www-form-urlencoded" || c.Text("grant_type") != "client_credentials":
		return deny(http.StatusBadRequest, "invalid_request", "The body must be a form with a grant_type.")
	case c.Request.PathValue("tenant") != tenantID || c.Text("client_id") != appID:
		return deny(http.StatusBadRequest, "unauthorized_client", "The application was not found in the directory.")
	case c.Text("scope") != "https://api.botframework.com/.default":
		return deny(http.StatusBadRequest, "invalid_scope", "The scope is not valid.")
	}
	token, granted := t.token.Issue(c, c.Text("client_secret"), appPassword)
	if !granted {
		return deny(http.StatusUnauthorized, "invalid_client", "Invalid client secret provided.")
	}
	return sim.Reply{Body: sim.Object{"token_type": "Bearer", "access_token": token, "expires_in": 3599}}
}

func (t *teams) authorized(handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		if !t.token.Admits(c, "Bearer") {
			return refuse(http.StatusUnauthorized, "BotNotRegistered", "No registration found for this bot.")
		}
		return handler(c)
	}
}

func (t *teams) inConversation(handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return t.authorized(func(c *sim.Call) sim.Reply {
		chat, thread, _ := strings.Cut(c.Request.PathValue("conversation"), threadMark)
		var found bool
		switch c.Place, found = t.world.Place(chat, thread); {
		case !found:
			return refuse(http.StatusNotFound, "ConversationNotFound", "Conversation not found.")
		case c.Malformed != nil:
			return badRequest(c.Malformed.Error())
		}
		if wait := c.Throttle(limits(c)...); wait > 0 {
			c.Header.Set("Retry-After", strconv.Itoa(sim.Seconds(wait)))
			return refuse(http.StatusTooManyRequests, "Throttled", "API calls quota exceeded")
		}
		return handler(c)
	})
}

func limits(c *sim.Call) []sim.Limit {
	all := []sim.Limit{{Name: "tenant", Calls: 50, Per: time.Second}}
	for per, calls := range map[time.Duration]int{time.Second: 7, 2 * time.Second: 8, 30 * time.Second: 60, time.Hour: 1800} {
		all = append(all, sim.Limit{Name: c.Request.Method, Calls: calls, Per: per}.For(c.Place.Chat))
	}
	if id := streamInfo(c).Get("streamId").Str; id != "" {
		all = append(all, sim.Limit{Name: "stream", Calls: 1, Per: time.Second}.For(id))
	}
	return all
}

// Package sim simulates Discord's REST API and gateway.
package sim

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	botID   = "900000000000000001"
	guildID = "900000000000000002"
	token   = "simulated.discord-token.0123456789abcdef"

	// The upper bits of an id count milliseconds from epochMs.
	epochMs   = 1420070400000
	timeShift = 22
)

type discord struct {
	world   *sim.World
	gateway *sim.Gateway
	intents int64 // of the session
	flags   map[*sim.Message]int64
}

// New returns a simulator with one bot in one server, which may use the Message Content intent.
func New() *sim.Simulator {
	return sim.New(func(w *sim.World) sim.Platform {
		d := &discord{world: w, flags: map[*sim.Message]int64{}}
		d.gateway = &sim.Gateway{World: w, Heartbeat: heartbeat, Token: func() string { return token }, Ready: d.ready}
		for route, handler := range map[string]func(*sim.Call) sim.Reply{
			"GET /gateway/bot":                              d.locate,
			"GET /users/@me":                                func(*sim.Call) sim.Reply { return sim.Reply{Body: userObject("")} },
			"GET /channels/{channel}":                       d.inChannel(describeChannel),
			"GET /channels/{channel}/messages":              d.inChannel(d.history),
			"POST /channels/{channel}/messages":             d.inChannel(d.create),
			"PATCH /channels/{channel}/messages/{message}":  d.inChannel(d.edit),
			"DELETE /channels/{channel}/messages/{message}": d.inChannel(d.delete),
			"POST /channels/{channel}/typing":               d.inChannel(d.typing),
		} {
			w.Handle(strings.Replace(route, " ", " /api/v10", 1), route, authorized(handler))
		}
		w.Handle("POST /api/v10/interactions/{id}/{token}/callback", "POST /interactions/{id}/{token}/callback", d.callback)
		w.Handle("GET /attachments/{number}/{name}", "download", d.download)
		w.HandleSocket("GET /gateway", "gateway", d.accept)
		return d
	})
}

func (d *discord) Profile() sim.Profile {
	settings := map[string]string{"token": token, "apiRoot": d.world.URL() + "/api", "messageContent": "true"}
	return sim.Profile{
		Variants: []sim.Variant{{Name: "gateway", Settings: settings}},
		Features: []sim.Feature{
			sim.Groups, sim.GroupThreads, sim.Replies, sim.Attachments, sim.Buttons,
			sim.RateLimit, sim.DeleteMessage, sim.DropSockets, sim.RevokeToken,
		},
	}
}

func (d *discord) ID(kind sim.IDKind, n int) string {
	if kind == sim.MessageID {
		return snowflake(time.Now(), n)
	}
	return fmt.Sprintf("%d%017d", kind+1, n)
}

func snowflake(at time.Time, n int) string {
	return strconv.FormatInt((at.UnixMilli()-epochMs)<<timeShift+int64(n), 10)
}

func refuse(status, code int, message string) sim.Reply {
	return sim.Reply{Status: status, Body: sim.Object{"code": code, "message": message}, Refusal: message}
}

// invalid refuses one field of a body.
func invalid(field, code string) sim.Reply {
	reply := refuse(http.StatusBadRequest, 50035, "Invalid Form Body")
	reply.Body.(sim.Object)["errors"] = sim.Object{field: sim.Object{"_errors": []sim.Object{{"code": code, "message": "Not valid."}}}}
	reply.Refusal += ": " + field + ": " + code
	return reply
}

func authorized(handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		switch {
		case !strings.HasPrefix(c.Request.UserAgent(), "DiscordBot ("):
			return refuse(http.StatusForbidden, 40333, "internal network error")
		case !c.Authorized(c.Request.Header.Get("Authorization"), "Bot "+token):
			return refuse(http.StatusUnauthorized, 0, "401: Unauthorized")
		case c.Malformed != nil:
			return refuse(http.StatusBadRequest, 50109, "The request body contains invalid JSON.")
		}
		return handler(c)
	}
}

// inChannel finds the call's channel. A thread is a channel with the id of the message that began it.
func (d *discord) inChannel(handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		id := c.Request.PathValue("channel")
		var found bool
		if c.Place, found = d.world.Thread(id); !found {
			c.Place, found = d.world.Place(id, "")
		}
		if !found {
			return refuse(http.StatusNotFound, 10003, "Unknown Channel")
		}
		return handler(c)
	}
}

var (
	globalLimit = sim.Limit{Name: "global", Calls: 50, Per: time.Second}
	writeLimit  = sim.Limit{Name: "write", Calls: 5, Per: 5 * time.Second}
	deleteLimit = sim.Limit{Name: "delete", Calls: 5, Per: time.Second}
	typingLimit = sim.Limit{Name: "typing", Calls: 5, Per: 5 * time.Second}
)

// throttle charges the call to its channel's bucket, and reports on that in the headers.
// Its reply is a refusal, or empty.
func (d *discord) throttle(c *sim.Call, bucket sim.Limit) sim.Reply {
	limit := bucket.For(channelID(c.Place))
	wait := c.Throttle(limit, globalLimit)
	remaining, reset := d.world.Room(limit)
	c.Header.Set("X-RateLimit-Bucket", bucket.Name)
	c.Header.Set("X-RateLimit-Limit", strconv.Itoa(limit.Calls))
	c.Header.Set("X-RateLimit-Remaining", strconv.Itoa(remaining))
	c.Header.Set("X-RateLimit-Reset-After", fmt.Sprint(seconds(reset)))
	if wait == 0 {
		return sim.Reply{}
	}
	c.Header.Set("Retry-After", strconv.Itoa(sim.Seconds(wait)))
	globalRoom, _ := d.world.Room(globalLimit)
	const message = "You are being rate limited."
	body := sim.Object{"message": message, "retry_after": seconds(wait), "global": globalRoom == 0}
	return sim.Reply{Status: http.StatusTooManyRequests, Body: body, Refusal: message}
}

func seconds(wait time.Duration) float64 { return math.Ceil(wait.Seconds()*1000) / 1000 }

// Package sim simulates Slack's Web API, Socket Mode and Events API.
package sim

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	botUser       = "U0SIMBOT01"
	botID         = "B0SIMBOT01"
	teamID        = "T0SIMTEAM1"
	botToken      = "xoxb-simulated-0123456789abcdef"
	appToken      = "xapp-simulated-0123456789abcdef"
	signingSecret = "simulated-signing-secret-0123456789"
)

type slack struct {
	world      *sim.World
	metadata   map[*sim.Message]any
	chunked    map[*sim.Message]bool // whether each stream began with chunks
	uploads    map[string]*upload    // by file id
	lastMicros int64                 // the time in the newest message's id

	tickets   map[string]bool // whether each is still unused
	envelopes []sim.Object    // that have not been acknowledged
	sent      int             // envelopes and webhooks
	retries   int64
}

// method describes a method of the Web API.
type method struct {
	handler   func(*sim.Call) sim.Reply
	perMinute int    // in the whole workspace; 0 for a method that is not throttled here
	channel   string // the argument that names a channel, if any
	formOnly  bool   // it takes no JSON
}

// New returns a simulator of one workspace, with one app that is in every channel.
func New() *sim.Simulator {
	return sim.New(func(w *sim.World) sim.Platform {
		s := &slack{
			world: w, metadata: map[*sim.Message]any{}, chunked: map[*sim.Message]bool{},
			uploads: map[string]*upload{}, tickets: map[string]bool{},
		}
		for name, m := range map[string]method{
			"auth.test":                    {handler: authTest},
			"apps.connections.open":        {handler: s.openConnection},
			"chat.postMessage":             {handler: s.postMessage, perMinute: 300, channel: "channel"},
			"chat.update":                  {handler: s.update, perMinute: 50, channel: "channel"},
			"chat.delete":                  {handler: s.delete, perMinute: 50, channel: "channel"},
			"chat.startStream":             {handler: s.startStream, perMinute: 20, channel: "channel"},
			"chat.appendStream":            {handler: s.appendStream, perMinute: 100, channel: "channel"},
			"chat.stopStream":              {handler: s.stopStream, perMinute: 20, channel: "channel"},
			"assistant.threads.setStatus":  {handler: s.setStatus, perMinute: 600, channel: "channel_id"},
			"conversations.history":        {handler: s.history, perMinute: 50, channel: "channel", formOnly: true},
			"conversations.replies":        {handler: s.replies, perMinute: 50, channel: "channel", formOnly: true},
			"files.getUploadURLExternal":   {handler: s.reserveUpload, perMinute: 100, formOnly: true},
			"files.completeUploadExternal": {handler: s.completeUpload, perMinute: 100, channel: "channel_id"},
		} {
			w.Handle("/api/"+name, name, func(c *sim.Call) sim.Reply { return s.call(c, name, m) })
		}
		w.Handle("POST /upload/v1/{id}", "upload", s.upload)
		w.Handle("GET /files-pri/{number}/{name}", "download", s.download)
		w.HandleSocket("GET /link", "socket", s.accept)
		return s
	})
}

func (s *slack) Profile() sim.Profile {
	settings := func(inbound, secret, value string) map[string]string {
		url := s.world.URL()
		return map[string]string{"botToken": botToken, "apiRoot": url + "/api", "filesRoot": url, "inbound": inbound, secret: value}
	}
	return sim.Profile{
		Variants: []sim.Variant{
			{Name: "socket", Settings: settings("socket", "appToken", appToken)},
			{Name: "webhook", Settings: settings("webhook", "signingSecret", signingSecret), Webhook: true},
		},
		Features: []sim.Feature{
			sim.Groups, sim.GroupThreads, sim.DirectThreads, sim.Attachments, sim.Buttons, sim.StopButton,
			sim.RateLimit, sim.DeleteMessage, sim.ExpireStreams, sim.DropSockets, sim.RevokeToken,
		},
	}
}

func (s *slack) ID(kind sim.IDKind, n int) string {
	if kind != sim.MessageID {
		return fmt.Sprintf("%s%09d", map[sim.IDKind]string{sim.UserID: "U", sim.DirectID: "D", sim.GroupID: "C"}[kind], n)
	}
	s.lastMicros = max(s.lastMicros+1, time.Now().UnixMicro())
	return fmt.Sprintf("%d.%06d", s.lastMicros/1e6, s.lastMicros%1e6)
}

func ok(fields sim.Object) sim.Reply {
	fields["ok"] = true
	return sim.Reply{Body: fields}
}

// refuse answers with status 200, as Slack does.
func refuse(code string) sim.Reply {
	return sim.Reply{Body: sim.Object{"ok": false, "error": code}, Refusal: code}
}

func authTest(*sim.Call) sim.Reply {
	return ok(sim.Object{"user": "sim", "user_id": botUser, "bot_id": botID, "team": "Simulated", "team_id": teamID})
}

var channelLimit = sim.Limit{Name: "channel", Calls: 1, Per: time.Second, Burst: 3}

// call applies what all methods have in common.
func (s *slack) call(c *sim.Call, name string, m method) sim.Reply {
	token := botToken
	if name == "apps.connections.open" {
		token = appToken
	}
	switch {
	case !c.Authorized(c.Request.Header.Get("Authorization"), "Bearer "+token):
		return refuse("invalid_auth")
	case c.Malformed != nil:
		return refuse("invalid_json")
	case m.formOnly && c.ContentType() == "application/json":
		return refuse("invalid_arguments")
	}
	if m.channel != "" {
		var found bool
		if c.Place, found = s.world.Place(c.Text(m.channel), c.Text("thread_ts")); c.Place.Chat == "" {
			return refuse("channel_not_found")
		} else if !found {
			return refuse("invalid_thread_ts")
		}
	}
	if m.perMinute == 0 {
		return m.handler(c)
	}
	limits := []sim.Limit{{Name: name, Calls: m.perMinute, Per: time.Minute}}
	if name == "chat.postMessage" {
		limits = append(limits, channelLimit.For(c.Place.Chat))
	}
	if wait := c.Throttle(limits...); wait > 0 {
		c.Header.Set("Retry-After", strconv.Itoa(sim.Seconds(wait)))
		reply := refuse("ratelimited")
		reply.Status = http.StatusTooManyRequests
		return reply
	}
	return m.handler(c)
}

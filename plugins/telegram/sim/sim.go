// Package sim simulates Telegram's Bot API.
package sim

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	botID    = 7000001
	username = "sim_bot"
	token    = "7000001:AAHsimulated-token-0123456789abcdefg"
)

var botUser = sim.Object{"id": botID, "is_bot": true, "first_name": "Sim", "username": username}

type telegram struct {
	world *sim.World

	updates []update // that no poll has acknowledged
	allowed []string // the kinds of update that the bot wants; empty for all
	polls   int
	hook    struct{ url, secret string }
}

// New returns a simulator with one bot, whose privacy mode is off.
func New() *sim.Simulator {
	return sim.New(func(w *sim.World) sim.Platform {
		t := &telegram{world: w}
		for name, method := range map[string]func(*sim.Call) sim.Reply{
			"getMe":                func(*sim.Call) sim.Reply { return ok(botUser) },
			"getUpdates":           t.getUpdates,
			"setWebhook":           t.setWebhook,
			"deleteWebhook":        t.deleteWebhook,
			"answerCallbackQuery":  t.answerCallbackQuery,
			"getFile":              t.getFile,
			"sendMessage":          t.inChat(t.send(readText)),
			"sendRichMessage":      t.inChat(t.send(readRich)),
			"editMessageText":      t.inChat(t.edit),
			"deleteMessage":        t.inChat(t.delete),
			"sendMessageDraft":     t.inChat(t.draft(readText)),
			"sendRichMessageDraft": t.inChat(t.draft(readRich)),
			"sendChatAction":       t.inChat(t.chatAction),
			"sendPhoto":            t.inChat(t.sendFile("photo")),
			"sendVideo":            t.inChat(t.sendFile("video")),
			"sendAudio":            t.inChat(t.sendFile("audio")),
			"sendVoice":            t.inChat(t.sendFile("voice")),
			"sendDocument":         t.inChat(t.sendFile("document")),
		} {
			w.Handle("/{bot}/"+name, name, authorized(method))
		}
		w.Handle("GET /file/{bot}/files/{number}", "download", authorized(w.Download))
		return t
	})
}

func (t *telegram) Profile() sim.Profile {
	settings := func(inbound string) map[string]string {
		return map[string]string{"botToken": token, "apiRoot": t.world.URL(), "inbound": inbound}
	}
	return sim.Profile{
		Variants: []sim.Variant{
			{Name: "polling", Settings: settings("polling")},
			{Name: "webhook", Settings: settings("webhook"), Webhook: true},
		},
		Features: []sim.Feature{
			sim.Groups, sim.GroupThreads, sim.DirectThreads, sim.Replies, sim.Quotes, sim.Attachments, sim.Buttons, sim.StopButton,
			sim.RateLimit, sim.RefuseMarkup, sim.DeleteMessage, sim.ExpireStreams, sim.RevokeToken,
		},
	}
}

func (t *telegram) ID(kind sim.IDKind, n int) string {
	switch kind {
	case sim.UserID, sim.DirectID:
		return strconv.Itoa(5_000_000_000 + n)
	case sim.GroupID:
		return strconv.Itoa(-1_001_000_000_000 - n)
	default:
		return strconv.Itoa(n)
	}
}

func ok(result any) sim.Reply { return sim.Reply{Body: sim.Object{"ok": true, "result": result}} }

func refuse(status int, description string) sim.Reply {
	body := sim.Object{"ok": false, "error_code": status, "description": description}
	return sim.Reply{Status: status, Body: body, Refusal: description}
}

func badRequest(why string) sim.Reply { return refuse(http.StatusBadRequest, "Bad Request: "+why) }

func tooManyRequests(wait time.Duration) sim.Reply {
	reply := refuse(http.StatusTooManyRequests, "Too Many Requests: retry after "+strconv.Itoa(sim.Seconds(wait)))
	reply.Body.(sim.Object)["parameters"] = sim.Object{"retry_after": sim.Seconds(wait)}
	return reply
}

func authorized(method func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		if !c.Authorized(strings.TrimPrefix(c.Request.PathValue("bot"), "bot"), token) {
			return refuse(http.StatusUnauthorized, "Unauthorized")
		}
		if c.Malformed != nil {
			return badRequest(c.Malformed.Error())
		}
		return method(c)
	}
}

func (t *telegram) inChat(method func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		var found bool
		switch c.Place, found = t.world.Place(c.Text("chat_id"), c.Text("message_thread_id")); {
		case c.Place.Chat == "":
			return badRequest("chat not found")
		case !found:
			return badRequest("message thread not found")
		}
		return method(c)
	}
}

var (
	botLimit   = sim.Limit{Name: "bot", Calls: 30, Per: time.Second, Burst: 30}
	chatLimit  = sim.Limit{Name: "chat", Calls: 1, Per: time.Second, Burst: 3}
	groupLimit = sim.Limit{Name: "group", Calls: 20, Per: time.Minute}
	// Drafts and chat actions share these two.
	briefTypingLimit = sim.Limit{Name: "typing", Calls: 20, Per: 5 * time.Second}
	longTypingLimit  = sim.Limit{Name: "typing", Calls: 40, Per: 30 * time.Second}
)

func throttleMessage(c *sim.Call) time.Duration {
	limits := []sim.Limit{botLimit, chatLimit.For(c.Place.Chat)}
	if c.Place.Group {
		limits = append(limits, groupLimit.For(c.Place.Chat))
	}
	return c.Throttle(limits...)
}

func throttleTyping(c *sim.Call) time.Duration {
	return c.Throttle(briefTypingLimit.For(c.Place.Chat), longTypingLimit.For(c.Place.Chat))
}

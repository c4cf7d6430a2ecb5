// Package sim simulates the WhatsApp Cloud API and its webhooks.
package sim

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	numberID    = "106540352242922"
	token       = "EAAGsimulatedWhatsAppToken0123456789"
	appSecret   = "5eb1a7ed5ec2e70123456789abcdef01"
	verifyToken = "a-simulated-verify-token"

	invalidParameter = 100
)

type whatsapp struct {
	world *sim.World
	// received has the chat of each message from a user.
	received map[string]sim.Place
}

// New returns a simulator of one business phone number. Users with even numbers hide their phone numbers.
func New() *sim.Simulator {
	return sim.New(func(world *sim.World) sim.Platform {
		w := &whatsapp{world: world, received: map[string]sim.Place{}}
		world.Handle("GET /v25.0/"+numberID, "number", authorized(describeNumber))
		world.Handle("POST /v25.0/"+numberID+"/messages", "messages", authorized(ofProduct(w.messages)))
		world.Handle("POST /v25.0/"+numberID+"/media", "upload", authorized(ofProduct(w.upload)))
		world.Handle("GET /v25.0/{number}", "media", authorized(w.locate))
		world.Handle("GET /attachments/{number}", "download", authorized(world.Download))
		return w
	})
}

func (w *whatsapp) Profile() sim.Profile {
	settings := map[string]string{
		"phoneNumberId": numberID, "accessToken": token, "appSecret": appSecret, "verifyToken": verifyToken, "apiRoot": w.world.URL(),
	}
	return sim.Profile{
		Variants: []sim.Variant{{Name: "webhook", Settings: settings, Webhook: true}},
		Features: []sim.Feature{sim.Replies, sim.Attachments, sim.Buttons, sim.RateLimit, sim.FailLater, sim.RevokeToken},
	}
}

func (w *whatsapp) ID(kind sim.IDKind, n int) string {
	switch {
	case kind == sim.MessageID:
		return fmt.Sprintf("wamid.HBgL%08d/+==", n)
	case n%2 == 0:
		return fmt.Sprintf("US.%020d", n)
	}
	return fmt.Sprintf("1555%07d", n)
}

func hidesNumber(user string) bool { return strings.Contains(user, ".") }

func refuse(status, code int, details string) sim.Reply {
	problem := sim.Object{"code": code, "type": "OAuthException", "message": "Refused", "error_data": sim.Object{"details": details}}
	return sim.Reply{Status: status, Body: sim.Object{"error": problem}, Refusal: details}
}

func invalid(details string) sim.Reply {
	return refuse(http.StatusBadRequest, invalidParameter, details)
}

func authorized(handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		if !c.Authorized(c.Request.Header.Get("Authorization"), "Bearer "+token) {
			return refuse(http.StatusUnauthorized, 190, "Error validating access token")
		}
		return handler(c)
	}
}

func ofProduct(handler func(*sim.Call) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		if c.Malformed != nil || c.Text("messaging_product") != "whatsapp" {
			return invalid("The parameter messaging_product is required.")
		}
		return handler(c)
	}
}

func describeNumber(*sim.Call) sim.Reply {
	return sim.Reply{Body: sim.Object{"id": numberID, "display_phone_number": "+1 555-555-0100", "verified_name": "Sim"}}
}

// maxBytes has the types of file that can be uploaded.
var maxBytes = map[string]int{
	"image/jpeg": 5 << 20, "image/png": 5 << 20, "image/webp": 500 << 10, "video/mp4": 16 << 20, "video/3gpp": 16 << 20,
	"audio/aac": 16 << 20, "audio/amr": 16 << 20, "audio/mpeg": 16 << 20, "audio/mp4": 16 << 20, "audio/ogg": 16 << 20,
	"text/plain": 100 << 20, "application/pdf": 100 << 20, "application/msword": 100 << 20, "application/vnd.ms-excel": 100 << 20,
}

func (w *whatsapp) upload(c *sim.Call) sim.Reply {
	file := c.Files["file"]
	if len(file.Data) == 0 || len(file.Data) > maxBytes[file.ContentType] || c.Text("type") != file.ContentType {
		return invalid("Param file must be a file of a supported type and size.")
	}
	return sim.Reply{Body: sim.Object{"id": w.world.Keep(file)}}
}

func (w *whatsapp) locate(c *sim.Call) sim.Reply {
	id := c.Request.PathValue("number")
	file, found := w.world.File(id)
	if !found {
		return invalid("Unsupported get request.")
	}
	return sim.Reply{Body: sim.Object{"id": id, "url": w.world.URL() + "/attachments/" + id + "?hash=signed", "mime_type": file.ContentType}}
}

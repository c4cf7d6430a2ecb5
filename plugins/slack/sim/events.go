package sim

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

func (s *slack) Listening() bool { return len(s.world.Sockets()) > 0 || s.world.WebhookURL() != "" }

func (s *slack) openConnection(*sim.Call) sim.Reply {
	ticket := "ticket-" + strconv.Itoa(len(s.tickets)+1)
	s.tickets[ticket] = true
	return ok(sim.Object{"url": strings.Replace(s.world.URL(), "http", "ws", 1) + "/link?ticket=" + ticket})
}

// accept opens a socket, and sends on it again whatever has not been acknowledged.
func (s *slack) accept(c *sim.Call, socket *sim.Socket) sim.Reply {
	ticket := c.Text("ticket")
	if !s.tickets[ticket] {
		return sim.Reply{Status: http.StatusUnauthorized, Refusal: "the ticket is unknown or used"}
	}
	s.tickets[ticket] = false
	socket.OnMessage = func(data []byte) {
		id := gjson.GetBytes(data, "envelope_id").Str
		if id == "" {
			s.world.Log(sim.Record{Name: "acknowledgement", Refusal: "it names no envelope", Earned: true})
		}
		s.world.Acknowledge(id)
		s.envelopes = slices.DeleteFunc(s.envelopes, func(envelope sim.Object) bool { return envelope["envelope_id"] == id })
	}
	socket.Send(sim.Object{"type": "hello", "num_connections": len(s.world.Sockets()) + 1})
	for _, envelope := range s.envelopes {
		envelope["retry_attempt"] = 1
		socket.Send(envelope)
	}
	return sim.Reply{}
}

// send delivers a payload: to the webhook if one is set, and otherwise on the newest socket.
func (s *slack) send(kind string, payload sim.Object) {
	s.sent++
	id := "envelope-" + strconv.Itoa(s.sent)
	if s.world.WebhookURL() != "" {
		s.world.PostWebhook(s.signed(id, kind, payload))
		return
	}
	envelope := sim.Object{"envelope_id": id, "type": kind, "payload": payload, "retry_attempt": 0}
	s.envelopes = append(s.envelopes, envelope)
	s.world.Expect(id)
	if sockets := s.world.Sockets(); len(sockets) > 0 {
		sockets[len(sockets)-1].Send(envelope)
	}
}

func (s *slack) signed(id, kind string, payload sim.Object) sim.Webhook {
	body, contentType := sim.JSON(payload), "application/json"
	if kind == "interactive" {
		body, contentType = []byte("payload="+url.QueryEscape(string(body))), "application/x-www-form-urlencoded"
	}
	// A retry is signed at a later second, which is what tells it from a replay.
	timestamp := strconv.FormatInt(time.Now().Unix()+s.retries, 10)
	mac := hmac.New(sha256.New, []byte(signingSecret))
	fmt.Fprintf(mac, "v0:%s:%s", timestamp, body)
	return sim.Webhook{ID: id, Body: body, Header: http.Header{
		"Content-Type":              {contentType},
		"X-Slack-Request-Timestamp": {timestamp},
		"X-Slack-Signature":         {fmt.Sprintf("v0=%x", mac.Sum(nil))},
	}}
}

// emit delivers the echo of something that the bot did, if it is listening.
func (s *slack) emit(event sim.Object) {
	if s.Listening() {
		s.sendEvent("EvEcho"+strconv.Itoa(s.sent), event)
	}
}

func (s *slack) sendEvent(id string, event sim.Object) {
	s.send("events_api", sim.Object{"type": "event_callback", "team_id": teamID, "event_id": id, "event": event})
}

func (s *slack) Deliver(event sim.Event) {
	id, m := "Ev"+strconv.Itoa(event.Serial), event.Message
	if event.Again {
		s.retries++
	}
	switch event.Kind {
	case sim.Wrote:
		written := s.written(event)
		s.sendEvent(id, written)
		if event.Mention && m.Group {
			mention := maps.Clone(written)
			mention["type"] = "app_mention"
			delete(mention, "channel_type")
			s.sendEvent(id+"M", mention)
		}
	case sim.Stopped:
		s.sendEvent(id, sim.Object{
			"type": "agent_session_stopped", "channel": m.Chat, "thread_ts": m.Thread, "user": event.Sender, "streaming_message_ts": []string{m.ID},
		})
	case sim.Pressed:
		action := sim.Object{"type": "button", "value": event.Button.Data, "action_ts": fmt.Sprintf("%d.%06d", m.At.Unix(), event.Serial)}
		s.send("interactive", sim.Object{
			"type": "block_actions", "user": sim.Object{"id": event.Sender, "username": "user", "team_id": teamID},
			"channel": sim.Object{"id": m.Chat}, "message": messageObject(m), "actions": []sim.Object{action},
		})
	}
}

func (s *slack) written(event sim.Event) sim.Object {
	m, object := event.Message, messageEvent(event.Message)
	if event.Mention {
		object["text"] = "<@" + botUser + "> " + escape.Replace(m.Text)
	}
	if root := s.world.Message(m.Chat, m.Thread); root != nil {
		object["parent_user_id"] = messageObject(root)["user"]
	}
	for _, file := range m.Files {
		number := s.world.Keep(file)
		object["subtype"], object["files"] = "file_share", []sim.Object{{
			"id": "F0" + number, "name": file.Name, "mimetype": file.ContentType, "size": len(file.Data),
			"url_private": s.world.URL() + "/files-pri/" + number + "/" + url.PathEscape(file.Name),
		}}
	}
	return object
}

func messageEvent(m *sim.Message) sim.Object {
	event := messageObject(m)
	event["channel"], event["channel_type"] = m.Chat, "im"
	if m.Group {
		event["channel_type"] = "channel"
	}
	return event
}

var streamingStates = map[sim.StreamState]string{
	sim.StreamOpen: "in_progress", sim.StreamEnded: "completed", sim.StreamStopped: "completed", sim.StreamExpired: "errored",
}

func messageObject(m *sim.Message) sim.Object {
	object := sim.Object{"type": "message", "ts": m.ID, "team": teamID, "user": m.Sender, "text": escape.Replace(m.Text)}
	if m.FromBot() {
		object["user"], object["bot_id"], object["text"] = botUser, botID, m.Payload
	}
	if m.Thread != "" {
		object["thread_ts"] = m.Thread
	}
	if m.Stream != "" {
		object["streaming_state"] = streamingStates[m.Stream]
	}
	return object
}

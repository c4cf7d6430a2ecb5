// Package sim simulates the HTTP daemon of signal-cli, and Signal behind it.
package sim

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	account = "+15555550100"
	botUUID = "b0000000-0000-4000-8000-000000000000"
	// firstTimestamp is where the ids of messages, which are times, count from.
	firstTimestamp = 1_700_000_000_000
)

type signal struct {
	world  *sim.World
	stream *sim.EventStream
	queued []sim.Object // on Signal's server, while nobody listens
}

// New returns a simulator of a daemon with several accounts, run with --receive-mode=on-connection.
func New() *sim.Simulator {
	return sim.New(func(w *sim.World) sim.Platform {
		s := &signal{world: w}
		w.Handle("POST /api/v1/rpc", "rpc", s.rpc)
		w.HandleEventStream("GET /api/v1/events", "events", s.accept)
		return s
	})
}

func (s *signal) Profile() sim.Profile {
	return sim.Profile{
		Variants: []sim.Variant{{Name: "events", Settings: map[string]string{"httpUrl": s.world.URL(), "account": account}}},
		Features: []sim.Feature{sim.Groups, sim.Replies, sim.Attachments, sim.RateLimit, sim.DropSockets},
	}
}

func (s *signal) ID(kind sim.IDKind, n int) string {
	switch kind {
	case sim.GroupID:
		return "group:" + base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "\xff\xff\xfe%029d", n))
	case sim.MessageID:
		return strconv.FormatInt(firstTimestamp+int64(n), 10)
	default:
		return fmt.Sprintf("%08d-0000-4000-8000-000000000000", n)
	}
}

func (s *signal) Listening() bool { return s.stream.Open() }

func (s *signal) accept(c *sim.Call, stream *sim.EventStream) sim.Reply {
	if named := c.Text("account"); named != "" && named != account {
		return sim.Reply{Status: http.StatusBadRequest, Refusal: "account not found"}
	}
	s.stream = stream
	s.flush()
	return sim.Reply{}
}

func (s *signal) flush() {
	for ; s.stream.Open() && len(s.queued) > 0; s.queued = s.queued[1:] {
		s.stream.Send("receive", sim.Object{"account": account, "envelope": s.queued[0]})
	}
}

func (s *signal) Deliver(event sim.Event) {
	m := event.Message
	data := sim.Object{"timestamp": timestamp(m), "message": m.Text}
	if event.Mention {
		data["message"], data["mentions"] = "\ufffc "+m.Text, []sim.Object{{"number": account, "uuid": botUUID, "start": 0, "length": 1}}
	}
	if m.Group {
		data["groupInfo"] = sim.Object{"groupId": strings.TrimPrefix(m.Chat, "group:"), "type": "DELIVER"}
	}
	if original := s.world.Message(m.Chat, m.ReplyTo); original != nil {
		quote := sim.Object{"id": timestamp(original), "authorNumber": nil, "authorUuid": original.Sender, "text": original.Text}
		if original.FromBot() {
			quote["authorNumber"], quote["authorUuid"] = account, botUUID
		}
		data["quote"] = quote
	}
	for _, file := range m.Files {
		data["attachments"] = []sim.Object{
			{"id": s.world.Keep(file), "filename": file.Name, "contentType": file.ContentType, "size": len(file.Data)},
		}
	}
	envelope := func(kind string, content sim.Object) sim.Object {
		return sim.Object{"sourceNumber": nil, "sourceUuid": event.Sender, "sourceName": "User", "timestamp": timestamp(m), kind: content}
	}
	s.queued = append(s.queued, envelope("typingMessage", sim.Object{"action": "STOPPED"}), envelope("dataMessage", data))
	s.flush()
}

func timestamp(m *sim.Message) int64 {
	ms, _ := strconv.ParseInt(m.ID, 10, 64) // as ID wrote it
	return ms
}

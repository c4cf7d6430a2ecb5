package sim

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	streamLasts    = 2 * time.Minute
	maxStatusBytes = 1024
	maxStatusUnits = 1000
)

type stream struct {
	sequence int64
	text     string // without status lines
}

func streamInfo(c *sim.Call) gjson.Result { return c.Params.Get(`entities.#(type=="streaminfo")`) }

func notAllowed(message string) sim.Reply {
	return refuse(http.StatusForbidden, "ContentStreamNotAllowed", message)
}

func isOpen(m *sim.Message) bool { return m.Stream == sim.StreamOpen && time.Since(m.At) < streamLasts }

func (t *teams) step(c *sim.Call) sim.Reply {
	info, text := streamInfo(c), c.Text("text")
	kind, sequence := info.Get("streamType").Str, info.Get("streamSequence")
	final := kind == "final"
	switch {
	case c.Place.Group:
		return notAllowed("Content stream is not allowed")
	case !final && kind != "informative" && kind != "streaming":
		return badRequest("Unknown streamType")
	case final && (c.Text("type") != "message" || sequence.Exists()):
		return badRequest("The final step is a message without streamSequence")
	case !final && (c.Text("type") != "typing" || !sequence.Exists() || c.Params.Get("attachments").Exists()):
		return badRequest("A step is a typing activity with streamSequence and without attachments")
	case strings.TrimSpace(text) == "":
		return badRequest("Streaming activities should include text")
	case kind == "informative" && (len(text) > maxStatusBytes || len(sim.UTF16(text)) > maxStatusUnits):
		return badRequest("The informative message is too long")
	case len(sim.UTF16(c.Params.Raw)) > maxActivityUnits:
		return notAllowed("Message size too large")
	case info.Get("streamId").Exists():
		return t.continueStream(c)
	case sequence.Int() != 1:
		return badRequest("The first streamSequence must be 1")
	case slices.ContainsFunc(t.world.History(c.Place), isOpen):
		return notAllowed("Content stream is not allowed while the chat has another")
	}
	m := t.world.Post(c.Place)
	m.Stream, t.streams[m] = sim.StreamOpen, &stream{}
	t.advance(c, m)
	return created(m)
}

func (t *teams) continueStream(c *sim.Call) sim.Reply {
	info := streamInfo(c)
	m, refusal := own(c, info.Get("streamId").Str)
	if m == nil {
		return refusal
	}
	kind, s := info.Get("streamType").Str, t.streams[m]
	switch {
	case m.Stream == sim.StreamStopped:
		c.Excuse()
		return notAllowed("Content stream was canceled by user.")
	case m.Stream == sim.StreamExpired:
		c.Excuse()
		return notAllowed("Content stream finished due to exceeded streaming time.")
	case m.Stream != sim.StreamOpen:
		return notAllowed("Content stream is not allowed on an already completed streamed message")
	case !isOpen(m):
		m.Stream = sim.StreamExpired
		return notAllowed("Content stream finished due to exceeded streaming time.")
	case kind != "final" && info.Get("streamSequence").Int() <= s.sequence:
		return refuse(http.StatusAccepted, "ContentStreamSequenceOrderPreConditionFailed", "PreCondition failed for the streaming activity.")
	case kind == "informative" && s.text != "":
		return badRequest("An informative update cannot follow streamed text")
	case !strings.HasPrefix(c.Text("text"), s.text):
		return notAllowed("Request streamed content should contain the previously streamed content")
	}
	t.advance(c, m)
	return sim.Reply{Status: http.StatusAccepted, Body: sim.Object{}}
}

func (t *teams) advance(c *sim.Call, m *sim.Message) {
	info, text, s := streamInfo(c), c.Text("text"), t.streams[m]
	s.sequence = info.Get("streamSequence").Int()
	switch info.Get("streamType").Str {
	case "informative":
		m.Show(sim.Content{Text: text, Payload: text})
		return
	case "final":
		m.Stream = sim.StreamEnded
	}
	s.text = text
	m.Show(readText(c.Params))
}

package sim

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	maxEventBytes = 65536
	// envelopeBytes stands for the hashes, signatures and references that a server adds to an event.
	envelopeBytes = 1024
	htmlFormat    = "org.matrix.custom.html"
)

// tags are those that the specification recommends clients to show.
var tags = strings.Fields(`del h1 h2 h3 h4 h5 h6 blockquote p a ul ol sup sub li b i u strong em s code hr br div
	table thead tbody tr th td caption pre span img details summary`)

// read returns what a client shows of a message's content, or why that is malformed.
func read(content gjson.Result) (shown sim.Content, problem string) {
	body, formatted, mentions := content.Get("body"), content.Get("formatted_body"), content.Get(`m\.mentions`)
	switch {
	case content.Get("msgtype").Str == "" || body.Type != gjson.String:
		return shown, "msgtype and body are required"
	case formatted.Exists() != (content.Get("format").Str == htmlFormat):
		return shown, "format and formatted_body go together"
	}
	shown = sim.Content{Text: body.Str, Payload: cmp.Or(formatted.Str, body.Str)}
	shown.Pings = mentions.Get("room").Bool() || mentions.Get("user_ids.0").Exists() || !mentions.Exists() && strings.Contains(body.Str, "@")
	shown.Unfurls = sim.HasLink(shown.Payload) && content.Get(`com\.beeper\.linkpreviews`).Raw != "[]" // as in Element
	if content.Get("url").Exists() && cmp.Or(content.Get("filename").Str, body.Str) == body.Str {
		shown.Text = "" // the file's name, and no caption
	} else if formatted.Exists() {
		var err error
		if shown.Text, err = sim.ReadHTML(formatted.Str, tags...); err != nil {
			return shown, err.Error()
		}
	}
	return shown, ""
}

func malformed(problem string) (string, sim.Reply) {
	return "", refuse(http.StatusBadRequest, "M_BAD_JSON", problem)
}

func (m *matrix) send(c *sim.Call) (string, sim.Reply) {
	relation := c.Params.Get(`m\.relates_to`)
	shown, problem := read(c.Params)
	switch {
	case len(c.Body)+envelopeBytes > maxEventBytes:
		return "", refuse(http.StatusRequestEntityTooLarge, "M_TOO_LARGE", "The event is too large.")
	case problem != "":
		return malformed(problem)
	case relation.Get("rel_type").Str == "m.replace":
		return m.replace(c, relation.Get("event_id").Str, shown.Pings)
	}
	place, repliesTo := c.Place, relation.Get(`m\.in_reply_to.event_id`).Str
	if relation.Get("rel_type").Str == "m.thread" {
		var found bool
		if place, found = m.world.Place(place.Chat, relation.Get("event_id").Str); !found {
			return malformed("a thread must start from an event that has no relation")
		}
		if relation.Get("is_falling_back").Bool() {
			repliesTo = ""
		}
	}
	uri := c.Text("url")
	file, hasFile := m.world.File(strings.TrimPrefix(uri, mediaPrefix))
	if hasFile != (c.Text("msgtype") != "m.text" && c.Text("msgtype") != "m.notice") {
		return malformed("a file's message, and no other, has the url of an upload")
	}

	message := m.world.Post(place)
	message.Key, message.ReplyTo, message.Silent = c.Request.PathValue("txn"), repliesTo, c.Text("msgtype") == "m.notice"
	if hasFile {
		message.Files = []sim.File{file}
	}
	message.Show(shown)
	m.add(&event{ID: message.ID, Room: place.Chat, Sender: botID, Type: "m.room.message", Content: c.Params.Value()})
	return message.ID, sim.Reply{}
}

// replace takes an edit of a redacted event, which clients then ignore. They ignore an invalid one
// too; the simulator refuses that, so that a test learns of it.
func (m *matrix) replace(c *sim.Call, target string, pings bool) (string, sim.Reply) {
	shown, problem := read(c.Params.Get(`m\.new_content`))
	original := m.find(c.Place.Chat, target)
	switch {
	case problem != "":
		return malformed("m.new_content: " + problem)
	case original == nil || original.Sender != botID || !isMessageID(target):
		return malformed("an edit must name one of the sender's own messages, and no other edit")
	}
	if message := c.Message(target); message != nil {
		shown.Pings = shown.Pings || pings
		message.Show(shown)
	}
	return m.add(&event{Room: c.Place.Chat, Sender: botID, Type: "m.room.message", Content: c.Params.Value()}).ID, sim.Reply{}
}

func isMessageID(id string) bool { return strings.HasPrefix(id, "$message-") }

func (m *matrix) redact(c *sim.Call) (string, sim.Reply) {
	target := m.find(c.Place.Chat, c.Request.PathValue("event"))
	if target == nil || target.Sender != botID {
		return "", refuse(http.StatusForbidden, "M_FORBIDDEN", "You cannot redact this event.")
	}
	if message := c.Message(target.ID); message != nil {
		message.Deleted = true
	}
	redaction := &event{Room: c.Place.Chat, Sender: botID, Type: "m.room.redaction", Content: sim.Object{"redacts": target.ID}}
	return m.add(redaction).ID, sim.Reply{}
}

// event serves a redacted message without its content.
func (m *matrix) event(c *sim.Call) sim.Reply {
	found := m.find(c.Place.Chat, c.Request.PathValue("event"))
	if found == nil {
		return refuse(http.StatusNotFound, "M_NOT_FOUND", "Event not found.")
	}
	served := *found
	if isMessageID(served.ID) && c.Message(served.ID) == nil {
		served.Content = sim.Object{}
	}
	return sim.Reply{Body: served}
}

package sim

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	maxActivityUnits = 100 << 10 / 2 // 100 KB of UTF-16
	maxPictureBytes  = 1 << 20
	typingLasts      = 4 * time.Second
	adaptiveCard     = "application/vnd.microsoft.card.adaptive"
)

// activity is a message as Teams understood it.
type activity struct {
	sim.Content
	buttons []sim.Button
	files   []sim.File
}

func (a activity) showIn(m *sim.Message) {
	m.Buttons, m.Files = a.buttons, a.files
	m.Show(a.Content)
}

func readText(body gjson.Result) sim.Content {
	source := body.Get("text").Str
	content := sim.Content{Text: source, Payload: source, Pings: body.Get(`entities.#(type=="mention")`).Exists()}
	if body.Get("textFormat").Str != "plain" {
		content.Text = sim.ReadMarkdown(source)
	}
	return content
}

// readMessage returns a refusal, or an empty reply.
func readMessage(body gjson.Result) (activity, sim.Reply) {
	a, size := activity{Content: readText(body)}, len(sim.UTF16(body.Raw))
	for _, attached := range body.Get("attachments").Array() {
		kind := attached.Get("contentType").Str
		if kind == adaptiveCard && attached.Get("content.type").Str == "AdaptiveCard" {
			a.readCard(attached.Get("content"))
			continue
		}
		encoded, inline := strings.CutPrefix(attached.Get("contentUrl").Str, "data:"+kind+";base64,")
		data, err := base64.StdEncoding.DecodeString(encoded)
		if !inline || err != nil || len(data) > maxPictureBytes || !slices.Contains([]string{"image/png", "image/jpeg", "image/gif"}, kind) {
			return a, badRequest("Unknown attachment type")
		}
		a.files = append(a.files, sim.File{Name: attached.Get("name").Str, ContentType: kind, Data: data})
		size -= len(encoded)
	}
	switch {
	case body.Get("type").Str != "message":
		return a, badRequest("Unknown activity type")
	case size > maxActivityUnits:
		return a, refuse(http.StatusRequestEntityTooLarge, "MessageSizeTooBig", "Message size too large.")
	case strings.TrimSpace(a.Payload) == "" && a.files == nil:
		return a, badRequest("Activity must include non empty 'text' field or at least 1 attachment")
	}
	return a, sim.Reply{}
}

func (a *activity) readCard(card gjson.Result) {
	for _, run := range card.Get("body.#.inlines.#.text|@flatten").Array() {
		a.Text += run.Str
	}
	a.Payload += card.Raw
	for _, action := range card.Get(`actions.#(type=="Action.Submit")#`).Array() {
		a.buttons = append(a.buttons, sim.Button{Label: action.Get("title").Str, Data: action.Get("data").Raw})
	}
}

func created(m *sim.Message) sim.Reply {
	return sim.Reply{Status: http.StatusCreated, Body: sim.Object{"id": m.ID}}
}

func (t *teams) create(c *sim.Call) sim.Reply {
	if streamInfo(c).Exists() {
		return t.step(c)
	}
	if c.Text("type") == "typing" {
		t.world.ShowTyping(c.Place, typingLasts)
		return sim.Reply{Status: http.StatusAccepted, Body: sim.Object{}}
	}
	a, refusal := readMessage(c.Params)
	if refusal.Refusal != "" {
		return refusal
	}
	m := t.world.Post(c.Place)
	a.showIn(m)
	return created(m)
}

// own finds one of the bot's messages, or returns a refusal.
func own(c *sim.Call, id string) (*sim.Message, sim.Reply) {
	if m := c.Message(id); m != nil && m.FromBot() {
		return m, sim.Reply{}
	}
	return nil, refuse(http.StatusNotFound, "ActivityNotFoundInConversation", "The activity was not found in the conversation.")
}

func (t *teams) update(c *sim.Call) sim.Reply {
	m, refusal := own(c, c.Request.PathValue("activity"))
	if m == nil {
		return refusal
	}
	a, refusal := readMessage(c.Params)
	switch {
	case refusal.Refusal != "":
		return refusal
	case c.Text("text") != "" && a.buttons != nil:
		return badRequest("Activity resulted into multiple skype activities")
	case m.Stream == sim.StreamOpen:
		return badRequest("The message is still being streamed")
	}
	a.showIn(m)
	return sim.Reply{Body: sim.Object{"id": m.ID}}
}

func (t *teams) delete(c *sim.Call) sim.Reply {
	m, refusal := own(c, c.Request.PathValue("activity"))
	if m != nil {
		m.Deleted = true
	}
	return refusal
}

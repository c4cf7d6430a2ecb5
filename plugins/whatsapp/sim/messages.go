package sim

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	maxText     = 4096
	maxCaption  = 1024 // and the text above buttons
	typingLasts = 25 * time.Second
	window      = 24 * time.Hour
)

var (
	dialect = sim.Dialect{
		Markers:    []string{"*", "_", "~"},
		WordBound:  "*_~",
		OneLine:    true,
		LinePrefix: regexp.MustCompile(`^> `),
		Verbatim:   regexp.MustCompile(`^https?://\S+`),
	}
	pairLimit   = sim.Limit{Name: "pair", Calls: 1, Per: 6 * time.Second, Burst: 45}
	numberLimit = sim.Limit{Name: "number", Calls: 80, Per: time.Second}
)

// draft is a message as it was asked for.
type draft struct {
	text    string
	limit   int
	files   []sim.File
	buttons []sim.Button
}

func (w *whatsapp) messages(c *sim.Call) sim.Reply {
	if c.Text("status") == "read" {
		return w.markRead(c)
	}
	chat := cmp.Or(c.Text("to"), c.Text("recipient"))
	var found bool
	if c.Place, found = w.world.Place(strings.TrimPrefix(chat, "+"), ""); !found || hidesNumber(chat) == c.Params.Get("to").Exists() {
		return invalid("Give a phone number as to, or a business-scoped id as recipient.")
	}
	d, problem := w.read(c.Text("type"), c.Params.Get(c.Text("type")))
	switch {
	case problem != "":
		return invalid(problem)
	case len(sim.UTF16(d.text)) > d.limit:
		return invalid("The text is too long.")
	case d.text == "" && d.files == nil:
		return invalid("The text is required.")
	}
	// Meta gives no wait. An injected limit is the number's, which lasts a second.
	pairRoom, _ := w.world.Room(pairLimit.For(c.Place.Chat))
	if wait := c.Throttle(pairLimit.For(c.Place.Chat), numberLimit); wait > 0 && pairRoom == 0 {
		return refuse(http.StatusBadRequest, 131056, "Pair rate limit hit")
	} else if wait > 0 {
		return refuse(http.StatusBadRequest, 130429, "Rate limit hit")
	}

	m := w.world.Post(c.Place)
	m.Files, m.Buttons, m.ReplyTo = d.files, d.buttons, c.Text("context.message_id")
	m.Show(sim.Content{Text: dialect.Read(d.text), Payload: d.text, Unfurls: c.Params.Get("text.preview_url").Bool() && sim.HasLink(d.text)})
	recent := func(other *sim.Message) bool { return !other.FromBot() && time.Since(other.At) < window }
	if slices.ContainsFunc(w.world.History(c.Place), recent) {
		w.report(m, "sent", nil)
	} else {
		m.Deleted = true
		w.report(m, "failed", sim.Object{"code": 131047, "title": "Re-engagement message"})
	}
	return sim.Reply{Body: sim.Object{"messaging_product": "whatsapp", "messages": []sim.Object{{"id": m.ID}}}}
}

func (w *whatsapp) read(kind string, content gjson.Result) (d draft, problem string) {
	switch kind {
	case "text":
		return draft{text: content.Get("body").Str, limit: maxText}, ""
	case "interactive":
		return readInteractive(content)
	}
	file, found := w.world.File(content.Get("id").Str)
	switch {
	case !found || kind != "document" && !strings.HasPrefix(file.ContentType, kind+"/"):
		return d, "The type is unknown, or the id is no upload of that type."
	case kind == "audio" && content.Get("caption").Exists(), kind != "document" && content.Get("filename").Exists():
		return d, "Unexpected key on " + kind
	}
	return draft{text: content.Get("caption").Str, limit: maxCaption, files: []sim.File{file}}, ""
}

func readInteractive(content gjson.Result) (d draft, problem string) {
	d = draft{text: content.Get("body.text").Str, limit: maxCaption}
	for _, button := range content.Get("action.buttons").Array() {
		b := sim.Button{Label: button.Get("reply.title").Str, Data: button.Get("reply.id").Str}
		repeated := slices.ContainsFunc(d.buttons, func(other sim.Button) bool { return other.Data == b.Data || other.Label == b.Label })
		if button.Get("type").Str != "reply" || repeated || b.Label == "" || len(sim.UTF16(b.Label)) > 20 || b.Data == "" || len(b.Data) > 256 {
			return d, "A button is malformed or repeated."
		}
		d.buttons = append(d.buttons, b)
	}
	if content.Get("type").Str != "button" || len(d.buttons) == 0 || len(d.buttons) > 3 {
		return d, "There must be one to three buttons."
	}
	return d, ""
}

func (w *whatsapp) markRead(c *sim.Call) sim.Reply {
	place, found := w.received[c.Text("message_id")]
	if !found {
		return invalid("Only a received message can be marked as read.")
	}
	if c.Text("typing_indicator.type") == "text" {
		w.world.ShowTyping(place, typingLasts)
	}
	return sim.Reply{Body: sim.Object{"success": true}}
}

package sim

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	typingLasts = 5 * time.Second
	draftLasts  = 30 * time.Second

	maxQuote         = 1024
	maxPhotoBytes    = 10 << 20
	maxUploadBytes   = 50 << 20
	maxDownloadBytes = 20 << 20
)

func (t *telegram) send(read reader) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		content, buttons, err := readMessage(c, read)
		if err != nil {
			return badRequest(err.Error())
		}
		return t.post(c, content, func(m *sim.Message) { m.Buttons = buttons })
	}
}

func (t *telegram) sendFile(field string) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		file := c.Files[field]
		caption, err := readCaption(c)
		switch {
		case len(file.Data) == 0:
			return badRequest("there is no " + field + " in the request")
		case len(file.Data) > maxUploadBytes || field == "photo" && len(file.Data) > maxPhotoBytes:
			return refuse(http.StatusRequestEntityTooLarge, "Request Entity Too Large")
		case field == "photo" && !strings.HasPrefix(http.DetectContentType(file.Data), "image/"):
			c.Excuse() // only Telegram can tell which pictures it takes
			return badRequest("IMAGE_PROCESS_FAILED")
		case err != nil:
			return badRequest(err.Error())
		}
		return t.post(c, caption, func(m *sim.Message) { m.Files = []sim.File{file} })
	}
}

// post is what every kind of new message goes through.
func (t *telegram) post(c *sim.Call, content sim.Content, complete func(*sim.Message)) sim.Reply {
	replyTo, quote, err := readReply(c)
	if err != nil {
		return badRequest(err.Error())
	}
	if wait := throttleMessage(c); wait > 0 {
		return tooManyRequests(wait)
	}
	m := t.world.Post(c.Place)
	m.ReplyTo, m.Quote, m.Silent = replyTo, quote, c.Params.Get("disable_notification").Bool()
	m.Show(content)
	complete(m)
	return ok(messageObject(m))
}

func readReply(c *sim.Call) (id, quote string, err error) {
	parameters := c.Value("reply_parameters")
	original, quote := c.Message(parameters.Get("message_id").String()), parameters.Get("quote").Str
	switch {
	case !parameters.Exists() || original == nil && parameters.Get("allow_sending_without_reply").Bool():
		return "", "", nil
	case original == nil:
		return "", "", errors.New("message to be replied not found")
	case !strings.Contains(original.Text, quote) || len(sim.UTF16(quote)) > maxQuote:
		return "", "", errors.New("QUOTE_TEXT_INVALID")
	}
	return original.ID, quote, nil
}

func (t *telegram) edit(c *sim.Call) sim.Reply {
	read := readText
	if c.Value("rich_message").Exists() {
		read = readRich
	}
	content, buttons, err := readMessage(c, read)
	m := c.Message(c.Text("message_id"))
	switch {
	case err != nil:
		return badRequest(err.Error())
	case m == nil:
		return badRequest("message to edit not found")
	case !m.FromBot():
		return badRequest("message can't be edited")
	case m.Files != nil:
		return badRequest("there is no text in the message to edit")
	}
	if wait := throttleMessage(c); wait > 0 {
		return tooManyRequests(wait)
	}
	if m.Payload == content.Payload && m.Spans == content.Spans && slices.Equal(m.Buttons, buttons) {
		c.Excuse() // the answer to the same edit may have been lost
		return badRequest("message is not modified: specified new message content and reply markup are exactly the same")
	}
	m.Show(content)
	m.Buttons = buttons
	return ok(messageObject(m))
}

func (t *telegram) delete(c *sim.Call) sim.Reply {
	m := c.Message(c.Text("message_id"))
	if m == nil {
		return badRequest("message to delete not found")
	}
	if !m.FromBot() && m.Group {
		return badRequest("message can't be deleted")
	}
	m.Deleted = true
	return ok(true)
}

func (t *telegram) draft(read reader) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		content, err := read(c)
		switch {
		case c.Place.Group:
			return badRequest("TEXTDRAFT_PEER_INVALID")
		case c.Params.Get("draft_id").Int() == 0:
			return badRequest("RANDOM_ID_INVALID")
		case err != nil:
			return badRequest(err.Error())
		}
		if wait := throttleTyping(c); wait > 0 {
			return tooManyRequests(wait)
		}
		t.world.ShowDraft(c.Place, c.Text("draft_id"), content.Text, draftLasts).Stoppable = c.Params.Get("can_stop").Bool()
		return ok(true)
	}
}

func (t *telegram) chatAction(c *sim.Call) sim.Reply {
	if c.Text("action") != "typing" {
		return badRequest("wrong parameter action in request")
	}
	if wait := throttleTyping(c); wait > 0 {
		return tooManyRequests(wait)
	}
	t.world.ShowTyping(c.Place, typingLasts)
	return ok(true)
}

func (t *telegram) getFile(c *sim.Call) sim.Reply {
	switch file, found := t.world.File(c.Text("file_id")); {
	case !found:
		return badRequest("invalid file_id")
	case len(file.Data) > maxDownloadBytes:
		return badRequest("file is too big")
	}
	return ok(sim.Object{"file_id": c.Text("file_id"), "file_path": "files/" + c.Text("file_id")})
}

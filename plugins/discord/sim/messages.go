package sim

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	maxContent     = 2000
	maxNonce       = 25
	maxUploadBytes = 10 << 20
	maxHistory     = 100
	nonceLasts     = 3 * time.Minute
	typingLasts    = 10 * time.Second

	suppressEmbeds        = 1 << 2
	suppressNotifications = 1 << 12
)

var (
	dialect = sim.Dialect{
		Markers:    []string{"**", "__", "~~", "||", "*", "_"},
		WordBound:  "_",
		Link:       regexp.MustCompile(`^(?:\[((?:\\.|[^\\\]])+)\]\(<?https?://[^\s)]+\)|<(https?://[^\s>]+)>)`),
		LinePrefix: regexp.MustCompile(`^(?:> |>$)?(?:#{1,3} |-# )?`),
		Backslash:  true,
		Languages:  true,
		Verbatim:   regexp.MustCompile(`^https?://[^\s<]*[^\s<.,:;"')\]]`),
	}
	ping = regexp.MustCompile(`@everyone|@here|<@[!&]?\d+>`)
)

func readContent(body gjson.Result, flags int64) sim.Content {
	source, allowed := body.Get("content").Str, body.Get("allowed_mentions")
	muted := allowed.Exists() && len(allowed.Get("parse").Array())+len(allowed.Get("users").Array())+len(allowed.Get("roles").Array()) == 0
	return sim.Content{
		Text:    strings.TrimSpace(dialect.Read(source)),
		Payload: source,
		Pings:   !muted && ping.MatchString(source),
		Unfurls: flags&suppressEmbeds == 0 && sim.HasLink(sim.OutsideCode(source)),
	}
}

// readButtons returns false for components that break a rule.
func readButtons(body gjson.Result) (buttons []sim.Button, valid bool) {
	for _, row := range body.Get("components").Array() {
		components := row.Get("components").Array()
		if row.Get("type").Int() != 1 || len(components) == 0 || len(components) > 5 {
			return nil, false
		}
		for _, component := range components {
			b := sim.Button{Label: component.Get("label").Str, Data: component.Get("custom_id").Str}
			repeated := slices.ContainsFunc(buttons, func(other sim.Button) bool { return other.Data == b.Data })
			fits := utf8.RuneCountInString(b.Label) <= 80 && b.Data != "" && len(b.Data) <= 100
			if component.Get("type").Int() != 2 || !component.Get("style").Exists() || repeated || !fits {
				return nil, false
			}
			buttons = append(buttons, b)
		}
	}
	return buttons, true
}

// checkBody applies the rules that sends and edits share. Its reply is a refusal, or empty.
func checkBody(body gjson.Result, hasFiles bool) sim.Reply {
	_, validButtons := readButtons(body)
	switch content := body.Get("content").Str; {
	case utf8.RuneCountInString(content) > maxContent:
		return invalid("content", "BASE_TYPE_MAX_LENGTH")
	case !validButtons:
		return invalid("components", "COMPONENT_VALIDATION_FAILED")
	case strings.TrimSpace(content) == "" && !hasFiles:
		return refuse(http.StatusBadRequest, 50006, "Cannot send an empty message")
	}
	return sim.Reply{}
}

func (d *discord) create(c *sim.Call) sim.Reply {
	body := c.Params
	if c.Files != nil {
		body = c.Value("payload_json")
	}
	file, hasFile := c.Files["files[0]"]
	nonce, reference := body.Get("nonce").String(), body.Get("message_reference")
	original := message(c, reference.Get("message_id").Str)
	switch refusal := checkBody(body, hasFile); {
	case refusal.Refusal != "":
		return refusal
	case len(nonce) > maxNonce:
		return invalid("nonce", "NONCE_TYPE_TOO_LONG")
	case len(file.Data) > maxUploadBytes:
		return refuse(http.StatusRequestEntityTooLarge, 40005, "Request entity too large")
	case len(body.Get("attachments").Array()) > len(c.Files):
		return invalid("attachments", "ATTACHMENT_NOT_FOUND")
	case reference.Exists() && original == nil && reference.Get("fail_if_not_exists").Raw != "false":
		return invalid("message_reference", "MESSAGE_REFERENCE_UNKNOWN_MESSAGE")
	}
	if refusal := d.throttle(c, writeLimit); refusal.Refusal != "" {
		return refusal
	}
	if first := d.world.SentWith(nonce); first != nil && body.Get("enforce_nonce").Bool() && time.Since(first.At) < nonceLasts {
		return sim.Reply{Body: withNonce(first)}
	}

	m := d.world.Post(c.Place)
	m.Key, m.Silent = nonce, body.Get("flags").Int()&suppressNotifications != 0
	if original != nil {
		m.ReplyTo = original.ID
	}
	if hasFile {
		m.Files = []sim.File{file}
	}
	d.show(m, body)
	d.dispatch("MESSAGE_CREATE", m.Place, withNonce(m))
	return sim.Reply{Body: withNonce(m)}
}

// show applies a body to a message. What the body leaves out stays.
func (d *discord) show(m *sim.Message, body gjson.Result) {
	if flags := body.Get("flags"); flags.Exists() {
		d.flags[m] = flags.Int()
	}
	if body.Get("components").Exists() {
		m.Buttons, _ = readButtons(body)
	}
	m.Show(readContent(body, d.flags[m]))
}

// message finds a message in the call's own channel.
func message(c *sim.Call, id string) *sim.Message {
	if m := c.Message(id); m != nil && m.Place == c.Place {
		return m
	}
	return nil
}

func (d *discord) edit(c *sim.Call) sim.Reply {
	m := message(c, c.Request.PathValue("message"))
	if m == nil {
		return refuse(http.StatusNotFound, 10008, "Unknown Message")
	}
	if !m.FromBot() {
		return refuse(http.StatusForbidden, 50005, "Cannot edit a message authored by another user")
	}
	if refusal := checkBody(c.Params, m.Files != nil); refusal.Refusal != "" {
		return refusal
	}
	if refusal := d.throttle(c, writeLimit); refusal.Refusal != "" {
		return refusal
	}
	d.show(m, c.Params)
	d.dispatch("MESSAGE_UPDATE", m.Place, messageObject(m))
	return sim.Reply{Body: messageObject(m)}
}

func (d *discord) delete(c *sim.Call) sim.Reply {
	m := message(c, c.Request.PathValue("message"))
	if m == nil {
		return refuse(http.StatusNotFound, 10008, "Unknown Message")
	}
	if !m.FromBot() {
		return refuse(http.StatusForbidden, 50013, "Missing Permissions")
	}
	if refusal := d.throttle(c, deleteLimit); refusal.Refusal != "" {
		return refusal
	}
	m.Deleted = true
	d.dispatch("MESSAGE_DELETE", m.Place, sim.Object{"id": m.ID, "channel_id": channelID(m.Place)})
	return sim.Reply{Status: http.StatusNoContent}
}

func (d *discord) typing(c *sim.Call) sim.Reply {
	if refusal := d.throttle(c, typingLimit); refusal.Refusal != "" {
		return refusal
	}
	d.world.ShowTyping(c.Place, typingLasts)
	return sim.Reply{Status: http.StatusNoContent}
}

// history gives the messages after an id, newest first. It carries no nonces.
func (d *discord) history(c *sim.Call) sim.Reply {
	limit := cmp.Or(c.Params.Get("limit").Int(), maxHistory/2)
	if limit < 1 || limit > maxHistory {
		return invalid("limit", "NUMBER_TYPE_MAX")
	}
	page := []sim.Object{}
	for _, m := range d.world.History(c.Place) {
		if gjson.Parse(m.ID).Int() > c.Params.Get("after").Int() && len(page) < int(limit) {
			page = append(page, messageObject(m))
		}
	}
	slices.Reverse(page)
	return sim.Reply{Body: page}
}

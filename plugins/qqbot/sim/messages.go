package sim

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	maxText     = 5000 // a guess: QQ states none
	maxLabel    = 10
	maxTyping   = 60
	recallLasts = 2 * time.Minute
)

var (
	ping            = regexp.MustCompile(`<qqbot-at-|<@!?\w+>|@everyone`)
	unpromptedLimit = sim.Limit{Name: "unprompted", Calls: 20, Per: time.Minute}
)

// readText's reply is a refusal, or empty.
func readText(c *sim.Call, source string, markdown bool) (sim.Content, sim.Reply) {
	content := sim.Content{Text: source, Payload: source, Pings: ping.MatchString(source)}
	switch {
	case strings.TrimSpace(source) == "":
		return content, invalid("empty content")
	case len(sim.UTF16(source)) > maxText:
		return content, reject(40054007, "the message is too long")
	case markdown && c.MarkupRefused():
		return content, reject(40034011, "invalid markdown content")
	case markdown:
		content.Text, content.Pings = sim.ReadMarkdown(source), ping.MatchString(sim.OutsideCode(source))
	}
	return content, sim.Reply{}
}

// readKeyboard returns false for a button that lacks something.
func readKeyboard(keyboard gjson.Result) (buttons []sim.Button, valid bool) {
	for _, button := range keyboard.Get("content.rows.#.buttons|@flatten").Array() {
		b := sim.Button{Label: button.Get("render_data.label").Str, Data: button.Get("action.data").Str}
		for _, required := range []string{"render_data.visited_label", "render_data.style", "action.permission.type", "action.unsupport_tips"} {
			if !button.Get(required).Exists() {
				return nil, false
			}
		}
		if b.Label == "" || utf8.RuneCountInString(b.Label) > maxLabel || button.Get("action.type").Int() != 1 {
			return nil, false
		}
		buttons = append(buttons, b)
	}
	return buttons, true
}

func (q *qq) send(c *sim.Call) sim.Reply {
	var content sim.Content
	var refusal sim.Reply
	kind := c.Params.Get("msg_type").Raw
	file, hasFile := q.world.File(c.Text("media.file_info"))
	buttons, validButtons := readKeyboard(c.Params.Get("keyboard"))
	switch {
	case !validButtons || buttons != nil && kind != "2":
		return invalid("keyboard")
	case kind == "0":
		content, refusal = readText(c, c.Text("content"), false)
	case kind == "2":
		content, refusal = readText(c, c.Text("markdown.content"), true)
	case kind == "6":
		return q.typing(c)
	case kind != "7" || !hasFile:
		return invalid("msg_type or media")
	}
	if refusal.Refusal != "" {
		return refusal
	}
	m, reply := q.post(c)
	switch {
	case m == nil:
	case hasFile:
		m.Files = []sim.File{file}
	default:
		m.Buttons = buttons
		m.Show(content)
	}
	return reply
}

// post adds a message, if its question takes another reply or the bot may write unprompted.
func (q *qq) post(c *sim.Call) (*sim.Message, sim.Reply) {
	id, key := c.Text("msg_id"), ""
	if id == "" && c.Throttle(unpromptedLimit.For(c.Place.Chat)) > 0 {
		return nil, reject(40034100, "too many unprompted messages")
	}
	if id != "" {
		key = replyKey(c)
		if refusal := q.checkReply(c, id); refusal.Refusal != "" {
			return nil, refusal
		}
		q.replies[id]++
	}
	m := q.world.Post(c.Place)
	m.Key = key
	return m, sim.Reply{Body: sim.Object{"id": m.ID, "timestamp": m.At}}
}

func replyKey(c *sim.Call) string { return c.Text("msg_id") + " " + cmp.Or(c.Text("msg_seq"), "1") }

func (q *qq) checkReply(c *sim.Call, id string) sim.Reply {
	most, window := 4, time.Hour
	if c.Place.Group {
		most, window = 5, 5*time.Minute
	}
	switch question := c.Message(id); {
	case question == nil || question.FromBot():
		return invalid("msg_id")
	case q.world.SentWith(replyKey(c)) != nil:
		c.Excuse() // this is how a bot learns that a message arrived
		return reject(40054005, "the message is a duplicate: check msg_seq")
	case time.Since(question.At) > window:
		return reject(40034005, "msg_id has expired")
	case q.replies[id] == most:
		return reject(40034128, "the message has had all its replies")
	}
	return sim.Reply{}
}

func (q *qq) typing(c *sim.Call) sim.Reply {
	seconds := c.Params.Get("input_notify.input_second").Int()
	if c.Place.Group || c.Text("input_notify.input_type") != "1" || seconds < 1 || seconds > maxTyping {
		return invalid("input_notify")
	}
	q.world.ShowTyping(c.Place, time.Duration(seconds)*time.Second)
	return sim.Reply{Body: sim.Object{}}
}

func (q *qq) upload(c *sim.Call) sim.Reply {
	data, err := base64.StdEncoding.DecodeString(c.Text("file_data"))
	if kind := c.Params.Get("file_type").Int(); err != nil || len(data) == 0 || kind < 1 || kind > 4 || c.Text("srv_send_msg") != "false" {
		return invalid("the file")
	}
	return sim.Reply{Body: sim.Object{"file_info": q.world.Keep(sim.File{Name: c.Text("file_name"), Data: data}), "ttl": 0}}
}

func recall(c *sim.Call) sim.Reply {
	switch m := c.Message(c.Request.PathValue("id")); {
	case m == nil || !m.FromBot():
		return invalid("the message's id")
	case time.Since(m.At) > recallLasts:
		return reject(40064004, "it is too late to recall the message")
	default:
		m.Deleted = true
		return sim.Reply{}
	}
}

type stream struct {
	index int64
	text  string
}

// stream takes a frame. The first counts as one reply, and the rest as none.
func (q *qq) stream(c *sim.Call) sim.Reply {
	state, index, text := c.Text("input_state"), c.Params.Get("index"), c.Text("content_raw")
	m := c.Message(c.Text("stream_msg_id"))
	s, first := q.streams[m], !c.Params.Get("stream_msg_id").Exists()
	switch {
	case c.Place.Group || c.Text("msg_id") == "" || state != "1" && state != "10" || !index.Exists():
		return invalid("the frame")
	case first:
		s = &stream{index: -1}
	case s == nil || m.Stream != sim.StreamOpen || m.Key != replyKey(c):
		return invalid("stream_msg_id and msg_seq name no open stream")
	}
	if c.Text("input_mode") != "replace" {
		text = s.text + text
	}
	content, reply := readText(c, text, c.Text("content_type") == "markdown")
	switch {
	case reply.Refusal != "":
		return reply
	case index.Int() <= s.index || first && index.Int() != 0:
		return invalid("index")
	case !strings.HasPrefix(text, s.text):
		return reject(40007, "the text that was delivered cannot change")
	case first:
		if m, reply = q.post(c); m == nil {
			return reply
		}
	}
	q.streams[m] = &stream{index.Int(), text}
	m.Show(content)
	m.Stream = map[string]sim.StreamState{"1": sim.StreamOpen, "10": sim.StreamEnded}[state]
	return sim.Reply{Body: sim.Object{"id": m.ID, "remain_msg_len": maxText - utf8.RuneCountInString(text)}}
}

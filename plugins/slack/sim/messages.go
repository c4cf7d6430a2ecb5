package sim

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

// Lengths are checked in bytes, the most that Slack could mean by "characters".
const (
	maxText     = 4000 // a longer post may be split without a word, so it is refused here too
	maxMarkdown = 12000
	maxSection  = 3000
	maxBlocks   = 50
	statusLasts = 2 * time.Minute
)

var (
	mrkdwn = sim.Dialect{
		Markers:    []string{"*", "_", "~"},
		WordBound:  "*_~",
		OneLine:    true,
		Link:       regexp.MustCompile(`^<(?:[^<>|]+\|([^<>]+)|([^<>|]+))>`),
		LinePrefix: regexp.MustCompile(`^(?:(?:>|&gt;) ?)?`),

		ZeroWidthEndsWord: true,
	}
	escape   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	unescape = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
	ping     = regexp.MustCompile(`<!(channel|here|everyone|subteam\^)|<@[UW]`)
	barePing = regexp.MustCompile(`@(channel|here|everyone)\b`)
)

func readMrkdwn(source string, linksNames bool) sim.Content {
	pings := ping.MatchString(source) || linksNames && barePing.MatchString(sim.OutsideCode(source))
	return sim.Content{Text: unescape.Replace(mrkdwn.Read(source)), Payload: source, Pings: pings}
}

func readMarkdown(source string) sim.Content {
	prose := sim.OutsideCode(source)
	return sim.Content{Text: sim.ReadMarkdown(source), Payload: source, Pings: ping.MatchString(prose) || barePing.MatchString(prose)}
}

// readMessage reads what posts and updates share, or returns an error's code.
func readMessage(c *sim.Call, defaultParse string) (sim.Content, []sim.Button, string) {
	text, markdown, blocks := c.Text("text"), c.Text("markdown_text"), c.Value("blocks")
	switch {
	case markdown != "" && (text != "" || blocks.Exists()):
		return sim.Content{}, nil, "markdown_text_conflict"
	case len(text) > maxText || len(markdown) > maxMarkdown:
		return sim.Content{}, nil, "msg_too_long"
	case markdown != "":
		return readMarkdown(markdown), nil, ""
	case len(blocks.Array()) > 0:
		return readBlocks(blocks.Array())
	case strings.TrimSpace(text) == "":
		return sim.Content{}, nil, "no_text"
	}
	return readMrkdwn(text, cmp.Or(c.Text("parse"), defaultParse) != "none" || c.Params.Get("link_names").Bool()), nil, ""
}

// readBlocks knows a section of mrkdwn, and rows of buttons.
func readBlocks(blocks []gjson.Result) (content sim.Content, buttons []sim.Button, code string) {
	if len(blocks) > maxBlocks {
		return content, nil, "msg_blocks_too_many"
	}
	for _, block := range blocks {
		text := block.Get("text")
		valid := false
		switch block.Get("type").Str {
		case "section":
			source := text.Get("text").Str
			content, valid = readMrkdwn(source, !text.Get("verbatim").Bool()), text.Get("type").Str == "mrkdwn" && fits(source, maxSection)
		case "actions":
			buttons, valid = readButtons(block.Get("elements").Array())
		}
		if !valid {
			return content, nil, "invalid_blocks"
		}
	}
	return content, buttons, ""
}

func readButtons(elements []gjson.Result) (buttons []sim.Button, valid bool) {
	var ids []string
	for _, element := range elements {
		button, id := sim.Button{Label: element.Get("text.text").Str, Data: element.Get("value").Str}, element.Get("action_id").Str
		shaped := element.Get("type").Str == "button" && element.Get("text.type").Str == "plain_text"
		if !shaped || !fits(button.Label, 75) || !fits(button.Data, 2000) || slices.Contains(ids, id) {
			return nil, false
		}
		buttons, ids = append(buttons, button), append(ids, id)
	}
	return buttons, len(buttons) > 0 && len(buttons) <= 25
}

func fits(text string, limit int) bool { return text != "" && utf8.RuneCountInString(text) <= limit }

func (s *slack) postMessage(c *sim.Call) sim.Reply {
	content, buttons, code := readMessage(c, "none")
	metadata := c.Value("metadata")
	if code != "" {
		return refuse(code)
	}
	if metadata.Exists() && (metadata.Get("event_type").Str == "" || !metadata.Get("event_payload").IsObject()) {
		return refuse("invalid_metadata_format")
	}
	content.Unfurls = sim.HasLink(content.Payload) && (c.Text("unfurl_links") != "false" || c.Text("unfurl_media") != "false")
	m := s.world.Post(c.Place)
	m.Show(content)
	m.Buttons, s.metadata[m] = buttons, metadata.Value()
	return s.posted(m)
}

func (s *slack) posted(m *sim.Message) sim.Reply {
	s.emit(messageEvent(m))
	return ok(sim.Object{"channel": m.Chat, "ts": m.ID, "message": messageObject(m)})
}

func (s *slack) changed(m *sim.Message, subtype string) sim.Reply {
	s.emit(sim.Object{"type": "message", "subtype": subtype, "hidden": true, "channel": m.Chat, "message": messageObject(m)})
	return ok(sim.Object{"channel": m.Chat, "ts": m.ID})
}

func (s *slack) update(c *sim.Call) sim.Reply {
	content, buttons, code := readMessage(c, "client")
	m := c.Message(c.Text("ts"))
	switch {
	case code != "":
		return refuse(code)
	case m == nil:
		return refuse("message_not_found")
	case !m.FromBot():
		return refuse("cant_update_message")
	case streamState(m) == sim.StreamOpen:
		return refuse("streaming_state_conflict")
	}
	m.Show(content)
	if c.Value("blocks").Exists() || c.Text("markdown_text") != "" { // otherwise the old blocks stay
		m.Buttons, m.Tasks = buttons, nil
	}
	return s.changed(m, "message_changed")
}

func (s *slack) delete(c *sim.Call) sim.Reply {
	m := c.Message(c.Text("ts"))
	if m == nil {
		return refuse("message_not_found")
	}
	if !m.FromBot() {
		return refuse("cant_delete_message")
	}
	m.Deleted = true
	return s.changed(m, "message_deleted")
}

func (s *slack) setStatus(c *sim.Call) sim.Reply {
	if c.Place.Thread == "" || !c.Params.Get("status").Exists() {
		return refuse("invalid_arguments")
	}
	lasts := statusLasts
	if c.Text("status") == "" {
		lasts = 0
	}
	s.world.ShowTyping(c.Place, lasts)
	return ok(sim.Object{})
}

func (s *slack) history(c *sim.Call) sim.Reply {
	newestFirst := s.world.History(c.Place)
	slices.Reverse(newestFirst)
	return s.page(c, newestFirst)
}

func (s *slack) replies(c *sim.Call) sim.Reply {
	thread, found := s.world.Place(c.Place.Chat, c.Text("ts"))
	if !found || thread.Thread == "" {
		return refuse("thread_not_found")
	}
	return s.page(c, s.world.History(thread))
}

func (s *slack) page(c *sim.Call, messages []*sim.Message) sim.Reply {
	page := []sim.Object{}
	for _, m := range messages {
		object := messageObject(m)
		if s.metadata[m] != nil && c.Params.Get("include_all_metadata").Bool() {
			object["metadata"] = s.metadata[m]
		}
		if gjson.Parse(m.ID).Float() > c.Params.Get("oldest").Float() {
			page = append(page, object)
		}
	}
	limit := min(len(page), int(cmp.Or(c.Params.Get("limit").Uint(), 100)))
	return ok(sim.Object{"messages": page[:limit], "has_more": len(page) > limit})
}

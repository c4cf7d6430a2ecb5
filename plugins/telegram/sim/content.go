package sim

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	maxText     = 4096
	maxCaption  = 1024
	maxRichText = 32768
	maxEntities = 100
	maxBlocks   = 500
)

// reader takes the content from a call. Its error is the description of a bad request.
type reader func(*sim.Call) (sim.Content, error)

func readText(c *sim.Call) (sim.Content, error) {
	text, entities := c.Text("text"), c.Value("entities").Array()
	if utf8.RuneCountInString(text) > maxText {
		return sim.Content{}, errors.New("message is too long")
	}
	content, err := readEntities(c, text, entities)
	linked := sim.HasLink(text) || slices.ContainsFunc(entities, func(e gjson.Result) bool { return e.Get("url").Exists() })
	content.Spans = c.Text("entities")
	content.Unfurls = linked && !c.Value("link_preview_options").Get("is_disabled").Bool()
	return content, err
}

func readCaption(c *sim.Call) (sim.Content, error) {
	if utf8.RuneCountInString(c.Text("caption")) > maxCaption {
		return sim.Content{}, errors.New("message caption is too long")
	}
	return readEntities(c, c.Text("caption"), c.Value("caption_entities").Array())
}

var entityTypes = strings.Fields(`mention hashtag cashtag bot_command url email phone_number bold italic underline
	strikethrough spoiler blockquote expandable_blockquote code pre text_link text_mention custom_emoji date_time`)

// readEntities also refuses what Telegram would drop without a word, since that loses formatting.
func readEntities(c *sim.Call, text string, entities []gjson.Result) (sim.Content, error) {
	content, units := sim.Content{Text: text, Payload: text}, sim.UTF16(text)
	switch {
	case c.Text("parse_mode") != "":
		return content, errors.New("this simulator takes entities, and no parse_mode")
	case len(entities) > maxEntities:
		return content, errors.New("ENTITIES_TOO_LONG")
	case len(entities) > 0 && c.MarkupRefused():
		return content, errors.New("can't parse entities: can't find end of the entity starting at byte offset 0")
	}
	for i, entity := range entities {
		if err := checkEntity(entity, entities[:i], units); err != nil {
			return content, err
		}
		content.Pings = content.Pings || entity.Get("type").Str == "text_mention" || strings.HasPrefix(entity.Get("url").Str, "tg://user")
	}
	return content, nil
}

func checkEntity(entity gjson.Result, earlier []gjson.Result, text []uint16) error {
	kind, address := entity.Get("type").Str, entity.Get("url").Str
	start, end := bounds(entity)
	splitsPair := func(i int) bool { return i < len(text) && text[i]&0xFC00 == 0xDC00 }
	switch {
	case !slices.Contains(entityTypes, kind):
		return errors.New("can't parse MessageEntity: unsupported type specified")
	case start < 0 || end <= start || end > len(text) || splitsPair(start) || splitsPair(end):
		return fmt.Errorf("can't parse entities: entity beginning at UTF-16 offset %d does not fit the text", start)
	case kind == "text_link" && !validURL(address):
		return fmt.Errorf("entity URL '%s' is invalid: Wrong HTTP URL", address)
	}
	for _, other := range earlier {
		from, to := bounds(other)
		if from < start && start < to && to < end || start < from && from < end && end < to {
			return fmt.Errorf("can't parse entities: the entities at UTF-16 offsets %d and %d overlap", from, start)
		}
	}
	return nil
}

func bounds(entity gjson.Result) (start, end int) {
	start = int(entity.Get("offset").Int())
	return start, start + int(entity.Get("length").Int())
}

func validURL(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	web := parsed.Scheme == "http" || parsed.Scheme == "https"
	return parsed.Scheme == "tg" || web && strings.Contains(parsed.Hostname(), ".")
}

var (
	// richTags leaves out the tags that attach media or make buttons, which text has no business with.
	richTags = strings.Fields(`a b strong i em u ins s strike del code mark sub sup h1 h2 h3 h4 h5 h6 p pre footer hr br
		ul ol li blockquote cite aside table caption thead tbody tr th td details summary`)
	richBlock = regexp.MustCompile(`<(p|pre|h\d|hr|li|tr|blockquote)\b`)
	userName  = regexp.MustCompile(`(^|\W)@\w{5}`)
)

func readRich(c *sim.Call) (sim.Content, error) {
	rich := c.Value("rich_message")
	source := rich.Get("html").Str
	text, err := sim.ReadHTML(source, richTags...)
	switch {
	case source == "" || rich.Get("markdown").Exists() || rich.Get("blocks").Exists():
		return sim.Content{}, errors.New("this simulator takes a rich message as html alone")
	case err != nil || c.MarkupRefused():
		return sim.Content{}, fmt.Errorf("can't parse rich message: %w", cmp.Or(err, errors.New("unsupported tag")))
	case utf8.RuneCountInString(text) > maxRichText || len(richBlock.FindAllString(source, -1)) > maxBlocks:
		return sim.Content{}, errors.New("message is too long")
	}
	detected := userName.MatchString(text) && !rich.Get("skip_entity_detection").Bool()
	return sim.Content{Text: text, Payload: source, Pings: detected || strings.Contains(source, `href="tg://user`)}, nil
}

const maxCallbackData = 64

func readButtons(c *sim.Call) ([]sim.Button, error) {
	var buttons []sim.Button
	for _, row := range c.Value("reply_markup").Get("inline_keyboard").Array() {
		for _, key := range row.Array() {
			button := sim.Button{Label: key.Get("text").Str, Data: key.Get("callback_data").Str}
			if !row.IsArray() || button.Label == "" || button.Data == "" || len(button.Data) > maxCallbackData {
				return nil, errors.New("BUTTON_DATA_INVALID")
			}
			buttons = append(buttons, button)
		}
	}
	return buttons, nil
}

// readMessage reads the content and buttons of a message that must have text.
func readMessage(c *sim.Call, read reader) (sim.Content, []sim.Button, error) {
	content, err := read(c)
	if err == nil && strings.TrimSpace(content.Text) == "" {
		err = errors.New("message text is empty")
	}
	buttons, buttonsErr := readButtons(c)
	return content, buttons, cmp.Or(err, buttonsErr)
}

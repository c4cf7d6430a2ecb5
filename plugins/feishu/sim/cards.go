package sim

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	maxCardBytes = 30_000
	maxTables    = 3
	streamLasts  = 10 * time.Minute
)

var (
	ping      = regexp.MustCompile(`<at[\s>]`)
	tableRule = regexp.MustCompile(`(?m)^\|[-:| ]*-[-:| ]*$`)
)

// card is a card's JSON, as a reader sees it.
type card struct {
	gjson.Result
	content sim.Content
	buttons []sim.Button
}

func (c *card) showIn(m *sim.Message) {
	m.Buttons = c.buttons
	m.Show(c.content)
}

// readCard returns the card in a parameter, or a refusal.
func readCard(c *sim.Call, path string) (*card, sim.Reply) {
	source, isJSON := nested(c, path)
	if !isJSON || source.Get("schema").Str != "2.0" {
		return nil, refuse(230099, "Failed to create card content, ext=ErrCode: 200621; parse card json err")
	}
	read := &card{Result: source}
	for _, element := range source.Get("body.elements").Array() {
		switch element.Get("tag").Str {
		case "markdown":
			var refusal sim.Reply
			if read.content, refusal = readMarkdown(c, element.Get("content").Str); refusal.Refusal != "" {
				return nil, refusal
			}
		case "div":
			read.content = sim.Content{Text: element.Get("text.content").Str, Payload: element.Raw}
		case "button":
			value := element.Get(`behaviors.#(type=="callback").value`)
			read.buttons = append(read.buttons, sim.Button{Label: element.Get("text.content").Str, Data: value.Raw})
		default:
			return nil, refuse(230099, "Failed to create card content, ext=ErrCode: 200861; unsupported tag")
		}
	}
	if len(c.Body) > maxCardBytes {
		return nil, refuse(230025, "The length of the message content reaches its limit.")
	}
	return read, sim.Reply{}
}

// readMarkdown's reply is a refusal, or empty.
func readMarkdown(c *sim.Call, source string) (sim.Content, sim.Reply) {
	prose := sim.OutsideCode(source)
	if len(tableRule.FindAllString(prose, -1)) > maxTables || c.MarkupRefused() {
		return sim.Content{}, refuse(230099, "Failed to create card content, ext=ErrCode: 11310; card table number over limit")
	}
	return sim.Content{Text: sim.ReadMarkdown(source), Payload: source, Pings: ping.MatchString(prose)}, sim.Reply{}
}

// entity is a card that has an id of its own. Changing it succeeds even while no message shows it.
type entity struct {
	*card
	message  *sim.Message
	sequence int64
}

func (e *entity) bind(m *sim.Message) {
	e.message, m.Stream = m, sim.StreamEnded
	if e.Get("config.streaming_mode").Bool() {
		m.Stream = sim.StreamOpen
	}
	e.show()
}

func (e *entity) show() {
	if e.message != nil {
		e.showIn(e.message)
	}
}

func (e *entity) setStreaming(config gjson.Result) {
	if e.message != nil && e.message.Stream == sim.StreamOpen && !config.Get("config.streaming_mode").Bool() {
		e.message.Stream = sim.StreamEnded
	}
}

func (f *feishu) createCard(c *sim.Call) sim.Reply {
	card, refusal := readCard(c, "data")
	switch {
	case c.Text("type") != "card_json":
		return invalid("type")
	case card == nil:
		return refusal
	}
	id := strconv.Itoa(7_000_000_000_000_000_000 + len(f.cards))
	f.cards[id] = &entity{card: card}
	return succeed(sim.Object{"card_id": id})
}

func (f *feishu) convertID(c *sim.Call) sim.Reply {
	for id, e := range f.cards {
		if e.message != nil && e.message.ID == c.Text("message_id") {
			return succeed(sim.Object{"card_id": id})
		}
	}
	return refuse(200740, "The card entity does not exist")
}

// onCard holds every operation on a card to one rising sequence.
func (f *feishu) onCard(handler func(*sim.Call, *entity) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		id, sequence := c.Request.PathValue("card"), c.Params.Get("sequence")
		e := f.cards[id]
		switch {
		case e == nil:
			return refuse(200740, "The card entity does not exist")
		case sequence.Type != gjson.Number || sequence.Int() < 1 || sequence.Int() > math.MaxInt32:
			return invalid("sequence")
		case sequence.Int() <= e.sequence:
			return refuse(300317, "The sequence number for operating on the card did not increment")
		case tooOften(c, id, 10):
			return tooFrequent
		}
		e.sequence = sequence.Int()
		return handler(c, e)
	}
}

func replaceCard(c *sim.Call, e *entity) sim.Reply {
	card, refusal := readCard(c, "card.data")
	if card == nil {
		return refusal
	}
	e.card = card
	e.setStreaming(card.Result)
	e.show()
	return succeed(sim.Object{})
}

func streamText(c *sim.Call, e *entity) sim.Reply {
	source, m := c.Text("content"), e.message
	switch {
	case e.Get("body.elements.0.element_id").Str != c.Request.PathValue("element"):
		return refuse(300313, "The element was not found")
	case strings.TrimSpace(source) == "":
		return invalid("content")
	case len(c.Body) > maxCardBytes:
		return refuse(200860, "Card content exceeds limit")
	case m == nil:
	case m.Stream == sim.StreamExpired:
		c.Excuse()
		return refuse(200850, "Card streaming timeout")
	case m.Stream != sim.StreamOpen:
		return refuse(300309, "Streaming mode is closed")
	case time.Since(m.At) > streamLasts:
		m.Stream = sim.StreamExpired
		return refuse(200850, "Card streaming timeout")
	}
	content, refusal := readMarkdown(c, source)
	if refusal.Refusal != "" {
		return refusal
	}
	e.content = content
	e.show()
	return succeed(sim.Object{})
}

func configureCard(c *sim.Call, e *entity) sim.Reply {
	settings, isJSON := nested(c, "settings")
	if !isJSON || !settings.Get("config.streaming_mode").IsBool() {
		return invalid("settings")
	}
	e.setStreaming(settings)
	return succeed(sim.Object{})
}

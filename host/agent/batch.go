package agent

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/turn"
)

// batch gathers events until it is flushed. It copies every string, so callers may pass views
// of a buffer that they will use again.
type batch struct {
	emit   func([]turn.Event)
	events []turn.Event

	kind      turn.EventType // of the deltas in run
	run       []byte
	surrogate string // the escaped first half of a character whose second is yet to come
	spoken    bool   // there has been answer text
}

// delta adds a JSON string to the answer or the reasoning, and returns its text.
func (b *batch) delta(kind turn.EventType, value gjson.Result) string {
	if value.Str == "" {
		return ""
	}
	text := value.Str
	// JavaScript agents can cut a string between the two halves of an emoji.
	if b.surrogate != "" || endsInHighSurrogate(value.Raw) {
		escaped := b.surrogate + value.Raw[1:len(value.Raw)-1]
		b.surrogate = ""
		if endsInHighSurrogate(value.Raw) {
			cut := len(escaped) - len(`\ud83d`)
			escaped, b.surrogate = escaped[:cut], strings.Clone(escaped[cut:])
		}
		text = gjson.Parse(`"` + escaped + `"`).Str
	}
	b.write(kind, text)
	return text
}

func endsInHighSurrogate(quoted string) bool {
	at := len(quoted) - len(`\ud83d"`)
	if at < 1 || quoted[at] != '\\' || quoted[at+1] != 'u' {
		return false
	}
	backslashes := at + 1 - len(strings.TrimRight(quoted[:at], `\`))
	code := strings.ToLower(quoted[at+2 : at+4])
	return backslashes%2 == 1 && code >= "d8" && code <= "db"
}

func (b *batch) write(kind turn.EventType, text string) {
	if text == "" {
		return
	}
	if kind != b.kind {
		b.endRun()
		b.kind = kind
	}
	b.run = append(b.run, text...)
	b.spoken = b.spoken || kind == turn.TextDelta
}

func (b *batch) endRun() {
	if len(b.run) > 0 {
		b.events = append(b.events, turn.Event{Type: b.kind, Text: strings.ToValidUTF8(string(b.run), "\ufffd")})
		b.run = b.run[:0]
	}
}

// add appends an event, unless the agent left out something that it needs.
func (b *batch) add(event turn.Event) {
	if event.Type != turn.Revise && event.Check() != nil {
		return
	}
	b.endRun()
	for _, field := range []*string{&event.Text, &event.Phase, &event.ID, &event.Name, &event.Detail, &event.Command, &event.MediaURL} {
		*field = strings.Clone(*field)
	}
	b.events = append(b.events, event)
}

// send emits an event at once.
func (b *batch) send(event turn.Event) {
	b.add(event)
	b.flush()
}

func (b *batch) flush() {
	b.endRun()
	if len(b.events) > 0 {
		b.emit(b.events)
		b.events = b.events[:0]
	}
}

// inlineMedia attaches a file that an agent sent as base64.
func inlineMedia(contentType, encoded string) turn.Event {
	return turn.Event{Type: turn.Media, MediaURL: dataURL(contentType, encoded)}
}

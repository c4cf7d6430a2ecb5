package conformance

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"image"
	"image/jpeg"
	"slices"
	"strconv"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/turn"
	"github.com/openclawd/openclawd/sdk/sim"
)

// literals look like markup or mentions, and must arrive as they are.
var literals = []string{
	"2*3*4", "__init__.py", "snake_case_name", "<div>", "AT&T", "1 < 2 > 0", `C:\temp\new`, `"quoted"`, "[x]", "👩‍👩‍👧",
	"@everyone", "@here", "@channel", "@all", "@room", "<!channel>", "<@123456789>", `<at id=all></at>`,
}

const formatted = "## Tide table\n\n" +
	"Some *slanted*, ~~struck~~ and `x<y && z_1` text, 他说**「重要」**的话, and https://example.com/a_b?c=1&d=2 to visit.\n\n" +
	"> A quoted line\n\n" +
	"1. First step\n2. Second step\n\n" +
	"- Loose end\n\n" +
	"```go\nif a < b && *p != \"\\n\" {\n```\n\n" +
	"| Port | Hour |\n|---|---|\n| Dover | noon |\n\n"

var (
	// formattedShows is what a reader must find of the formatted text, however it is styled.
	formattedShows = []string{
		"Tide table", "slanted", "struck", "x<y && z_1", "「重要」", "https://example.com/a_b?c=1&d=2", "A quoted line",
		"First step", "Second step", "Loose end", `if a < b && *p != "\n" {`, "Dover", "noon", "weighty words", "the harbour chart",
	}
	// styled holds the words that must keep each style.
	styled = map[manifest.Style]string{manifest.Bold: "weighty words", manifest.Italic: "slanted", manifest.Strike: "struck"}
	// rawMarkup must not show in any frame.
	rawMarkup = []string{
		"**", "*weighty", "*slanted", "_slanted", "~struck", "## ", "```", "](", "[the harbour", "|the harbour",
		"<b>", "<strong>", "<p>", "<code>", "&amp;", "&lt;", "&gt;", "&quot;", `\*`, `\_`, `\.`, `\<`, `\[`,
	}
)

// hardMarkdown pauses inside bold text and inside a link, so that frames must be healed.
func hardMarkdown(t *trial) {
	t.otherText = true
	t.ask()
	t.streamUpTo("Here are **weighty wo")
	t.write("rds** to read.\n\n" + strings.Join(literals, " and ") + "\n\n")
	t.streamUpTo(formatted + "See [the harbour chart](https://exam")
	t.write("ple.com/chart) too.\n\n")
	t.end()

	fix := "Make formats." + t.formatName() + ".markup say what the platform parses (styles, markers, backslash, entities), and have " +
		t.methods() + " tell the platform which markup the text is in."
	state := t.state()
	var frames, final []string
	for _, m := range state.Messages {
		frames = append(frames, m.Frames...)
	}
	for _, draft := range state.Drafts {
		frames = append(frames, draft.Frames...)
	}
	for _, m := range state.Replies(t.place) {
		final = append(final, m.Text)
	}
	for _, frame := range append(frames, final...) {
		for _, raw := range rawMarkup {
			if before, after, found := strings.Cut(frame, raw); found {
				line := before[strings.LastIndexByte(before, '\n')+1:] + raw + shorten(after, 40)
				t.require(false, fix, "the reader saw the markup %q, in %q", raw, line)
			}
		}
	}
	shown := strings.Join(final, "\n")
	for _, text := range slices.Concat(literals, formattedShows) {
		t.require(strings.Contains(shown, text), fix, "%q did not arrive as written. The reader sees %q", text, withoutWords(shown))
	}
	markup := t.manifest.Formats[t.formatName()].Markup
	for style, words := range styled {
		arrived := slices.ContainsFunc(state.Replies(t.place), func(m *sim.Message) bool { return hasStyle(m, markup, style, words) })
		t.require(arrived || !slices.Contains(markup.Styles, style),
			t.methods()+" must send the text slot, or the spans, and the simulator must keep them as Payload and Spans.",
			"%q did not arrive in the style %s", words, style)
	}
}

// hasStyle reports whether a message was sent with a style on exactly these words.
func hasStyle(m *sim.Message, markup manifest.Markup, style manifest.Style, words string) bool {
	before, after, found := strings.Cut(m.Payload, words)
	switch {
	case !found:
		return false
	case markup.Kind == manifest.Ranges:
		place := strings.NewReplacer("{start}", strconv.Itoa(len(sim.UTF16(before))), "{length}", strconv.Itoa(len(sim.UTF16(words))))
		return strings.Contains(m.Spans, place.Replace(markup.Spans[style]))
	case markup.Kind == manifest.HTML:
		return strings.HasSuffix(before, ">") && strings.HasPrefix(after, "</")
	}
	marker := cmp.Or(markup.Markers[style], usualMarkers[style])
	return strings.HasSuffix(before, marker) && strings.HasPrefix(after, marker)
}

var usualMarkers = map[manifest.Style]string{manifest.Bold: "**", manifest.Italic: "*", manifest.Strike: "~~"}

func withoutWords(text string) string {
	return strings.Join(strings.Fields(wordPattern.ReplaceAllString(text, "")), " ")
}

func photo() sim.File {
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, image.NewGray(image.Rect(0, 0, 32, 32)), nil) // a buffer takes every write
	return sim.File{Name: "harbour.jpg", ContentType: "image/jpeg", Data: encoded.Bytes()}
}

var document = sim.File{Name: "tides.txt", ContentType: "text/plain", Data: []byte("High tide is at noon.")}

func dataURL(contentType string, data []byte) string {
	return "data:" + contentType + ";base64," + base64.StdEncoding.EncodeToString(data)
}

func mediaURL(file sim.File) string { return dataURL(file.ContentType+";name="+file.Name, file.Data) }

// media sends a photo between two runs of text, and then a document, which a platform may decline.
func media(t *trial) {
	t.needKey(t.manifest.Media != nil, "[media]")
	t.ask()
	t.write(t.paragraph())
	t.open.attach(mediaURL(photo()))
	after := t.nextWord()
	t.end()
	replies := t.replies()
	at := t.requireFile(replies, photo())
	t.require(at > 0 && at < len(replies)-1 && strings.Contains(replies[at+1].Text, after),
		"Media may return done only once the file has its place in the chat.", "the photo is not between its texts. %s", describe(replies))

	t.outcomes = []abi.Outcome{abi.Outcome_OUTCOME_REFUSED}
	t.ask()
	t.open.attach(mediaURL(document))
	t.end()
	if t.otherText = t.trace.has(abi.Outcome_OUTCOME_REFUSED); !t.otherText {
		t.requireFile(t.replies(), document)
	}
}

// requireFile returns the index of the one message that has a file.
func (t *trial) requireFile(replies []*sim.Message, file sim.File) (index int) {
	copies := 0
	for i, m := range replies {
		if slices.ContainsFunc(m.Files, func(got sim.File) bool { return bytes.Equal(got.Data, file.Data) }) {
			index = i
			copies++
		}
	}
	t.require(copies == 1, "Media must post the action's file once, through the file slot.",
		"the chat holds %d intact copies of %s", copies, file.Name)
	return index
}

// pushed starts a turn as the HTTP API does, in a chat that has written before. Only that way has captions.
func pushed(t *trial) {
	t.exchange()
	caption := t.compose(3, "")
	text := t.paragraph()
	t.text += caption + text
	events := []turn.Event{{Type: turn.Final, Text: caption + text}}
	if t.manifest.Media != nil {
		events = []turn.Event{{Type: turn.Media, MediaURL: mediaURL(photo()), Text: caption}, {Type: turn.Final, Text: text}}
	}
	id, err := t.ownTenant().Start(t.ctx, host.NewTurn{Account: channelID, Chat: t.place.Chat, Events: events})
	t.check(err)
	t.turns = append(t.turns, id)
	t.settle()
	if t.manifest.Media != nil {
		t.requireFile(t.replies(), photo())
		t.provoked = "Media must post its caption; or set media.captionLimit to 0."
	}
}

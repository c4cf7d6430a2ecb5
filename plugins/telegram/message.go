package telegram

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// post reads a message. It returns nil for one that is not a person's word to this bot.
func (b bot) post(message gjson.Result) *abi.Event {
	from := message.Get("from")
	if chat := message.Get("sender_chat"); chat.Exists() {
		from = chat // an anonymous admin or a channel, for which "from" is a stand-in that all of them share
	}
	post := &abi.Post{MessageId: message.Get("message_id").Raw}
	if from.Get("is_bot").Bool() || !b.readText(message, post) {
		return nil
	}
	// Every message in a topic is a reply to the topic's creation.
	if original := message.Get("reply_to_message"); original.Exists() && !original.Get("forum_topic_created").Exists() {
		post.Addressed = post.Addressed || original.Get("from.id").Raw == b.id
		if post.Quote = message.Get("quote.text").Str; post.Quote != "" {
			post.QuoteId = original.Get("message_id").Raw
		}
	}
	post.Attachments = attachments(message)
	if post.Text == "" && post.Attachments == nil && !message.Get("text").Exists() {
		if !slices.ContainsFunc(unreadable, func(kind string) bool { return message.Get(kind).Exists() }) {
			return nil // a notice, such as that somebody has joined
		}
		post.Unreadable = "I can only read text, pictures and files."
	}
	return &abi.Event{Conversation: conversation(message), Sender: sender(from), Kind: &abi.Event_Post{Post: post}}
}

var unreadable = []string{"sticker", "location", "contact", "poll", "dice", "story", "checklist", "rich_message"}

// readText takes the text and the mention of the bot in it. It returns false for another bot's command.
func (b bot) readText(message gjson.Result, post *abi.Post) bool {
	post.Text = cmp.Or(message.Get("text").Str, message.Get("caption").Str)
	for _, entity := range gjson.Parse(cmp.Or(message.Get("entities").Raw, message.Get("caption_entities").Raw)).Array() {
		kind := entity.Get("type").Str
		if kind != "mention" && kind != "bot_command" {
			continue
		}
		before, rest := cutUTF16(post.Text, entity.Get("offset").Int())
		marked, after := cutUTF16(rest, entity.Get("length").Int())
		command, username, named := strings.Cut(marked, "@")
		switch {
		case named && strings.EqualFold(username, b.username):
			post.Text, post.Addressed = sdk.Rejoin(before+command, after), true
			return true
		case named && kind == "bot_command" && before == "":
			return false
		}
	}
	return true
}

// cutUTF16 cuts text after a number of UTF-16 code units.
func cutUTF16(text string, units int64) (before, after string) {
	for i, r := range text {
		if units <= 0 {
			return text[:i], text[i:]
		}
		units -= int64(utf16.RuneLen(r))
	}
	return text, ""
}

// files lists where a message can hold a file, with a name and type for when it gives none.
var files = []struct{ field, name, contentType string }{
	{"photo", "photo.jpg", "image/jpeg"},
	{"document", "document", "application/octet-stream"},
	{"video", "video.mp4", "video/mp4"},
	{"video_note", "video.mp4", "video/mp4"},
	{"audio", "audio.mp3", "audio/mpeg"},
	{"voice", "voice.ogg", "audio/ogg"},
}

func attachments(message gjson.Result) []*abi.Attachment {
	for _, kind := range files {
		sizes := message.Get(kind.field).Array() // a photo has several, the largest last
		if len(sizes) == 0 {
			continue
		}
		file := sizes[len(sizes)-1]
		return []*abi.Attachment{{
			Reference: file.Get("file_id").Str,
			File: &abi.File{
				Name:        cmp.Or(file.Get("file_name").Str, kind.name),
				ContentType: cmp.Or(file.Get("mime_type").Str, kind.contentType),
				Size:        file.Get("file_size").Uint(),
			},
		}}
	}
	return nil
}

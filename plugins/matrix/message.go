package matrix

import (
	"cmp"
	"html"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

const encryptedNotice = "This room is encrypted, and I cannot read encrypted messages. " +
	"Please create a room with encryption turned off, and invite me there."

func relation(event gjson.Result) gjson.Result { return event.Get(`content.m\.relates_to`) }

// read returns nil for an event that is not a person's new message. Notices are what bots say.
func read(event gjson.Result, bot string) *abi.Post {
	content, related := event.Get("content"), relation(event).Get("rel_type").Str
	kind := content.Get("msgtype").Str
	post := &abi.Post{MessageId: event.Get("event_id").Str}
	switch {
	case event.Get("sender").Str == bot || related == "m.replace" || related == "m.annotation":
		return nil
	case event.Get("type").Str == "m.room.encrypted" && content.Get("algorithm").Exists():
		post.Unreadable, post.Addressed = encryptedNotice, true
		return post
	case event.Get("type").Str != "m.room.message" || kind == "" || kind == "m.notice":
		return nil
	}

	body := content.Get("body").Str
	if uri := content.Get("url").Str; uri != "" {
		name := cmp.Or(content.Get("filename").Str, body)
		file := &abi.File{Name: name, ContentType: content.Get("info.mimetype").Str, Size: content.Get("info.size").Uint()}
		post.Attachments = []*abi.Attachment{{Reference: uri, File: file}}
		if body == name {
			body = "" // which is a caption only if it differs
		}
	}
	body, repliedTo := cutReplyFallback(body)
	post.Text, post.Addressed = sdk.CutName(body, mention(body, content.Get("formatted_body").Str, bot))
	isBot := func(user gjson.Result) bool { return user.Str == bot }
	post.Addressed = post.Addressed || repliedTo == bot || slices.ContainsFunc(content.Get(`m\.mentions.user_ids`).Array(), isBot)
	return post
}

// cutReplyFallback removes the quotation with which older clients begin a reply, and names its author.
func cutReplyFallback(body string) (rest, author string) {
	quoted, isReply := strings.CutPrefix(body, "> <@")
	_, rest, found := strings.Cut(quoted, "\n\n")
	if !isReply || !found {
		return body, ""
	}
	author, _, _ = strings.Cut(quoted, ">")
	return rest, "@" + author
}

// mention returns how a plain body would name the bot: as the formatted one links to it, or by its id.
func mention(body, formatted, bot string) string {
	if _, after, isReply := strings.Cut(formatted, "</mx-reply>"); isReply {
		formatted = after
	}
	for _, target := range []string{bot, strings.NewReplacer("@", "%40", ":", "%3A").Replace(bot)} {
		address := "https://matrix.to/#/" + target
		_, rest, _ := strings.Cut(formatted, `"`+address+`"`)
		_, rest, _ = strings.Cut(rest, ">")
		if label, _, _ := strings.Cut(rest, "</a>"); label != "" {
			label = html.UnescapeString(label)
			if link := "[" + label + "](" + address + ")"; strings.Contains(body, link) {
				return link
			}
			return label
		}
	}
	return bot
}

// locate makes an event of a post.
func locate(post *abi.Post, event gjson.Result, room string, group bool) *abi.Event {
	sender := event.Get("sender").Str
	where := &abi.Conversation{Chat: room, Group: group}
	if related := relation(event); related.Get("rel_type").Str == "m.thread" {
		where.Thread, where.Checkpoint = related.Get("event_id").Str, []byte(post.MessageId)
	}
	id := post.MessageId
	if post.Unreadable != "" && group {
		// Nobody can tell which messages are for the bot, so a day's all count as one.
		id = room + " " + strconv.FormatInt(event.Get("origin_server_ts").Int()/(24*time.Hour).Milliseconds(), 10)
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(sender, "@"), ":")
	return &abi.Event{Id: id, Conversation: where, Sender: &abi.Sender{Id: sender, Name: name}, Kind: &abi.Event_Post{Post: post}}
}

package feishu

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// read returns nothing for an event that is not a person's message or press.
func (f adapter) read(c *sdk.Call, envelope gjson.Result) (heard *abi.Event, failure *abi.Result) {
	kind, event := envelope.Get("header.event_type").Str, envelope.Get("event")
	switch {
	case kind == "im.message.receive_v1" && event.Get("sender.sender_type").Str == "user":
		return f.message(c, event)
	case kind == "card.action.trigger":
		value := event.Get("action.value")
		chat := event.Get("context.open_chat_id").Str
		return &abi.Event{
			Id:           envelope.Get("header.event_id").Str,
			Conversation: &abi.Conversation{Chat: chat, Thread: value.Get("thread").Str, Group: value.Get("group").Bool()},
			Sender:       &abi.Sender{Id: event.Get("operator.open_id").Str},
			Kind:         &abi.Event_Press{Press: &abi.Press{Data: value.Get("button").Str}},
		}, nil
	}
	return nil, nil
}

func (f adapter) message(c *sdk.Call, event gjson.Result) (heard *abi.Event, failure *abi.Result) {
	message := event.Get("message")
	post := content(message)
	post.Text, post.Addressed = resolveMentions(post.Text, message.Get("mentions").Array(), string(c.Checkpoint))
	where := &abi.Conversation{Chat: message.Get("chat_id").Str, Group: message.Get("chat_type").Str != "p2p"}
	if message.Get("thread_id").Str != "" {
		where.Thread = cmp.Or(message.Get("root_id").Str, post.MessageId)
	}
	// Every message in a thread has the first as its parent, without being a reply to it.
	if parent := message.Get("parent_id").Str; parent != "" && where.Group && where.Thread == "" && !post.Addressed {
		author, result := api.Ask(c, request("GET", nil, "im", "v1", "messages", parent), "data.items.0.sender.id")
		if !sdk.IsDone(result) && !sdk.IsRefused(result) && result.Outcome != abi.Outcome_OUTCOME_GONE {
			return nil, result
		}
		post.Addressed = author[0] == f.appID
	}
	sender := &abi.Sender{Id: event.Get("sender.sender_id.open_id").Str}
	return &abi.Event{Id: post.MessageId, Conversation: where, Sender: sender, Kind: &abi.Event_Post{Post: post}}, nil
}

// resolveMentions drops the bot's key, such as @_user_1, and puts names in place of the others.
// It starts with the last, because @_user_1 is also the start of @_user_10.
func resolveMentions(text string, mentions []gjson.Result, bot string) (resolved string, addressed bool) {
	for i := range mentions {
		mention := mentions[len(mentions)-1-i]
		if key := mention.Get("key").Str; mention.Get("id.open_id").Str == bot {
			text, _ = sdk.CutMention(text, key)
			addressed = true
		} else {
			text = strings.ReplaceAll(text, key, "@"+mention.Get("name").Str)
		}
	}
	return strings.TrimSpace(text), addressed
}

func content(message gjson.Result) *abi.Post {
	post, body := &abi.Post{MessageId: message.Get("message_id").Str}, gjson.Parse(message.Get("content").Str)
	switch message.Get("message_type").Str {
	case "text":
		post.Text = body.Get("text").Str
	case "post":
		richText(post, body)
	case "image", "file", "audio", "media":
		attach(post, body)
	case "sticker", "system":
	default:
		post.Unreadable = "I can read only text, pictures and files here."
	}
	return post
}

// richText reads lines of elements, as Feishu sends anything with formatting or with both text and pictures.
func richText(post *abi.Post, body gjson.Result) {
	var text strings.Builder
	text.WriteString(body.Get("title").Str)
	for _, line := range body.Get("content").Array() {
		text.WriteByte('\n')
		for _, element := range line.Array() {
			switch words := element.Get("text").Str; element.Get("tag").Str {
			case "at":
				text.WriteString(element.Get("user_id").Str) // the mention's key
			case "a":
				text.WriteString("[" + words + "](" + element.Get("href").Str + ")")
			case "code_block":
				text.WriteString("```\n" + strings.TrimSuffix(words, "\n") + "\n```")
			case "img", "media":
				attach(post, element)
			default:
				text.WriteString(words)
			}
		}
	}
	post.Text = text.String()
}

// attach prefers a video to the picture that is its cover.
func attach(post *abi.Post, keys gjson.Result) {
	kind := "image"
	if keys.Get("file_key").Exists() {
		kind = "file"
	}
	reference := kind + " " + sdk.Path("im", "v1", "messages", post.MessageId, "resources", keys.Get(kind+"_key").Str)
	post.Attachments = append(post.Attachments, &abi.Attachment{Reference: reference, File: &abi.File{Name: keys.Get("file_name").Str}})
}

func (adapter) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	kind, path, _ := strings.Cut(download.Attachment.Reference, " ")
	return c.Fetch(sdk.Get("api", path, "type", kind))
}

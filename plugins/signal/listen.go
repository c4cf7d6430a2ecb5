package signal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// placeholder stands in a message's text for each mention.
const placeholder = "\ufffc"

func (s adapter) Connect(_ *sdk.Call, connect *abi.Connect) *abi.Result {
	switch connect.Code {
	case 400:
		return sdk.Refused("signal-cli has no account " + s.account + ": check the setting account")
	case 421:
		return sdk.Refused(wrongHost)
	}
	// Receipts and typing have no data message.
	ignore := []*abi.Filter{{Equals: []*abi.Pair{{Name: "envelope.dataMessage"}}}}
	stream := &abi.Subscription{Kind: abi.Subscription_KIND_EVENT_STREAM, Request: sdk.Get("events", ""), Ignore: ignore}
	return sdk.Listen(&abi.Listening{Subscription: stream})
}

func (s adapter) Receive(_ *sdk.Call, received *abi.Receive) *abi.Result {
	envelope := gjson.GetBytes(received.Data, "envelope")
	message := envelope.Get("dataMessage")
	post := &abi.Post{MessageId: message.Get("timestamp").Raw}
	post.Text, post.Addressed = s.spellMentions(message.Get("message").Str, message.Get("mentions").Array())
	for _, file := range message.Get("attachments").Array() {
		post.Attachments = append(post.Attachments, &abi.Attachment{
			Reference: file.Get("id").Str,
			File:      &abi.File{Name: file.Get("filename").Str, ContentType: file.Get("contentType").Str, Size: file.Get("size").Uint()},
		})
	}
	if post.Text == "" && post.Attachments == nil {
		return sdk.Listen(&abi.Listening{}) // a reaction, a sticker or a change to a group
	}
	post.Addressed = post.Addressed || message.Get("quote.authorNumber").Str == s.account

	// A person can hide their number, or change it.
	sender := &abi.Sender{Id: cmp.Or(envelope.Get("sourceUuid").Str, envelope.Get("sourceNumber").Str), Name: envelope.Get("sourceName").Str}
	id := post.MessageId + " " + sender.Id
	where := &abi.Conversation{Chat: sender.Id, Checkpoint: []byte(id)}
	if group := message.Get("groupInfo.groupId").Str; group != "" {
		where.Chat, where.Group = groupPrefix+group, true
	}
	return sdk.Listen(&abi.Listening{Events: []*abi.Event{{Id: id, Conversation: where, Sender: sender, Kind: &abi.Event_Post{Post: post}}}})
}

// spellMentions removes the bot's mentions, and makes the others tell people apart without their numbers.
func (s adapter) spellMentions(text string, mentions []gjson.Result) (spelled string, addressed bool) {
	const shortID = 8
	slices.SortFunc(mentions, func(a, b gjson.Result) int { return cmp.Compare(a.Get("start").Int(), b.Get("start").Int()) })
	for _, mention := range mentions {
		if mention.Get("number").Str == s.account {
			text, _ = sdk.CutMention(text, placeholder)
			addressed = true
			continue
		}
		id := mention.Get("uuid").Str
		text = strings.Replace(text, placeholder, "@"+id[:min(len(id), shortID)], 1)
	}
	return strings.TrimSpace(text), addressed
}

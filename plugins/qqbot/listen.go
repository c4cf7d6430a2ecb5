package qqbot

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/gateway"
)

// Intents.
const (
	groupsAndDirectChats = 1 << 25
	interactions         = 1 << 26
)

const buttonInteraction = 11

func newGateway(settings sdk.Settings) *gateway.Gateway {
	intents := int64(groupsAndDirectChats)
	if settings.Bool("buttons") {
		intents |= interactions
	}
	// A token that the gateway refuses (4004) is refused by Locate too, which has the host get another.
	expired := []uint32{4004, 4006, 4007}
	for internalError := uint32(4900); internalError <= 4913; internalError++ {
		expired = append(expired, internalError)
	}
	return &gateway.Gateway{
		Endpoint: "gateway",
		Intents:  intents,
		Fatal: map[uint32]*abi.Result{
			4013: sdk.Refused("QQ refused the intents (close code 4013)"),
			4014: sdk.Refused("the bot has not been granted direct chats and groups, or buttons (close code 4014)"),
			4914: sdk.Refused("the bot is not published, so it can use only the sandbox: see apiRoot (close code 4914)"),
			4915: sdk.Refused("QQ has banned the bot (close code 4915)"),
		},
		Expired:  expired,
		Locate:   locate,
		Dispatch: dispatch,
	}
}

func locate(c *sdk.Call) (string, *abi.Result) {
	address, result := api.Ask(c, sdk.Get("api", "/gateway"), "url")
	return address[0], result
}

func dispatch(_ *sdk.Call, event gateway.Event, heard *abi.Listening) *abi.Result {
	data := event.Data
	heardOf := &abi.Event{Id: data.Get("id").Str, Conversation: &abi.Conversation{}}
	switch event.Type {
	case "C2C_MESSAGE_CREATE", "GROUP_AT_MESSAGE_CREATE", "GROUP_MESSAGE_CREATE":
		author := data.Get("author")
		if author.Get("bot").Bool() {
			return nil
		}
		heardOf.Sender = &abi.Sender{Id: cmp.Or(author.Get("member_openid").Str, author.Get("user_openid").Str), Name: author.Get("username").Str}
		heardOf.Kind = &abi.Event_Post{Post: read(event)}
		heardOf.Conversation.Checkpoint = []byte(heardOf.Id) // each reply names its question
	case "INTERACTION_CREATE":
		if data.Get("type").Int() != buttonInteraction {
			return nil
		}
		// The button spins until it is answered.
		heard.Calls = append(heard.Calls, sdk.Request("api", "PUT", sdk.Path("interactions", heardOf.Id), sdk.Object().Int("code", 0)))
		heardOf.Sender = &abi.Sender{Id: cmp.Or(data.Get("group_member_openid").Str, data.Get("user_openid").Str)}
		heardOf.Kind = &abi.Event_Press{Press: &abi.Press{Data: data.Get("data.resolved.button_data").Str}}
	default:
		return nil
	}
	heardOf.Conversation.Chat = heardOf.Sender.Id
	if group := data.Get("group_openid").Str; group != "" {
		heardOf.Conversation.Chat, heardOf.Conversation.Group = groupPrefix+group, true
	}
	heard.Events = append(heard.Events, heardOf)
	return nil
}

// read finds the mention only in a group that tells the bot everything. Elsewhere QQ has removed it.
func read(event gateway.Event) *abi.Post {
	message := event.Data
	post, mention := &abi.Post{MessageId: message.Get("id").Str}, message.Get("mentions.#(is_you==true)")
	post.Text, _ = sdk.CutMention(message.Get("content").Str, "<@"+mention.Get("id").Str+">")
	post.Addressed = mention.Exists() || event.Type == "GROUP_AT_MESSAGE_CREATE"
	for _, file := range message.Get("attachments").Array() {
		post.Attachments = append(post.Attachments, attachment(file))
	}
	return post
}

func attachment(file gjson.Result) *abi.Attachment {
	address, described := file.Get("url").Str, &abi.File{Name: file.Get("filename").Str, Size: file.Get("size").Uint()}
	if strings.HasPrefix(address, "//") {
		address = "https:" + address
	}
	if kind := file.Get("content_type").Str; strings.Contains(kind, "/") { // and not just "file" or "voice"
		described.ContentType = kind
	}
	return &abi.Attachment{Reference: address, File: described}
}

func (adapter) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	return c.Fetch(&abi.Request{Endpoint: "files", Method: "GET", Url: download.Attachment.Reference})
}

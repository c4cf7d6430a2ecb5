package qqbot

import (
	"hash/fnv"
	"math"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// groupPrefix marks a group's chat, whose openid looks like a user's.
const groupPrefix = "group:"

// mostSerials is how many values of msg_seq one message may try.
const mostSerials = 4

// Types of message.
const (
	textMessage     = 0
	markdownMessage = 2
	typingMessage   = 6
	mediaMessage    = 7
)

// The manifest's replyQuota, groupReplyQuota and typing.lasts.
const (
	directReplies = 4
	groupReplies  = 5
	typingSeconds = 30
)

func (adapter) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	return post(c, a, func() *sdk.JSON {
		if a.Content.Format == abi.PlainFormat {
			return sdk.Object().Int("msg_type", textMessage).Text("content")
		}
		return withKeyboard(sdk.Object().Int("msg_type", markdownMessage).Object("markdown").Text("content").End(), a.Content.Buttons)
	})
}

const otherFile = 4

var fileTypes = map[string]int64{"image/png": 1, "image/jpeg": 1, "video/mp4": 2}

// Media uploads a file, and posts the reference that it is given.
func (adapter) Media(c *sdk.Call, a *abi.Action) *abi.Result {
	upload := sdk.Object().Bool("srv_send_msg", false).Slot("file_data", "", abi.Part_SLOT_FILE)
	if kind, shown := fileTypes[a.File.ContentType]; shown {
		upload.Int("file_type", kind)
	} else {
		upload.Int("file_type", otherFile).Str("file_name", a.File.Name)
	}
	info, result := api.Ask(c, inChat("POST", a, upload, "files"), "file_info")
	if !sdk.IsDone(result) {
		return sdk.Unseen(result)
	}
	return post(c, a, func() *sdk.JSON {
		return sdk.Object().Int("msg_type", mediaMessage).Object("media").Str("file_info", info[0]).End()
	})
}

func (adapter) Delete(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, inChat("DELETE", a, nil, "messages", a.Message.Id))
}

// Typing names no question, so that it cannot use up one of the replies.
func (adapter) Typing(c *sdk.Call, a *abi.Action) *abi.Result {
	body := sdk.Object().Int("msg_type", typingMessage).Object("input_notify").Int("input_type", 1).Int("input_second", typingSeconds)
	return api.Do(c, inChat("POST", a, body, "messages"))
}

func inChat(method string, a *abi.Action, body *sdk.JSON, rest ...string) *abi.Request {
	kind := "users"
	openID, group := strings.CutPrefix(a.Conversation.Chat, groupPrefix)
	if group {
		kind = "groups"
	}
	return sdk.Request("api", method, sdk.Path("v2", kind, openID)+sdk.Path(rest...), body)
}

// post answers the conversation's question while that takes replies, and else writes unprompted.
func post(c *sdk.Call, a *abi.Action, body func() *sdk.JSON) *abi.Result {
	question, replies := string(a.Conversation.Checkpoint), uint32(directReplies)
	if a.Conversation.Group {
		replies = groupReplies
	}
	if question != "" && a.Ordinal <= replies {
		if result := reply(c, a, body); result.Outcome != unanswerable {
			return result
		}
	}
	if a.Repeat {
		return sdk.Refused("an unprompted message has no key, so QQ cannot tell a repeat")
	}
	return settled(api.Create(c, inChat("POST", a, body(), "messages"), "id"))
}

// reply believes "duplicate" only of a repeat. QQ does not say whether an attempt that it refused, as
// for its Markdown, uses up the msg_seq; if so, the text would be taken for delivered.
func reply(c *sdk.Call, a *abi.Action, body func() *sdk.JSON) *abi.Result {
	for n := range int64(mostSerials) {
		message := body().Str("msg_id", string(a.Conversation.Checkpoint)).Int("msg_seq", serial(a.Key)+n)
		result := api.Create(c, inChat("POST", a, message, "messages"), "id")
		if a.Repeat || !sdk.IsDone(result) || !strings.Contains(result.Detail, duplicate) {
			return result
		}
	}
	return sdk.Refused("QQ takes every attempt at this message for a duplicate")
}

// settled turns the adapter's own outcome into one of the ABI's.
func settled(result *abi.Result) *abi.Result {
	if result.Outcome == unanswerable {
		result.Outcome = abi.Outcome_OUTCOME_REFUSED
	}
	return result
}

// serial makes a msg_seq of a key. The action's ordinal would not do: several turns can answer one
// question, and QQ would drop the first message of each later one as a repeat.
func serial(key string) int64 {
	hash := fnv.New32a()
	hash.Write([]byte(key))
	return int64(hash.Sum32()%(math.MaxInt32-mostSerials)) + 1
}

func withKeyboard(body *sdk.JSON, buttons []*abi.Button) *sdk.JSON {
	const callback, anybody = 1, 2
	if len(buttons) == 0 {
		return body
	}
	body.Object("keyboard").Object("content").Array("rows").Object("").Array("buttons")
	for _, b := range buttons {
		body.Object("").Str("id", b.Label).Object("render_data").Str("label", b.Label).Str("visited_label", b.Label).Int("style", 1).End()
		body.Object("action").Int("type", callback).Str("data", b.Data).Str("unsupport_tips", "Answer /approve or /deny.")
		body.Object("permission").Int("type", anybody).End().End().End()
	}
	return body.End().End().End().End().End()
}

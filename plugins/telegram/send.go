package telegram

import (
	"hash/crc32"
	"strconv"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// richFormat is the manifest's format for rich messages.
const richFormat = "rich"

func (adapter) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	body := inThread(a).Flag("disable_notification", a.Silent)
	if a.ReplyTo != "" {
		replyTo(body.Object("reply_parameters"), a).End()
	}
	return post(c, method(richOr("sendRichMessage", "sendMessage", a), message(body, a.Content)))
}

func (adapter) Edit(c *sdk.Call, a *abi.Action) *abi.Result {
	return sdk.Reusable(api.Do(c, method("editMessageText", message(onMessage(a), a.Content))))
}

func (adapter) Delete(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, method("deleteMessage", onMessage(a)))
}

func (adapter) Typing(c *sdk.Call, a *abi.Action) *abi.Result {
	return sdk.Reusable(api.Do(c, method("sendChatAction", inThread(a).Str("action", "typing"))))
}

// StreamStart shows a draft. The bot chooses its id, which must not be 0.
func (adapter) StreamStart(c *sdk.Call, a *abi.Action) *abi.Result {
	id := crc32.ChecksumIEEE([]byte(a.Key))>>1 | 1
	return draft(c, a, strconv.Itoa(int(id)))
}

func (adapter) StreamUpdate(c *sdk.Call, a *abi.Action) *abi.Result {
	return sdk.Reusable(draft(c, a, a.Message.Id))
}

// StreamStop has nothing to do: a draft goes when the next message comes.
func (adapter) StreamStop(*sdk.Call, *abi.Action) *abi.Result { return sdk.Done() }

func draft(c *sdk.Call, a *abi.Action, id string) *abi.Result {
	body := inThread(a).ID("draft_id", id).Flag("can_stop", true).Flag("keep_on_stop", true)
	if result := api.Do(c, method(richOr("sendRichMessageDraft", "sendMessageDraft", a), text(body, a.Content))); !sdk.IsDone(result) {
		return result
	}
	return sdk.Sent(id)
}

// post makes a call that creates a message.
func post(c *sdk.Call, request *abi.Request) *abi.Result {
	return api.Create(c, request, "result.message_id")
}

func richOr(rich, ordinary string, a *abi.Action) string {
	if a.Content.Format == richFormat {
		return rich
	}
	return ordinary
}

func inThread(a *abi.Action) *sdk.JSON {
	return sdk.Object().ID("chat_id", a.Conversation.Chat).ID("message_thread_id", a.Conversation.Thread)
}

func onMessage(a *abi.Action) *sdk.JSON {
	return sdk.Object().ID("chat_id", a.Conversation.Chat).ID("message_id", a.Message.Id)
}

func replyTo(parameters *sdk.JSON, a *abi.Action) *sdk.JSON {
	return parameters.ID("message_id", a.ReplyTo).OptStr("quote", a.Quote).Flag("allow_sending_without_reply", true)
}

// message adds text and buttons. An edit that gives no buttons removes them.
func message(body *sdk.JSON, content *abi.Content) *sdk.JSON {
	if content.Format != richFormat {
		body.Raw("link_preview_options", `{"is_disabled":true}`)
	}
	if len(content.Buttons) > 0 {
		body.Object("reply_markup").Array("inline_keyboard").Array("")
		for _, button := range content.Buttons {
			body.Object("").Str("text", button.Label).Str("callback_data", button.Data).End()
		}
		body.End().End().End()
	}
	return text(body, content)
}

func text(body *sdk.JSON, content *abi.Content) *sdk.JSON {
	if content.Format == richFormat {
		return body.Object("rich_message").Text("html").Flag("skip_entity_detection", true).End()
	}
	return body.Text("text").Array("entities").Spans().End()
}

package signal

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

func (s adapter) Send(c *sdk.Call, a *abi.Action) *abi.Result { return send(c, a, s.callTo("send", a)) }

func (s adapter) Media(c *sdk.Call, a *abi.Action) *abi.Result {
	kind, _, _ := strings.Cut(a.File.ContentType, ";")
	uri := "data:" + kind + ";filename=" + strings.TrimPrefix(sdk.Path(a.File.Name), "/") + ";base64,"
	return send(c, a, s.callTo("send", a).Array("attachments").Slot("", uri, abi.Part_SLOT_FILE).End())
}

func (s adapter) Typing(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, rpc(s.callTo("sendTyping", a).Flag("stop", a.Last)))
}

func (s adapter) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	request := rpc(s.call("getAttachment").Str("id", download.Attachment.Reference))
	request.Save, request.SavePath = true, "result.data"
	return api.Do(c, request)
}

func (s adapter) callTo(method string, a *abi.Action) *sdk.JSON {
	if group, isGroup := strings.CutPrefix(a.Conversation.Chat, groupPrefix); isGroup {
		return s.call(method).Str("groupId", group)
	}
	return s.call(method).Array("recipient").Str("", a.Conversation.Chat).End()
}

func send(c *sdk.Call, a *abi.Action, call *sdk.JSON) *abi.Result {
	call.Text("message").Array("textStyle").Spans().End()
	// It takes both a timestamp and an author to name a message, and only the question's author is known.
	if question, author, _ := strings.Cut(string(a.Conversation.Checkpoint), " "); a.ReplyTo != "" && a.ReplyTo == question {
		call.ID("quoteTimestamp", question).Str("quoteAuthor", author)
	}
	answer, result := api.Ask(c, rpc(call), "result.timestamp", "result.results")
	if !sdk.IsDone(result) {
		return result
	}
	// To send it again would double it for the members who have it.
	if failed := gjson.Get(answer[1], `#(type!="SUCCESS")#.type`).Array(); len(failed) > 0 {
		c.Warnf("a message to %s did not reach %d of its members: %s", a.Conversation.Chat, len(failed), failed[0].Str)
	}
	return sdk.Sent(answer[0])
}

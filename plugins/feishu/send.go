package feishu

import (
	"cmp"
	"slices"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

const maxPictureBytes = 10_000_000

var pictureTypes = []string{"image/jpeg", "image/png", "image/webp", "image/gif", "image/bmp"}

// Send posts a card, because only cards show Markdown and can be edited without end.
func (adapter) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	return post(c, a, a.Key, "interactive", card(a))
}

// Edit changes a card that was streamed by the card's own id, which is the message's checkpoint.
func (adapter) Edit(c *sdk.Call, a *abi.Action) *abi.Result {
	if len(a.Message.Checkpoint) > 0 {
		return changeCard(c, a, "PUT", sequenced(a, 0).Object("card").Str("type", "card_json").Quoted("data", card(a)))
	}
	return api.Do(c, request("PATCH", sdk.Object().Quoted("content", card(a)), "im", "v1", "messages", a.Message.Id))
}

func (adapter) Delete(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, request("DELETE", nil, "im", "v1", "messages", a.Message.Id))
}

// Media uploads a file, and posts the key that it is given.
func (adapter) Media(c *sdk.Call, a *abi.Action) *abi.Result {
	kind, form := "file", []*abi.FormField{sdk.Field("file_type", "stream"), sdk.Field("file_name", a.File.Name)}
	if slices.Contains(pictureTypes, a.File.ContentType) && a.File.Size <= maxPictureBytes {
		kind, form = "image", []*abi.FormField{sdk.Field("image_type", "message")}
	}
	upload := request("POST", nil, "im", "v1", kind+"s")
	upload.Form = append(slices.Clip(form), sdk.FileField(kind, a.File))
	key, result := api.Ask(c, upload, "data."+kind+"_key")
	if !sdk.IsDone(result) {
		return sdk.Unseen(result)
	}
	return post(c, a, a.Key, kind, sdk.Object().Str(kind+"_key", key[0]))
}

// post sends a message. The only way into a thread is to reply to a message in it.
func post(c *sdk.Call, a *abi.Action, uuid, kind string, content *sdk.JSON) *abi.Result {
	const id = "data.message_id"
	to := a.Conversation
	body := sdk.Object().Str("msg_type", kind).Quoted("content", content).Str("uuid", uuid)
	if parent := cmp.Or(a.ReplyTo, to.Thread); parent != "" {
		return api.Create(c, request("POST", body.Flag("reply_in_thread", to.Thread != ""), "im", "v1", "messages", parent, "reply"), id)
	}
	send := request("POST", body.Str("receive_id", to.Chat), "im", "v1", "messages")
	send.Query = sdk.Pairs("receive_id_type", "chat_id")
	return api.Create(c, send, id)
}

// emptyCard leaves the card's list of elements open.
func emptyCard(streaming bool) *sdk.JSON {
	body := sdk.Object().Str("schema", "2.0").Object("config").Flag("update_multi", true).Flag("streaming_mode", streaming).End()
	return body.Object("body").Array("elements")
}

// card shows an action's text and buttons. A press does not say what kind of chat it came from,
// so each button does.
func card(a *abi.Action) *sdk.JSON {
	body := emptyCard(false).Object("")
	if a.Content.Format == abi.PlainFormat {
		body.Str("tag", "div").Object("text").Str("tag", "plain_text").Plain("content").End().End()
	} else {
		body.Str("tag", "markdown").Text("content").End()
	}
	style := "primary"
	for _, b := range a.Content.Buttons {
		body.Object("").Str("tag", "button").Str("type", style).Object("text").Str("tag", "plain_text").Str("content", b.Label).End()
		body.Array("behaviors").Object("").Str("type", "callback").Object("value")
		body.Str("button", b.Data).Flag("group", a.Conversation.Group).OptStr("thread", a.Conversation.Thread).End().End().End().End()
		style = "default"
	}
	return body
}

package msteams

import (
	"cmp"
	"slices"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// threadMark joins a channel's id and a post's into the id of the post's thread.
const threadMark = ";messageid="

var pictureTypes = []string{"image/png", "image/jpeg", "image/gif"}

func (adapter) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	return act(c, a, "POST", message(a.Content))
}

func (adapter) Edit(c *sdk.Call, a *abi.Action) *abi.Result {
	return act(c, a, "PUT", message(a.Content), a.Message.Id)
}

func (adapter) Delete(c *sdk.Call, a *abi.Action) *abi.Result {
	return act(c, a, "DELETE", nil, a.Message.Id)
}

func (adapter) Typing(c *sdk.Call, a *abi.Action) *abi.Result {
	return act(c, a, "POST", sdk.Object().Str("type", "typing"))
}

// Media sends a picture inline. Any other file would have to go to the reader's OneDrive.
func (adapter) Media(c *sdk.Call, a *abi.Action) *abi.Result {
	kind := a.File.ContentType
	if !slices.Contains(pictureTypes, kind) {
		return sdk.Refused("Teams takes only PNG, JPEG and GIF pictures from a bot")
	}
	body := sdk.Object().Str("type", "message").Array("attachments").Object("").Str("name", a.File.Name).Str("contentType", kind)
	return act(c, a, "POST", body.Slot("contentUrl", "data:"+kind+";base64,", abi.Part_SLOT_FILE))
}

func (adapter) StreamStart(c *sdk.Call, a *abi.Action) *abi.Result {
	return act(c, a, "POST", step(a, ""))
}

func (adapter) StreamUpdate(c *sdk.Call, a *abi.Action) *abi.Result {
	return withoutID(act(c, a, "POST", step(a, a.Message.Id)))
}

// StreamStop needs text even for a stream that showed only a status line, which the host then deletes.
func (adapter) StreamStop(c *sdk.Call, a *abi.Action) *abi.Result {
	body := sdk.Object().Str("type", "message").Str("text", "…")
	if a.Content.GetLength() > 0 {
		body = withText("message", a.Content)
	}
	return withoutID(act(c, a, "POST", streamInfo(body, a.Message.Id, "final")))
}

// withoutID keeps the stream's own id, whatever the answer to a later step names.
func withoutID(result *abi.Result) *abi.Result {
	result.Message = nil
	return result
}

// act calls the conversation's activities, or one of them. A conversation that has never written
// is tried at the service that the bot last heard from.
func act(c *sdk.Call, a *abi.Action, method string, body *sdk.JSON, activity ...string) *abi.Result {
	id := a.Conversation.Chat
	if a.Conversation.Thread != "" {
		id += threadMark + a.Conversation.Thread
	}
	request := sdk.Request("connector", method, sdk.Path("v3", "conversations", id, "activities")+sdk.Path(activity...), body)
	if request.Url = cmp.Or(string(a.Conversation.Checkpoint), string(c.Checkpoint)); request.Url == "" {
		return sdk.Refused("Teams has not yet said where to send: write to the bot first")
	}
	return api.Create(c, request, "id")
}

func withText(kind string, content *abi.Content) *sdk.JSON {
	format := "markdown"
	if content.Format == abi.PlainFormat {
		format = "plain"
	}
	return sdk.Object().Str("type", kind).Text("text").Str("textFormat", format)
}

// message puts text that has buttons inside their card. Teams would split text and a card into two
// messages, which could not be edited.
func message(content *abi.Content) *sdk.JSON {
	if len(content.Buttons) == 0 {
		return withText("message", content)
	}
	body := sdk.Object().Str("type", "message").Array("attachments").Object("").Str("contentType", "application/vnd.microsoft.card.adaptive")
	body.Object("content").Str("type", "AdaptiveCard").Str("version", "1.4")
	body.Array("body").Object("").Str("type", "RichTextBlock")
	body.Array("inlines").Object("").Str("type", "TextRun").Plain("text").End().End()
	body.End().End().Array("actions")
	for _, b := range content.Buttons {
		body.Object("").Str("type", "Action.Submit").Str("title", b.Label).Object("data").Str("button", b.Data).End().End()
	}
	return body
}

// step shows the text so far, or a status line, which has no markup.
func step(a *abi.Action, stream string) *sdk.JSON {
	body, kind := withText("typing", a.Content), "streaming"
	if a.Content.Status {
		body, kind = sdk.Object().Str("type", "typing").Plain("text"), "informative"
	}
	return streamInfo(body, stream, kind).Int("streamSequence", int64(a.Sequence))
}

func streamInfo(body *sdk.JSON, stream, kind string) *sdk.JSON {
	return body.Array("entities").Object("").Str("type", "streaminfo").OptStr("streamId", stream).Str("streamType", kind)
}

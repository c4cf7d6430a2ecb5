package whatsapp

import (
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

const (
	maxButtonText = 1024
	maxImageBytes = 5_000_000
	maxClipBytes  = 16_000_000
)

func (adapter) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	buttons := a.Content.GetButtons()
	if len(buttons) == 0 {
		return send(c, message(a, "text").Text("body").Bool("preview_url", false))
	}
	if a.Content.Length > maxButtonText {
		return sdk.Failed(abi.Outcome_OUTCOME_TOO_LONG, "a message with buttons has at most 1,024 characters")
	}
	question := message(a, "interactive").Str("type", "button").Object("body").Text("text").End().Object("action").Array("buttons")
	for _, b := range buttons {
		question.Object("").Str("type", "reply").Object("reply").Str("id", b.Data).Str("title", b.Label).End().End()
	}
	return send(c, question)
}

func (adapter) Media(c *sdk.Call, a *abi.Action) *abi.Result {
	contentType, _, _ := strings.Cut(a.File.ContentType, ";")
	upload := sdk.Request("number", "POST", "/media", nil)
	upload.Form = []*abi.FormField{sdk.Field("messaging_product", "whatsapp"), sdk.Field("type", contentType), sdk.FileField("file", a.File)}
	id, result := api.Ask(c, upload, "id")
	if !sdk.IsDone(result) {
		return sdk.Unseen(result)
	}
	captioned := a.Content.GetLength() > 0
	kind := mediaKind(contentType, a.File.Size, captioned)
	media := message(a, kind).Str("id", id[0])
	if kind == "document" {
		media.Str("filename", a.File.Name)
	}
	if captioned {
		media.Text("caption")
	}
	return send(c, media)
}

// mediaKind makes a document of whatever WhatsApp would not play or show. Audio has no caption.
func mediaKind(contentType string, size uint64, captioned bool) string {
	switch contentType {
	case "image/jpeg", "image/png":
		if size <= maxImageBytes {
			return "image"
		}
	case "video/mp4", "video/3gpp":
		if size <= maxClipBytes {
			return "video"
		}
	case "audio/aac", "audio/amr", "audio/mpeg", "audio/mp4", "audio/ogg":
		if size <= maxClipBytes && !captioned {
			return "audio"
		}
	}
	return "document"
}

// Typing marks the question as read, which is the only way to show it.
func (adapter) Typing(c *sdk.Call, a *abi.Action) *abi.Result {
	question := string(a.Conversation.Checkpoint)
	if question == "" {
		return sdk.Done()
	}
	status := sdk.Object().Str("messaging_product", "whatsapp").Str("status", "read").Str("message_id", question)
	return api.Do(c, sdk.Request("number", "POST", "/messages", status.Raw("typing_indicator", `{"type":"text"}`)))
}

func (adapter) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	address, result := api.Ask(c, sdk.Get("media", sdk.Path(download.Attachment.Reference)), "url")
	if !sdk.IsDone(result) {
		return result
	}
	return c.Fetch(&abi.Request{Endpoint: "files", Method: "GET", Url: address[0]})
}

// message starts a message, and leaves the object of its kind open.
func message(a *abi.Action, kind string) *sdk.JSON {
	body := sdk.Object().Str("messaging_product", "whatsapp").Str("recipient_type", "individual")
	if chat := a.Conversation.Chat; strings.Contains(chat, ".") {
		body.Str("recipient", chat) // a business-scoped id, such as US.1349
	} else {
		body.Str("to", chat)
	}
	if a.ReplyTo != "" {
		body.Object("context").Str("message_id", a.ReplyTo).End()
	}
	return body.Str("type", kind).Object(kind)
}

func send(c *sdk.Call, message *sdk.JSON) *abi.Result {
	return api.Create(c, sdk.Request("number", "POST", "/messages", message), "messages.0.id")
}

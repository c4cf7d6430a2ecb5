package telegram

import (
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// medium is a way to send a file: a method, and its field for the file.
type medium struct{ method, field string }

var (
	document = medium{"sendDocument", "document"}
	photo    = medium{"sendPhoto", "photo"}

	// media holds the types of file that Telegram shows or plays in the chat.
	media = map[string]medium{
		"image/jpeg": photo,
		"image/png":  photo,
		"image/webp": photo,
		"video/mp4":  {"sendVideo", "video"},
		"audio/mpeg": {"sendAudio", "audio"},
		"audio/mp4":  {"sendAudio", "audio"},
		"audio/ogg":  {"sendVoice", "voice"},
	}
)

const maxPhotoBytes = 10_000_000

// Media falls back on a document, since Telegram refuses photos of odd shapes and users can refuse
// voice messages.
func (adapter) Media(c *sdk.Call, a *abi.Action) *abi.Result {
	if best, ok := media[a.File.ContentType]; ok && (best != photo || a.File.Size <= maxPhotoBytes) {
		if result := upload(c, a, best); !sdk.IsRefused(result) {
			return result
		}
	}
	return upload(c, a, document)
}

func upload(c *sdk.Call, a *abi.Action, as medium) *abi.Result {
	form := []*abi.FormField{sdk.Field("chat_id", a.Conversation.Chat)}
	if a.Conversation.Thread != "" {
		form = append(form, sdk.Field("message_thread_id", a.Conversation.Thread))
	}
	if a.ReplyTo != "" {
		form = append(form, &abi.FormField{Name: "reply_parameters", Value: replyTo(sdk.Object(), a).Parts()})
	}
	if a.Content.GetLength() > 0 {
		// A caption cannot be rich, so it is always plain text with whatever spans there are.
		form = append(form,
			&abi.FormField{Name: "caption", Value: []*abi.Part{{Slot: abi.Part_SLOT_PLAIN}}},
			&abi.FormField{Name: "caption_entities", Value: sdk.Array().Spans().Parts()})
	}
	form = append(form, sdk.FileField(as.field, a.File))
	request := method(as.method, nil)
	request.Form = form
	return post(c, request)
}

func (adapter) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	path, result := api.Ask(c, method("getFile", sdk.Object().Str("file_id", download.Attachment.Reference)), "result.file_path")
	if !sdk.IsDone(result) {
		return result
	}
	return c.Fetch(sdk.Get("files", sdk.Path(strings.Split(path[0], "/")...)))
}

package matrix

import (
	"cmp"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

const typingMs = 30_000

func (adapter) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Create(c, send(a, relate(text(sdk.Object(), a, textType(a)), a)), "event_id")
}

// Edit sends a replacement. Its own body is for clients that show no replacements.
func (adapter) Edit(c *sdk.Call, a *abi.Action) *abi.Result {
	if failure := missing(c, a); failure != nil {
		return failure
	}
	edit := sdk.Object().Str("msgtype", textType(a)).Slot("body", "* ", abi.Part_SLOT_PLAIN).Raw("m.mentions", "{}")
	text(edit.Object("m.new_content"), a, textType(a)).End()
	edit.Object("m.relates_to").Str("rel_type", "m.replace").Str("event_id", a.Message.Id)
	return api.Do(c, send(a, edit))
}

func (adapter) Delete(c *sdk.Call, a *abi.Action) *abi.Result {
	if failure := missing(c, a); failure != nil {
		return failure
	}
	return api.Do(c, sdk.Request("client", "PUT", inRoom(a.Conversation.Chat, "redact", a.Message.Id, a.Key), sdk.Object()))
}

// missing fails an action whose message has been redacted. The server would take an edit of it,
// and nobody would see that. A 404 proves nothing, since reads can lag behind a send.
func missing(c *sdk.Call, a *abi.Action) *abi.Result {
	kind, result := api.Ask(c, sdk.Get("client", inRoom(a.Conversation.Chat, "event", a.Message.Id)), "content.msgtype")
	switch {
	case sdk.IsDone(result) && kind[0] == "":
		return sdk.Failed(abi.Outcome_OUTCOME_GONE, "the message was redacted")
	case sdk.IsDone(result) || sdk.IsRefused(result):
		return nil
	}
	return result
}

func (adapter) Media(c *sdk.Call, a *abi.Action) *abi.Result {
	file := a.File
	uri, result := api.Ask(c, &abi.Request{
		Endpoint: "media", Method: "POST", Path: "/media/v3/upload", Query: sdk.Pairs("filename", file.Name),
		Headers: sdk.Pairs("Content-Type", file.ContentType), Body: []*abi.Part{{Slot: abi.Part_SLOT_FILE}},
	}, "content_uri")
	if !sdk.IsDone(result) {
		return sdk.Unseen(result)
	}
	kind := "m.file"
	if family, _, _ := strings.Cut(file.ContentType, "/"); family == "image" || family == "audio" || family == "video" {
		kind = "m." + family
	}
	content := sdk.Object().Str("url", uri[0]).Str("filename", file.Name)
	content.Object("info").Str("mimetype", file.ContentType).Int("size", int64(file.Size)).End()
	if a.Content.GetLength() > 0 {
		text(content, a, kind)
	} else {
		content.Str("msgtype", kind).Str("body", file.Name).Raw("m.mentions", "{}")
	}
	return api.Create(c, send(a, relate(content, a)), "event_id")
}

func (adapter) Typing(c *sdk.Call, a *abi.Action) *abi.Result {
	bot := restore(c.Checkpoint).bot
	if bot == "" {
		id, result := api.Ask(c, whoami(), "user_id")
		if !sdk.IsDone(result) {
			return result
		}
		bot = id[0]
	}
	state := sdk.Object().Bool("typing", !a.Last).Int("timeout", typingMs)
	return api.Do(c, sdk.Request("client", "PUT", inRoom(a.Conversation.Chat, "typing", bot), state))
}

func (adapter) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	server, id, _ := strings.Cut(strings.TrimPrefix(download.Attachment.Reference, "mxc://"), "/")
	return c.Fetch(sdk.Get("media", "/client/v1/media/download"+sdk.Path(server, id)))
}

func send(a *abi.Action, content *sdk.JSON) *abi.Request {
	return sdk.Request("client", "PUT", inRoom(a.Conversation.Chat, "send", "m.room.message", a.Key), content)
}

// textType makes a silent message a notice, which the default push rules let pass without a sound.
func textType(a *abi.Action) string {
	if a.Silent {
		return "m.notice"
	}
	return "m.text"
}

// text adds the action's text. With m.mentions empty, no name in it pings. With the list of previews
// empty, a client that knows MSC4095 has no link fetched.
func text(content *sdk.JSON, a *abi.Action, kind string) *sdk.JSON {
	content.Str("msgtype", kind).Plain("body").Raw("m.mentions", "{}").Raw("com.beeper.linkpreviews", "[]")
	if a.Content.Format == abi.PlainFormat {
		return content
	}
	return content.Str("format", "org.matrix.custom.html").Text("formatted_body")
}

// relate puts a new message in its thread, or makes it a reply. To a client without threads, a
// message in one looks like a reply to the event in the conversation's checkpoint.
func relate(content *sdk.JSON, a *abi.Action) *sdk.JSON {
	thread, target := a.Conversation.Thread, a.ReplyTo
	if thread == "" && target == "" {
		return content
	}
	content.Object("m.relates_to")
	if thread != "" {
		content.Str("rel_type", "m.thread").Str("event_id", thread).Bool("is_falling_back", target == "")
		target = cmp.Or(target, string(a.Conversation.Checkpoint), thread)
	}
	return content.Object("m.in_reply_to").Str("event_id", target).End().End()
}

package slack

import (
	"strconv"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

const (
	// streamFormat is the manifest's format for streams, which an ended stream may keep when it is edited.
	streamFormat = "markdown"
	// sectionLimit is the most text that fits above buttons.
	sectionLimit = 3000
)

func (adapter) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	body := inThread("channel", a).Bool("unfurl_links", false).Bool("unfurl_media", false)
	body.Object("metadata").Str("event_type", "openclawd_message").Object("event_payload").Str("key", a.Key).End().End()
	return show(c, "chat.postMessage", body, a.Content)
}

func (adapter) Edit(c *sdk.Call, a *abi.Action) *abi.Result {
	result := show(c, "chat.update", onMessage(a), a.Content)
	result.Reusable = len(a.Content.Buttons) == 0 // above buttons, the text's length counts
	return result
}

func (adapter) Delete(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, method("chat.delete", onMessage(a)))
}

// Typing sets the assistant's status, which an empty one clears.
func (adapter) Typing(c *sdk.Call, a *abi.Action) *abi.Result {
	status := "is typing…"
	if a.Last {
		status = ""
	}
	return api.Do(c, method("assistant.threads.setStatus", inThread("channel_id", a).Str("status", status)))
}

func inThread(channelField string, a *abi.Action) *sdk.JSON {
	return sdk.Object().Str(channelField, a.Conversation.Chat).OptStr("thread_ts", a.Conversation.Thread)
}

func onMessage(a *abi.Action) *sdk.JSON {
	return sdk.Object().Str("channel", a.Conversation.Chat).Str("ts", a.Message.Id)
}

// show posts or updates a message. Without parse "none", an update would turn @here into a ping.
func show(c *sdk.Call, name string, body *sdk.JSON, content *abi.Content) *abi.Result {
	body.Str("parse", "none")
	switch {
	case content.Format == streamFormat:
		body.Text("markdown_text")
	case len(content.Buttons) == 0:
		body.Text("text").Raw("blocks", "[]")
	case content.Length > sectionLimit:
		return sdk.Failed(abi.Outcome_OUTCOME_TOO_LONG, "the text is too long to stand above buttons")
	default:
		withButtons(body.Text("text").Array("blocks"), content.Buttons)
	}
	return api.Create(c, method(name, body), "ts")
}

func withButtons(blocks *sdk.JSON, buttons []*abi.Button) {
	blocks.Object("").Str("type", "section").Object("text").Str("type", "mrkdwn").Text("text").Flag("verbatim", true).End().End()
	blocks.Object("").Str("type", "actions").Array("elements")
	for i, button := range buttons {
		blocks.Object("").Str("type", "button").Str("action_id", "button"+strconv.Itoa(i)).Str("value", button.Data)
		blocks.Object("text").Str("type", "plain_text").Str("text", button.Label).End().End()
	}
}

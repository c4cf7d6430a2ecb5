package slack

import (
	"cmp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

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
	return show(c, "chat.update", onMessage(a), a.Content)
}

func (adapter) Delete(c *sdk.Call, a *abi.Action) *abi.Result {
	return perform(c, method("chat.delete", onMessage(a)))
}

// Typing sets the assistant's status, which an empty one clears.
func (adapter) Typing(c *sdk.Call, a *abi.Action) *abi.Result {
	status := "is typing…"
	if a.Last {
		status = ""
	}
	return perform(c, method("assistant.threads.setStatus", inThread("channel_id", a).Str("status", status)))
}

// inThread addresses a new message. Slack's only kind of reply is a thread under the question.
func inThread(channelField string, a *abi.Action) *sdk.JSON {
	return sdk.Object().Str(channelField, a.Conversation.Chat).OptStr("thread_ts", cmp.Or(a.Conversation.Thread, a.ReplyTo))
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
	return post(c, method(name, body))
}

func withButtons(blocks *sdk.JSON, buttons []*abi.Button) {
	blocks.Object("").Str("type", "section").Object("text").Str("type", "mrkdwn").Text("text").Flag("verbatim", true).End().End()
	blocks.Object("").Str("type", "actions").Array("elements")
	for i, button := range buttons {
		blocks.Object("").Str("type", "button").Str("action_id", "button"+strconv.Itoa(i)).Str("value", button.Data)
		blocks.Object("text").Str("type", "plain_text").Str("text", button.Label).End().End()
	}
}

// post makes a call whose answer names a message.
func post(c *sdk.Call, request *abi.Request) *abi.Result {
	message, failure := do(c, request, "ts")
	return cmp.Or(failure, sdk.Sent(message[0]))
}

const (
	// lookBack is how long before the first attempt a look-up starts to read, whatever the clocks say.
	lookBack = time.Minute
	// clockSkew is how far Slack's clock is taken to differ from the host's, where time is the only sign.
	clockSkew = 2 * time.Second
)

// LookUp finds a message by the key in its metadata. Neither a stream nor a file can carry one: the
// bot's stream that has been open since the attempt is taken for the one, and after any other
// message without a key the question stays open.
func (adapter) LookUp(c *sdk.Call, a *abi.Action) *abi.Result {
	since := time.UnixMilli(a.SinceMs)
	request := sdk.Request("api", "GET", "/conversations.history", nil)
	if a.Conversation.Thread != "" {
		request.Path = "/conversations.replies"
	}
	request.Query = sdk.Pairs("channel", a.Conversation.Chat, "ts", a.Conversation.Thread,
		"oldest", strconv.FormatInt(since.Add(-lookBack).Unix(), 10), "include_all_metadata", "true", "limit", "200")
	history, failure := do(c, request, "messages", "has_more")
	if failure != nil {
		return failure
	}

	bot, uncertain, openStream := restore(c.Checkpoint), history[1] == "true", ""
	for _, m := range gjson.Parse(history[0]).Array() {
		key, recent := m.Get("metadata.event_payload.key").Str, m.Get("ts").Float() >= float64(since.Add(-clockSkew).UnixMilli())/1000
		switch {
		case key == a.Key:
			return sdk.Sent(m.Get("ts").Str)
		case key != "" || !recent || m.Get("user").Str != bot.user:
		case m.Get("streaming_state").Str == "in_progress":
			openStream = m.Get("ts").Str
		default:
			uncertain = true
		}
	}
	switch {
	case openStream != "":
		return sdk.Sent(openStream)
	case uncertain:
		return sdk.Refused("Slack's history does not tell whether the message arrived")
	}
	return sdk.Failed(abi.Outcome_OUTCOME_GONE, "")
}

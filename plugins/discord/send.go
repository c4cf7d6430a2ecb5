package discord

import (
	"cmp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// Flags of a message.
const (
	suppressEmbeds        = 1 << 2
	suppressNotifications = 1 << 12
)

// Types of component, and styles of button.
const (
	actionRow       = 1
	button          = 2
	primaryButton   = 1
	secondaryButton = 2
)

func (adapter) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Create(c, inChannel("POST", a, newMessage(a), "messages"), "id")
}

func (adapter) Media(c *sdk.Call, a *abi.Action) *abi.Result {
	payload := newMessage(a).Array("attachments").Object("").Str("id", "0").Str("filename", a.File.Name)
	request := inChannel("POST", a, nil, "messages")
	request.Form = []*abi.FormField{
		{Name: "payload_json", Value: payload.Parts(), ContentType: "application/json"},
		sdk.FileField("files[0]", a.File),
	}
	return api.Create(c, request, "id")
}

func (adapter) Edit(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, inChannel("PATCH", a, message(a.Content, suppressEmbeds), "messages", a.Message.Id))
}

func (adapter) Delete(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, inChannel("DELETE", a, nil, "messages", a.Message.Id))
}

func (adapter) Typing(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, inChannel("POST", a, nil, "typing"))
}

func (adapter) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	return c.Fetch(&abi.Request{Endpoint: "cdn", Method: "GET", Url: download.Attachment.Reference})
}

// inChannel builds a call under the action's channel. A thread is a channel of its own.
func inChannel(method string, a *abi.Action, body *sdk.JSON, rest ...string) *abi.Request {
	channel := cmp.Or(a.Conversation.Thread, a.Conversation.Chat)
	return sdk.Request("api", method, sdk.Path("channels", channel)+sdk.Path(rest...), body)
}

func newMessage(a *abi.Action) *sdk.JSON {
	flags := int64(suppressEmbeds)
	if a.Silent {
		flags |= suppressNotifications
	}
	body := message(a.Content, flags).Str("nonce", a.Key).Flag("enforce_nonce", true)
	if a.ReplyTo != "" {
		body.Object("message_reference").Str("message_id", a.ReplyTo).Bool("fail_if_not_exists", false).End()
	}
	return body
}

// message holds what sends and edits share. Discord parses every edit afresh, so each must forbid
// pings and embeds again.
func message(content *abi.Content, flags int64) *sdk.JSON {
	body := sdk.Object().Text("content").Raw("allowed_mentions", `{"parse":[]}`).Int("flags", flags).Array("components")
	if buttons := content.GetButtons(); len(buttons) > 0 {
		body.Object("").Int("type", actionRow).Array("components")
		style := int64(primaryButton)
		for _, b := range buttons {
			body.Object("").Int("type", button).Int("style", style).Str("label", b.Label).Str("custom_id", b.Data).End()
			style = secondaryButton
		}
		body.End().End()
	}
	return body.End()
}

const (
	historyPage = 100
	// clockSkew is how far Discord's clock is taken to differ from the host's, at most.
	clockSkew = 5 * time.Second
	// epochMs is the time from which the upper bits of an id count milliseconds.
	epochMs   = 1420070400000
	timeShift = 22
)

// LookUp reads the history since the first attempt. History need not carry nonces, so a bot's
// message that has none leaves the question open, and the look-up is refused.
func (adapter) LookUp(c *sdk.Call, a *abi.Action) *abi.Result {
	first := max(a.SinceMs-clockSkew.Milliseconds()-epochMs, 0) << timeShift
	request := inChannel("GET", a, nil, "messages")
	request.Query = sdk.Pairs("after", strconv.FormatInt(first, 10), "limit", strconv.Itoa(historyPage))
	r := c.HTTP(request)
	if !sdk.OK(r) {
		return sdk.Outcome(r)
	}
	history := gjson.ParseBytes(r.Body).Array()
	uncertain := len(history) == historyPage
	for _, m := range history {
		if m.Get("nonce").String() == a.Key {
			return sdk.Sent(m.Get("id").Str)
		}
		uncertain = uncertain || m.Get("author.bot").Bool() && !m.Get("nonce").Exists()
	}
	if uncertain {
		return sdk.Refused("Discord's history does not tell whether the message arrived")
	}
	return sdk.Failed(abi.Outcome_OUTCOME_GONE, "")
}

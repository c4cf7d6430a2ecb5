package telegram

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

const (
	allowedUpdates = `["message","callback_query","stopped_message_generation"]`
	pollSeconds    = 50 // the longest that Telegram holds a poll
	statusConflict = 409
)

// bot is the account's checkpoint.
type bot struct {
	id, username string
	offset       int64 // of the next update; asking for it acknowledges those before
}

func restore(checkpoint []byte) bot {
	saved := gjson.ParseBytes(checkpoint)
	return bot{saved.Get("id").String(), saved.Get("username").Str, saved.Get("offset").Int()}
}

func (b bot) checkpoint() []byte {
	return sdk.Object().Str("id", b.id).Str("username", b.username).Int("offset", b.offset).Bytes()
}

func (b bot) poll() *abi.Subscription {
	body := sdk.Object().Int("offset", b.offset).Int("timeout", pollSeconds).Raw("allowed_updates", allowedUpdates)
	return &abi.Subscription{
		Kind:    abi.Subscription_KIND_POLL,
		Request: method("getUpdates", body),
		Ignore:  []*abi.Filter{sdk.Where("ok", "true", "result", "[]")},
	}
}

// Connect learns the bot's name and chooses between polling and the webhook, which exclude each
// other. Updates that are waiting survive the choice.
func (t adapter) Connect(c *sdk.Call, connect *abi.Connect) *abi.Result {
	user, result := api.Ask(c, method("getMe", sdk.Object()), "result")
	if !sdk.IsDone(result) {
		return result
	}
	me := restore([]byte(user[0]))
	if before := restore(c.Checkpoint); before.id == me.id { // another bot's offset would skip updates
		me.offset = before.offset
	}

	subscription := me.poll()
	switch {
	case t.settings["inbound"] == "webhook" && !t.settings.Has("webhookUrl"):
		return sdk.Refused(`inbound = "webhook" needs a public address for webhooks`)
	case t.settings["inbound"] == "webhook":
		// The host adds the address and its secret.
		result = api.Do(c, sdk.Request("webhook", "POST", "/setWebhook", sdk.Object().Raw("allowed_updates", allowedUpdates)))
		subscription = &abi.Subscription{Kind: abi.Subscription_KIND_WEBHOOK}
	case connect.Code == statusConflict: // the last poll may have met a webhook
		result = api.Do(c, method("deleteWebhook", sdk.Object()))
	}
	if !sdk.IsDone(result) {
		return result
	}
	return sdk.Listen(&abi.Listening{Checkpoint: me.checkpoint(), Subscription: subscription})
}

func (adapter) Receive(c *sdk.Call, received *abi.Receive) *abi.Result {
	me, data, heard := restore(c.Checkpoint), gjson.ParseBytes(received.Data), &abi.Listening{}
	if received.Webhook && me.id == "" {
		return sdk.Failed(abi.Outcome_OUTCOME_UNAVAILABLE, "the bot does not yet know its own name")
	}
	if received.Webhook {
		me.hear(data, heard)
		return sdk.Listen(heard)
	}
	if result := api.Polled(received); !sdk.IsDone(result) {
		return result
	}
	updates := data.Get("result")
	if !updates.IsArray() {
		return sdk.Failed(abi.Outcome_OUTCOME_UNAVAILABLE, "the answer to a poll is not Telegram's: check apiRoot, and any proxy")
	}
	for _, update := range updates.Array() {
		me.hear(update, heard)
		me.offset = update.Get("update_id").Int() + 1
	}
	heard.Checkpoint, heard.Subscription = me.checkpoint(), me.poll()
	return sdk.Listen(heard)
}

// hear adds what an update means, if anything.
func (b bot) hear(update gjson.Result, heard *abi.Listening) {
	var event *abi.Event
	if message := update.Get("message"); message.Exists() {
		event = b.post(message)
	} else if query := update.Get("callback_query"); query.Exists() {
		event = press(query)
		// The button spins until its press is answered.
		heard.Calls = append(heard.Calls, method("answerCallbackQuery", sdk.Object().Str("callback_query_id", query.Get("id").Str)))
	} else if stopped := update.Get("stopped_message_generation"); stopped.Exists() {
		event = stop(stopped)
	}
	if event != nil {
		event.Id = b.id + ":" + update.Get("update_id").Raw
		heard.Events = append(heard.Events, event)
	}
}

func press(query gjson.Result) *abi.Event {
	return &abi.Event{
		Conversation: conversation(query.Get("message")),
		Sender:       sender(query.Get("from")),
		Kind:         &abi.Event_Press{Press: &abi.Press{Data: query.Get("data").Str}},
	}
}

// stop comes from a private chat, whose id is its user's.
func stop(stopped gjson.Result) *abi.Event {
	return &abi.Event{
		Conversation: &abi.Conversation{Chat: stopped.Get("chat.id").Raw, Thread: stopped.Get("message_thread_id").Raw},
		Sender:       sender(stopped.Get("chat")),
		Kind:         &abi.Event_Stop{Stop: true},
	}
}

func conversation(message gjson.Result) *abi.Conversation {
	chat := message.Get("chat")
	where := &abi.Conversation{Chat: chat.Get("id").Raw, Group: chat.Get("type").Str != "private"}
	if message.Get("is_topic_message").Bool() { // a mere chain of replies has a thread id too
		where.Thread = message.Get("message_thread_id").Raw
	}
	return where
}

func sender(who gjson.Result) *abi.Sender {
	return &abi.Sender{Id: who.Get("id").Raw, Name: cmp.Or(who.Get("first_name").Str, who.Get("title").Str)}
}

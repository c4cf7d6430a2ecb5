// Package adapter is the channel plugin for mychat.
//
// Each method turns one operation into HTTP calls, which the host makes, and names the outcome.
package adapter

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

type adapter struct{}

// New returns the adapter of one account.
func New(sdk.Settings) sdk.Adapter { return adapter{} }

// Send posts a message. Text("text") is a slot, which the host fills with the rendered reply.
func (adapter) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	body := sdk.Object().Text("text").Str("key", a.Key).OptStr("replyTo", a.ReplyTo)
	return api.Create(c, sdk.Request("api", "POST", sdk.Path("chats", a.Conversation.Chat, "messages"), body), "id")
}

// Edit is what makes a reply stream.
func (adapter) Edit(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, sdk.Request("api", "PATCH", messagePath(a), sdk.Object().Text("text")))
}

// Delete removes a preview that is no longer wanted.
func (adapter) Delete(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, sdk.Request("api", "DELETE", messagePath(a), nil))
}

// Typing shows that the bot is writing.
func (adapter) Typing(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, sdk.Request("api", "POST", sdk.Path("chats", a.Conversation.Chat, "typing"), nil))
}

// Check tries the token, and names the bot.
func (adapter) Check(c *sdk.Call, _ *abi.Check) *abi.Result {
	return api.Check(c, sdk.Get("api", "/me"), "id")
}

// Connect names the long poll that the host is to hold open.
func (adapter) Connect(c *sdk.Call, _ *abi.Connect) *abi.Result {
	return sdk.Listen(&abi.Listening{Subscription: poll(string(c.Checkpoint))})
}

// Receive reads a poll's response. The cursor goes in the checkpoint, since an instance remembers nothing.
func (adapter) Receive(_ *sdk.Call, received *abi.Receive) *abi.Result {
	if result := api.Polled(received); !sdk.IsDone(result) {
		return result
	}
	page := gjson.ParseBytes(received.Data)
	cursor := page.Get("cursor").Str
	heard := &abi.Listening{Checkpoint: []byte(cursor), Subscription: poll(cursor)}
	for _, message := range page.Get("events").Array() {
		heard.Events = append(heard.Events, event(message))
	}
	return sdk.Listen(heard)
}

func poll(cursor string) *abi.Subscription {
	request := sdk.Get("api", "/events", "after", cursor)
	// An empty page does not wake the plugin.
	return &abi.Subscription{Kind: abi.Subscription_KIND_POLL, Request: request, Ignore: []*abi.Filter{sdk.Where("events", "[]")}}
}

func event(message gjson.Result) *abi.Event {
	id := message.Get("id").Str
	post := &abi.Post{MessageId: id, Text: message.Get("text").Str, Addressed: message.Get("toBot").Bool()}
	return &abi.Event{
		Id:           id,
		Conversation: &abi.Conversation{Chat: message.Get("chat").Str, Group: message.Get("group").Bool()},
		Sender:       &abi.Sender{Id: message.Get("sender").Str},
		Kind:         &abi.Event_Post{Post: post},
	}
}

func messagePath(a *abi.Action) string {
	return sdk.Path("chats", a.Conversation.Chat, "messages", a.Message.Id)
}

// outcomes has the platform's errors after which the host can try something else.
var outcomes = sdk.Errors{
	"no_such_message": abi.Outcome_OUTCOME_GONE,
	"too_long":        abi.Outcome_OUTCOME_TOO_LONG,
}

// api makes every call. Problem says where an answer tells of an error.
var api = sdk.API{Problem: []string{"error"}, Classify: classify}

func classify(r *abi.Response) *abi.Result {
	if sdk.OK(r) {
		return sdk.Done()
	}
	code := sdk.Picked(r, 0)
	return cmp.Or(sdk.Trouble(r), outcomes.Result(code, sdk.Status(r)+" "+code))
}

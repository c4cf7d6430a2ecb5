package slack

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// member is somebody in a workspace: the bot in the account's checkpoint, and the person who asked
// in a conversation's.
type member struct{ user, team string }

func restore(checkpoint []byte) member {
	saved := gjson.ParseBytes(checkpoint)
	return member{saved.Get("user").Str, saved.Get("team").Str}
}

func (m member) checkpoint() []byte {
	return sdk.Object().Str("user", m.user).Str("team", m.team).Bytes()
}

func (s adapter) usesWebhook() bool { return s.settings["inbound"] == "webhook" }

func (s adapter) missingSetting() *abi.Result {
	switch {
	case s.usesWebhook() && !s.settings.Has("signingSecret"):
		return sdk.Refused(`inbound = "webhook" needs signingSecret`)
	case !s.usesWebhook() && !s.settings.Has("appToken"):
		return sdk.Refused(`Socket Mode needs appToken; or set inbound = "webhook"`)
	}
	return nil
}

func (s adapter) Connect(c *sdk.Call, _ *abi.Connect) *abi.Result {
	if missing := s.missingSetting(); missing != nil {
		return missing
	}
	bot, result := api.Ask(c, method("auth.test", sdk.Object()), "user_id", "team_id")
	if !sdk.IsDone(result) {
		return result
	}
	listening := &abi.Listening{Checkpoint: member{bot[0], bot[1]}.checkpoint()}
	if !s.usesWebhook() {
		return onNewSocket(c, listening)
	}
	listening.Subscription = &abi.Subscription{Kind: abi.Subscription_KIND_WEBHOOK}
	return sdk.Listen(listening)
}

func locateSocket(c *sdk.Call) (string, *abi.Result) {
	address, result := api.Ask(c, sdk.Request("app", "POST", "/apps.connections.open", sdk.Object()), "url")
	return address[0], result
}

func onNewSocket(c *sdk.Call, listening *abi.Listening) *abi.Result {
	address, result := locateSocket(c)
	if !sdk.IsDone(result) {
		return result
	}
	listening.Subscription = &abi.Subscription{
		Kind:    abi.Subscription_KIND_SOCKET,
		Request: &abi.Request{Endpoint: "socket", Method: "GET", Url: address},
		Ignore:  []*abi.Filter{sdk.Where("type", "hello")},
	}
	return sdk.Listen(listening)
}

func (adapter) Receive(c *sdk.Call, received *abi.Receive) *abi.Result {
	payload, heard := gjson.ParseBytes(received.Data), &abi.Listening{}
	switch {
	case strings.HasPrefix(received.ContentType, "application/x-www-form-urlencoded"): // a press on a button
		form, _ := url.ParseQuery(string(received.Data)) // what does not parse holds no event
		payload = gjson.Parse(form.Get("payload"))
	case received.Webhook:
		heard.WebhookReply = []byte(payload.Get("challenge").Str)
	case payload.Get("type").Str == "disconnect":
		// The next socket opens before this one closes, so that no event finds none.
		return onNewSocket(c, heard)
	case payload.Get("envelope_id").Exists():
		heard.Send = []*abi.SocketMessage{sdk.Frame(sdk.Object().Str("envelope_id", payload.Get("envelope_id").Str))}
		payload = payload.Get("payload")
	}
	bot := restore(c.Checkpoint)
	if event := bot.hear(payload); event != nil {
		if bot.user == "" { // a webhook can be called before Connect has ever succeeded
			return sdk.Failed(abi.Outcome_OUTCOME_UNAVAILABLE, "the bot does not yet know its own id")
		}
		heard.Events = []*abi.Event{event}
	}
	return sdk.Listen(heard)
}

// hear returns what a payload means to the bot, if anything.
func (m member) hear(payload gjson.Result) *abi.Event {
	event := payload.Get("event")
	switch cmp.Or(event.Get("type").Str, payload.Get("type").Str) {
	case "message", "app_mention":
		return m.post(event)
	case "agent_session_stopped":
		return &abi.Event{
			Id:           payload.Get("event_id").Str,
			Conversation: conversation(event.Get("channel").Str, event.Get("thread_ts").Str),
			Sender:       &abi.Sender{Id: event.Get("user").Str},
			Kind:         &abi.Event_Stop{Stop: true},
		}
	case "block_actions":
		return press(payload)
	}
	return nil
}

func conversation(channel, thread string) *abi.Conversation {
	return &abi.Conversation{Chat: channel, Thread: thread, Group: !strings.HasPrefix(channel, "D")}
}

func press(payload gjson.Result) *abi.Event {
	action, user, message := payload.Get("actions.0"), payload.Get("user"), payload.Get("message")
	thread := message.Get("thread_ts").Str
	if thread == message.Get("ts").Str { // it has begun a thread, and is not in one
		thread = ""
	}
	return &abi.Event{
		Id:           "press:" + user.Get("id").Str + ":" + action.Get("action_ts").Str,
		Conversation: conversation(payload.Get("channel.id").Str, thread),
		Sender:       &abi.Sender{Id: user.Get("id").Str, Name: user.Get("username").Str},
		Kind:         &abi.Event_Press{Press: &abi.Press{Data: action.Get("value").Str}},
	}
}

var (
	// spoken lists the subtypes of what people write; the rest are edits and notices.
	spoken   = []string{"", "file_share", "thread_broadcast"}
	unescape = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
)

// post reads a message. One that mentions the bot comes both as a message and as an app_mention,
// so all that it yields must be the same for the two.
func (m member) post(message gjson.Result) *abi.Event {
	user, channel, ts := message.Get("user").Str, message.Get("channel").Str, message.Get("ts").Str
	if user == m.user || message.Get("bot_id").Str != "" || !slices.Contains(spoken, message.Get("subtype").Str) {
		return nil
	}
	text, mentioned := sdk.CutMention(message.Get("text").Str, "<@"+m.user+">")
	post := &abi.Post{MessageId: ts, Text: unescape.Replace(text), Addressed: mentioned || message.Get("parent_user_id").Str == m.user}
	for _, file := range message.Get("files").Array() {
		if address := file.Get("url_private").Str; address != "" && !file.Get("is_external").Bool() {
			described := &abi.File{Name: file.Get("name").Str, ContentType: file.Get("mimetype").Str, Size: file.Get("size").Uint()}
			post.Attachments = append(post.Attachments, &abi.Attachment{Reference: address, File: described})
		}
	}
	where := conversation(channel, message.Get("thread_ts").Str)
	where.Checkpoint = member{user, cmp.Or(message.Get("user_team").Str, message.Get("team").Str, m.team)}.checkpoint()
	return &abi.Event{Id: channel + ":" + ts, Conversation: where, Sender: &abi.Sender{Id: user}, Kind: &abi.Event_Post{Post: post}}
}

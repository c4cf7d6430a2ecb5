package mattermost

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// session is the account's checkpoint. Its times are the server's, in Unix milliseconds.
type session struct {
	bot, name  string
	connection string // the one to resume
	next       int64  // the number of its next event
	heardMs    int64  // when the newest post that the bot knows of was made
	// While gapMs is not 0, the posts after it have yet to be fetched from the channels whose ids
	// are above filled.
	gapMs  int64
	filled string
}

func restore(checkpoint []byte) session {
	saved := gjson.GetManyBytes(checkpoint, "bot", "name", "connection", "next", "heardMs", "gapMs", "filled")
	return session{saved[0].Str, saved[1].Str, saved[2].Str, saved[3].Int(), saved[4].Int(), saved[5].Int(), saved[6].Str}
}

func (s *session) checkpoint() []byte {
	return sdk.Object().Str("bot", s.bot).Str("name", s.name).Str("connection", s.connection).Int("next", s.next).
		Int("heardMs", s.heardMs).Int("gapMs", s.gapMs).Str("filled", s.filled).Bytes()
}

// Connect tries the token first, because a socket opens without a good one and then says nothing.
func (m adapter) Connect(c *sdk.Call, _ *abi.Connect) *abi.Result {
	if m.unreachable {
		return m.Check(c, nil) // which says why
	}
	user, result := api.Ask(c, me(), "id", "username")
	if !sdk.IsDone(result) {
		return result
	}
	s := restore(c.Checkpoint)
	if s.bot != user[0] {
		// What was written before the first start is not answered.
		channels, failure := listChannels(c)
		if failure != nil {
			return failure
		}
		s = session{bot: user[0], heardMs: 1}
		for _, channel := range channels {
			s.heardMs = max(s.heardMs, channel.Get("last_post_at").Int())
		}
	}
	s.name = user[1]
	request := sdk.Get("api", "/websocket")
	if s.connection != "" && s.gapMs == 0 {
		request.Query = sdk.Pairs("connection_id", s.connection, "sequence_number", strconv.FormatInt(s.next, 10))
	}
	// A resume from an ignored event only repeats it, or else ends in a back-fill.
	ignore := []*abi.Filter{sdk.Where("event", "post_edited"), sdk.Where("event", "typing"), sdk.Where("event", "status_change")}
	socket := &abi.Subscription{Kind: abi.Subscription_KIND_SOCKET, Request: request, Ignore: ignore}
	return sdk.Listen(&abi.Listening{Checkpoint: s.checkpoint(), Subscription: socket})
}

func (adapter) Receive(c *sdk.Call, received *abi.Receive) *abi.Result {
	frame := gjson.ParseBytes(received.Data)
	if received.Webhook {
		return sdk.Listen(&abi.Listening{Events: []*abi.Event{press(frame)}, WebhookReply: []byte("{}")})
	}
	s, data, heard := restore(c.Checkpoint), frame.Get("data"), &abi.Listening{}
	switch frame.Get("event").Str {
	case "hello": // begins a new connection, which has none of the old one's events
		s.connection, s.gapMs, s.filled = data.Get("connection_id").Str, cmp.Or(s.gapMs, s.heardMs), ""
	case "posted":
		name := strings.TrimPrefix(data.Get("sender_name").Str, "@")
		heard.Events = s.hear(nil, gjson.Parse(data.Get("post").Str), data.Get("channel_type").Str, name)
	}
	if sequence := frame.Get("seq"); sequence.Exists() {
		s.next = sequence.Int() + 1
	}
	if s.gapMs != 0 {
		if failure := s.backFill(c, heard); failure != nil {
			c.Warnf("cannot fetch the posts that were missed, and will try again: %s", failure.Detail)
			heard.Reconnect = true
		}
	}
	heard.Checkpoint = s.checkpoint()
	return sdk.Listen(heard)
}

// hear adds a post to events, if it is a person's word.
func (s *session) hear(events []*abi.Event, post gjson.Result, channelType, senderName string) []*abi.Event {
	s.heardMs = max(s.heardMs, post.Get("create_at").Int())
	id, sender := post.Get("id").Str, post.Get("user_id").Str
	automatic := post.Get("props.from_bot").Bool() || post.Get("props.from_webhook").Bool()
	if sender == s.bot || automatic || strings.HasPrefix(post.Get("type").Str, "system_") {
		return events
	}
	heard := &abi.Post{MessageId: id}
	heard.Text, heard.Addressed = sdk.CutName(post.Get("message").Str, "@"+s.name)
	for _, file := range post.Get("metadata.files").Array() {
		heard.Attachments = append(heard.Attachments, &abi.Attachment{
			Reference: file.Get("id").Str,
			File:      &abi.File{Name: file.Get("name").Str, ContentType: file.Get("mime_type").Str, Size: file.Get("size").Uint()},
		})
	}
	return append(events, &abi.Event{
		Id:           id,
		Conversation: &abi.Conversation{Chat: post.Get("channel_id").Str, Thread: post.Get("root_id").Str, Group: channelType != "D"},
		Sender:       &abi.Sender{Id: sender, Name: senderName},
		Kind:         &abi.Event_Post{Post: heard},
	})
}

func press(call gjson.Result) *abi.Event {
	button := call.Get("context")
	return &abi.Event{
		Id:           call.Get("trigger_id").Str,
		Conversation: &abi.Conversation{Chat: call.Get("channel_id").Str, Thread: button.Get("thread").Str, Group: button.Get("group").Bool()},
		Sender:       &abi.Sender{Id: call.Get("user_id").Str, Name: call.Get("user_name").Str},
		Kind:         &abi.Event_Press{Press: &abi.Press{Data: button.Get("data").Str}},
	}
}

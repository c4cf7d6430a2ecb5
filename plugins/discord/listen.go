package discord

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/gateway"
)

// Intents.
const (
	guildMessages  = 1 << 9
	directMessages = 1 << 12
	messageContent = 1 << 15
)

const (
	// Types of message; the rest are notices.
	ordinaryMessage = 0
	replyMessage    = 19
	// Types of channel.
	firstThreadType = 10
	lastThreadType  = 12

	componentInteraction = 3
	silentAnswer         = 6

	maxCachedChannels = 1024
)

func newGateway(settings sdk.Settings) *gateway.Gateway {
	intents := int64(guildMessages | directMessages)
	if settings.Bool("messageContent") {
		intents |= messageContent
	}
	return &gateway.Gateway{
		Endpoint: "gateway",
		Query:    sdk.Pairs("v", "10", "encoding", "json"),
		Intents:  intents,
		// Each of the bot's own sends and edits comes back. Other bots are left out too, or two
		// could answer each other for ever.
		Ignore: []*abi.Filter{
			sdk.Where("t", "MESSAGE_CREATE", "d.author.bot", "true"),
			sdk.Where("t", "MESSAGE_UPDATE"),
			sdk.Where("t", "MESSAGE_DELETE"),
		},
		Fatal: map[uint32]*abi.Result{
			4004: sdk.Failed(abi.Outcome_OUTCOME_UNAUTHORIZED, badToken),
			4010: sdk.Refused("Discord refused the shard (close code 4010)"),
			4011: sdk.Refused("the bot is in too many servers for one connection (close code 4011)"),
			4012: sdk.Refused("Discord no longer speaks this version of its gateway (close code 4012)"),
			4013: sdk.Refused("Discord refused the intents (close code 4013)"),
			4014: sdk.Refused("turn on the Message Content intent on the application's Bot page, or set messageContent = false"),
		},
		Expired:  []uint32{4003, 4007, 4009},
		Locate:   locate,
		Dispatch: parents{}.dispatch,
	}
}

func locate(c *sdk.Call) (string, *abi.Result) {
	answer, result := api.Ask(c, sdk.Get("api", "/gateway/bot"), "url", "session_start_limit")
	if limit := gjson.Parse(answer[1]); limit.Get("remaining").Raw == "0" {
		exhausted := sdk.RetryAfter(abi.Pause_SCOPE_ACCOUNT, time.Duration(limit.Get("reset_after").Int())*time.Millisecond)
		exhausted.Detail = "the bot has started all the sessions that Discord allows it today"
		return "", exhausted
	}
	return answer[0], result
}

// parents caches the channel that each thread is in, and "" for a channel that is no thread.
// The channel is the conversation's chat, so that its settings hold in its threads.
type parents map[string]string

func (p parents) dispatch(c *sdk.Call, event gateway.Event, heard *abi.Listening) *abi.Result {
	data := event.Data
	var heardOf *abi.Event
	switch event.Type {
	case "MESSAGE_CREATE":
		heardOf = post(data, event.Bot)
	case "INTERACTION_CREATE":
		heardOf = press(data, heard)
	}
	if heardOf == nil {
		return nil
	}
	channel := data.Get("channel_id").Str
	where := &abi.Conversation{Chat: channel, Group: data.Get("guild_id").Exists()}
	if where.Group {
		parent, failure := p.of(c, channel, data)
		if failure != nil {
			return failure
		}
		if parent != "" {
			where.Chat, where.Thread = parent, channel
		}
	}
	heardOf.Id, heardOf.Conversation = data.Get("id").Str, where
	heard.Events = append(heard.Events, heardOf)
	return nil
}

// of asks Discord only when neither the event nor the cache can tell.
func (p parents) of(c *sdk.Call, channel string, data gjson.Result) (string, *abi.Result) {
	if described := data.Get("channel"); described.Exists() {
		return parentOf(described.Get("type"), described.Get("parent_id").Str), nil
	}
	if kind := data.Get("channel_type"); kind.Exists() && !isThread(kind) {
		return "", nil
	}
	if parent, cached := p[channel]; cached {
		return parent, nil
	}
	described, result := api.Ask(c, sdk.Get("api", sdk.Path("channels", channel)), "type", "parent_id")
	if sdk.IsRefused(result) {
		return "", nil // asking again would not help, so the channel counts as a chat of its own
	}
	if !sdk.IsDone(result) {
		return "", result
	}
	if len(p) == maxCachedChannels {
		clear(p)
	}
	p[channel] = parentOf(gjson.Parse(described[0]), described[1])
	return p[channel], nil
}

func parentOf(kind gjson.Result, parentID string) string {
	if !isThread(kind) {
		return "" // its parent is a category
	}
	return parentID
}

func isThread(kind gjson.Result) bool {
	return firstThreadType <= kind.Int() && kind.Int() <= lastThreadType
}

// post reads a message. It returns nil for one that is not a person's word.
func post(message gjson.Result, bot string) *abi.Event {
	if kind := message.Get("type").Int(); kind != ordinaryMessage && kind != replyMessage {
		return nil
	}
	post := &abi.Post{MessageId: message.Get("id").Str}
	post.Text, post.Addressed = sdk.CutMention(message.Get("content").Str, "<@"+bot+">", "<@!"+bot+">")
	for _, file := range message.Get("attachments").Array() {
		post.Attachments = append(post.Attachments, &abi.Attachment{
			Reference: file.Get("url").Str,
			File:      &abi.File{Name: file.Get("filename").Str, ContentType: file.Get("content_type").Str, Size: file.Get("size").Uint()},
		})
	}
	if post.Text == "" && post.Attachments == nil && !post.Addressed {
		return nil // a sticker, or a message whose content Discord withholds
	}
	post.Addressed = post.Addressed || message.Get("referenced_message.author.id").Str == bot
	return &abi.Event{Sender: sender(message.Get("author")), Kind: &abi.Event_Post{Post: post}}
}

// press reads a press on a button, which Discord shows as failed unless it is answered in 3 seconds.
func press(interaction gjson.Result, heard *abi.Listening) *abi.Event {
	if interaction.Get("type").Int() != componentInteraction {
		return nil
	}
	callback := sdk.Path("interactions", interaction.Get("id").Str, interaction.Get("token").Str, "callback")
	heard.Calls = append(heard.Calls, sdk.Request("api", "POST", callback, sdk.Object().Int("type", silentAnswer)))
	user := interaction.Get("member.user")
	if !user.Exists() {
		user = interaction.Get("user")
	}
	return &abi.Event{Sender: sender(user), Kind: &abi.Event_Press{Press: &abi.Press{Data: interaction.Get("data.custom_id").Str}}}
}

func sender(user gjson.Result) *abi.Sender {
	return &abi.Sender{Id: user.Get("id").Str, Name: cmp.Or(user.Get("global_name").Str, user.Get("username").Str)}
}

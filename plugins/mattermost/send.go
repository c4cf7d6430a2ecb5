package mattermost

import (
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

const (
	// keyProp marks a post for a look-up, once the server has forgotten its pending_post_id.
	keyProp = "openclawd_key"
	// clockSkew is how far the server's clock is taken to differ from the host's, at most.
	clockSkew = 5 * time.Minute
	// maxPostsSince is where the server cuts off a list of the posts since a time.
	maxPostsSince = 1000
)

func (adapter) Send(c *sdk.Call, a *abi.Action) *abi.Result { return create(c, a, sdk.Object()) }

func (adapter) Media(c *sdk.Call, a *abi.Action) *abi.Result {
	upload := sdk.Request("api", "POST", "/files", nil)
	upload.Form = []*abi.FormField{sdk.Field("channel_id", a.Conversation.Chat), sdk.FileField("files", a.File)}
	file, result := api.Ask(c, upload, "file_infos.0.id")
	if !sdk.IsDone(result) {
		return sdk.Unseen(result)
	}
	return create(c, a, sdk.Object().Array("file_ids").Str("", file[0]).End())
}

func create(c *sdk.Call, a *abi.Action, post *sdk.JSON) *abi.Result {
	// All of a server's users share one space of pending ids, and two bots may answer one post.
	bot := restore(c.Checkpoint).bot
	if bot == "" {
		id, result := api.Ask(c, me(), "id")
		if !sdk.IsDone(result) {
			return sdk.Unseen(result)
		}
		bot = id[0]
	}
	to := a.Conversation
	post.Str("channel_id", to.Chat).OptStr("root_id", to.Thread).Str("pending_post_id", bot+":"+a.Key).Text("message")
	props(post).Str(keyProp, a.Key)
	if buttons := a.Content.GetButtons(); len(buttons) > 0 {
		post.Array("attachments").Object("").Array("actions")
		for i, b := range buttons {
			post.Object("").Str("id", "button"+strconv.Itoa(i)).Str("type", "button").Str("name", b.Label)
			post.Object("integration").Object("context").Str("data", b.Data).Str("thread", to.Thread).Bool("group", to.Group)
			post.End().End().End()
		}
	}
	result := api.Create(c, sdk.Request("api", "POST", "/posts", post), "id")
	if result.Outcome == abi.Outcome_OUTCOME_MOVED {
		result.MovedTo = &abi.Conversation{Chat: to.Chat, Group: to.Group}
	}
	return result
}

// props opens a post's properties. They keep the server from fetching links, and other bots from answering.
func props(post *sdk.JSON) *sdk.JSON {
	return post.Object("props").Str("unsafe_links", "true").Str("from_bot", "true")
}

func (adapter) Edit(c *sdk.Call, a *abi.Action) *abi.Result {
	patch := sdk.Object().Text("message")
	if len(a.Content.GetButtons()) == 0 {
		props(patch) // which replace the old ones, and with them the buttons
	}
	return change(c, a, sdk.Request("api", "PUT", sdk.Path("posts", a.Message.Id, "patch"), patch))
}

func (adapter) Delete(c *sdk.Call, a *abi.Action) *abi.Result {
	return change(c, a, sdk.Request("api", "DELETE", sdk.Path("posts", a.Message.Id), nil))
}

// change looks into a refusal, because a change to a deleted post is refused as a lack of permission.
func change(c *sdk.Call, a *abi.Action, request *abi.Request) *abi.Result {
	result := api.Do(c, request)
	if !sdk.IsRefused(result) {
		return sdk.Reusable(result)
	}
	if found := api.Do(c, sdk.Get("api", sdk.Path("posts", a.Message.Id))); !sdk.IsDone(found) {
		return found
	}
	return result
}

func (adapter) Typing(c *sdk.Call, a *abi.Action) *abi.Result {
	where := sdk.Object().Str("channel_id", a.Conversation.Chat).OptStr("parent_id", a.Conversation.Thread)
	return api.Do(c, sdk.Request("api", "POST", "/users/me/typing", where))
}

func (adapter) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	return c.Fetch(sdk.Get("api", sdk.Path("files", download.Attachment.Reference)))
}

func (adapter) LookUp(c *sdk.Call, a *abi.Action) *abi.Result {
	posts, result := postsSince(c, a.Conversation.Chat, a.SinceMs-clockSkew.Milliseconds())
	for _, post := range posts {
		if post.Get("props."+keyProp).Str == a.Key && post.Get("delete_at").Int() == 0 {
			return sdk.Sent(post.Get("id").Str)
		}
	}
	switch {
	case !sdk.IsDone(result):
		return result
	case len(posts) >= maxPostsSince:
		return sdk.Refused("the channel is too busy for its history to tell whether the post arrived")
	}
	return sdk.Failed(abi.Outcome_OUTCOME_GONE, "")
}

// postsSince returns the posts that were made or changed after a time, in no order.
func postsSince(c *sdk.Call, channel string, ms int64) ([]gjson.Result, *abi.Result) {
	list, result := api.Ask(c, sdk.Get("api", sdk.Path("channels", channel, "posts"), "since", strconv.FormatInt(ms, 10)), "posts")
	return gjson.Get(list[0], "@values").Array(), result
}

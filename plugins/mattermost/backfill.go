package mattermost

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// channelsAtOnce keeps a back-fill within the calls that one operation may make.
const channelsAtOnce = 20

// backFill adds the posts that were made while no connection kept them. If that takes another
// round, it sends a ping, whose answer starts one.
func (s *session) backFill(c *sdk.Call, heard *abi.Listening) (failure *abi.Result) {
	channels, failure := listChannels(c)
	if failure != nil {
		return failure
	}
	channels = slices.DeleteFunc(channels, func(channel gjson.Result) bool {
		return channel.Get("id").Str <= s.filled || channel.Get("last_post_at").Int() <= s.gapMs
	})
	slices.SortFunc(channels, func(a, b gjson.Result) int { return cmp.Compare(a.Get("id").Str, b.Get("id").Str) })

	var missed []*abi.Event
	for _, channel := range channels[:min(len(channels), channelsAtOnce)] {
		id := channel.Get("id").Str
		posts, result := postsSince(c, id, s.gapMs)
		if sdk.IsRefused(result) {
			c.Warnf("cannot fetch the posts that were missed in the channel %s: %s", id, result.Detail)
		} else if !sdk.IsDone(result) {
			return result
		}
		slices.SortFunc(posts, func(a, b gjson.Result) int { return cmp.Compare(a.Get("create_at").Int(), b.Get("create_at").Int()) })
		for _, post := range posts {
			if post.Get("create_at").Int() > s.gapMs && post.Get("delete_at").Int() == 0 {
				missed = s.hear(missed, post, channel.Get("type").Str, "")
			}
		}
	}
	nameSenders(c, missed)
	heard.Events = append(missed, heard.Events...)
	if len(channels) > channelsAtOnce {
		s.filled = channels[channelsAtOnce-1].Get("id").Str
		heard.Send = []*abi.SocketMessage{sdk.Frame(sdk.Object().Int("seq", 1).Str("action", "ping"))}
	} else {
		s.gapMs, s.filled = 0, ""
	}
	return nil
}

func listChannels(c *sdk.Call) (channels []gjson.Result, failure *abi.Result) {
	r := c.HTTP(sdk.Get("api", "/users/me/channels"))
	if r.Status == 404 {
		return nil, nil // the bot is in none
	}
	if !sdk.OK(r) {
		return nil, sdk.Outcome(r)
	}
	return gjson.ParseBytes(r.Body).Array(), nil
}

// nameSenders adds what history lacks. Without the names, the posts are still worth answering.
func nameSenders(c *sdk.Call, events []*abi.Event) {
	if len(events) == 0 {
		return
	}
	ids, names := sdk.Array(), map[string]string{}
	for _, event := range events {
		ids.Str("", event.Sender.Id)
	}
	for _, user := range gjson.ParseBytes(c.HTTP(sdk.Request("api", "POST", "/users/ids", ids)).Body).Array() {
		names[user.Get("id").Str] = user.Get("username").Str
	}
	for _, event := range events {
		event.Sender.Name = names[event.Sender.Id]
	}
}

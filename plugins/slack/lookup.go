package slack

import (
	"net/url"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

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
	history, result := api.Ask(c, historySince(a.Conversation, since.Add(-lookBack)), "messages", "has_more")
	if !sdk.IsDone(result) {
		return result
	}

	bot, uncertain, openStream := restore(c.Checkpoint), history[1] == "true", ""
	for _, m := range gjson.Parse(history[0]).Array() {
		key := m.Get("metadata.event_payload.key").Str
		recent := time.UnixMilli(int64(m.Get("ts").Float() * 1000)).After(since.Add(-clockSkew))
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

func historySince(where *abi.Conversation, oldest time.Time) *abi.Request {
	form := url.Values{
		"channel":              {where.Chat},
		"oldest":               {strconv.FormatInt(oldest.Unix(), 10)},
		"include_all_metadata": {"true"},
		"limit":                {"200"},
	}
	if where.Thread == "" {
		return formMethod("conversations.history", form)
	}
	form.Set("ts", where.Thread)
	return formMethod("conversations.replies", form)
}

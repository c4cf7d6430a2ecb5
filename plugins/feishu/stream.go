package feishu

import (
	"strconv"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// textElement is the id of the element that a card streams into.
const textElement = "text"

// StreamStart makes a card and posts it. A repeat finds the first attempt's message, so it asks
// which card that shows. Only a repeat may find it, which the time in the uuid sees to.
func (adapter) StreamStart(c *sdk.Call, a *abi.Action) *abi.Result {
	content := emptyCard(true).Object("").Str("tag", "markdown").Str("element_id", textElement).Text("content")
	card, result := askForCard(c, sdk.Object().Str("type", "card_json").Quoted("data", content))
	if !sdk.IsDone(result) {
		return result
	}
	uuid := a.Key + strconv.FormatInt(a.SinceMs, 10)
	sent := post(c, a, uuid, "interactive", sdk.Object().Str("type", "card").Object("data").Str("card_id", card))
	if !sdk.IsDone(sent) {
		return sent
	}
	if a.Repeat {
		card, result = askForCard(c, sdk.Object().Str("message_id", sent.Message.Id), "id_convert")
		if !sdk.IsDone(result) && !sdk.IsRefused(result) {
			return result
		}
	}
	sent.Message.Checkpoint = []byte(card)
	return sent
}

func (adapter) StreamUpdate(c *sdk.Call, a *abi.Action) *abi.Result {
	return changeCard(c, a, "PUT", sequenced(a, 0).Text("content"), "elements", textElement, "content")
}

// StreamStop turns streaming off, or the list of chats would go on saying that the bot is writing.
func (f adapter) StreamStop(c *sdk.Call, a *abi.Action) *abi.Result {
	if a.Content.GetLength() > 0 {
		if result := f.StreamUpdate(c, a); !sdk.IsDone(result) {
			return result
		}
	}
	return changeCard(c, a, "PATCH", sequenced(a, 1).Str("settings", `{"config":{"streaming_mode":false}}`), "settings")
}

func askForCard(c *sdk.Call, body *sdk.JSON, path ...string) (string, *abi.Result) {
	id, result := api.Ask(c, onCards("POST", body, path...), "data.card_id")
	return id[0], result
}

func changeCard(c *sdk.Call, a *abi.Action, method string, body *sdk.JSON, path ...string) *abi.Result {
	card := string(a.Message.Checkpoint)
	if card == "" {
		return sdk.Refused("Feishu did not say which card the message shows")
	}
	return api.Do(c, onCards(method, body, append([]string{card}, path...)...))
}

func onCards(method string, body *sdk.JSON, path ...string) *abi.Request {
	return request(method, body, append([]string{"cardkit", "v1", "cards"}, path...)...)
}

// sequenced starts the body of an action's first or second call. Every call on a card needs a
// higher number than the one before.
func sequenced(a *abi.Action, call int64) *sdk.JSON {
	return sdk.Object().Int("sequence", 2*int64(a.Sequence)+call)
}

// Package feishu is the adapter for Feishu and Lark.
package feishu

import (
	"cmp"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

type adapter struct {
	appID string
	split splitEvents
}

// New returns the adapter for one custom app.
func New(settings sdk.Settings) sdk.Adapter {
	return adapter{appID: settings["appId"], split: splitEvents{}}
}

// Check names the bot.
func (adapter) Check(c *sdk.Call, _ *abi.Check) *abi.Result {
	return api.Check(c, describeBot(), "bot.app_name")
}

func describeBot() *abi.Request { return sdk.Get("api", "/bot/v3/info") }

func request(method string, body *sdk.JSON, path ...string) *abi.Request {
	return sdk.Request("api", method, sdk.Path(path...), body)
}

var api = sdk.API{Problem: []string{"code", "msg"}, Headers: []string{"X-Ogw-Ratelimit-Reset"}, Classify: classify}

func classify(r *abi.Response) *abi.Result {
	code := sdk.Picked(r, 0)
	switch {
	case sdk.OK(r) && code == "0":
		return sdk.Done()
	case sdk.OK(r) && code == "":
		return sdk.Failed(abi.Outcome_OUTCOME_UNKNOWN, "the answer is not Feishu's: check apiRoot")
	case code == "99991400": // too many calls of this kind
		return sdk.RetryAfter(abi.Pause_SCOPE_ACTION, sdk.Seconds(sdk.Header(r, 0)))
	case code == "230020": // too many messages in this chat
		return sdk.RetryAfter(abi.Pause_SCOPE_CHAT, sdk.Seconds(sdk.Header(r, 0)))
	}
	return cmp.Or(sdk.Trouble(r), outcomes.Result(code, sdk.Status(r)+", code "+code+": "+sdk.Picked(r, 1)))
}

var outcomes = sdk.Errors{
	"230011":     abi.Outcome_OUTCOME_GONE, // recalled
	"230110":     abi.Outcome_OUTCOME_GONE, // deleted
	"231003":     abi.Outcome_OUTCOME_GONE,
	"200740":     abi.Outcome_OUTCOME_GONE, // no such card
	"230025":     abi.Outcome_OUTCOME_TOO_LONG,
	"200860":     abi.Outcome_OUTCOME_TOO_LONG,
	"230099":     abi.Outcome_OUTCOME_BAD_MARKUP, // the card could not be built
	"200220":     abi.Outcome_OUTCOME_BAD_MARKUP,
	"200850":     abi.Outcome_OUTCOME_STREAM_EXPIRED,
	"300309":     abi.Outcome_OUTCOME_STREAM_EXPIRED, // closed
	"200810":     abi.Outcome_OUTCOME_UNAVAILABLE,    // a press on the card is being handled
	"230049":     abi.Outcome_OUTCOME_UNKNOWN,        // a send with this uuid is under way
	"1":          abi.Outcome_OUTCOME_UNAVAILABLE,    // the websocket service is busy
	"1000040343": abi.Outcome_OUTCOME_UNAVAILABLE,    // or has failed
	"99991663":   abi.Outcome_OUTCOME_UNAUTHORIZED,
	"99991664":   abi.Outcome_OUTCOME_UNAUTHORIZED,
	"99991671":   abi.Outcome_OUTCOME_UNAUTHORIZED,
}

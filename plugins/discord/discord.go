// Package discord is the adapter for Discord's REST API and gateway.
package discord

import (
	"cmp"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/gateway"
)

type adapter struct{ *gateway.Gateway }

// New returns the adapter for one bot.
func New(settings sdk.Settings) sdk.Adapter { return adapter{newGateway(settings)} }

// Check names the bot.
func (adapter) Check(c *sdk.Call, _ *abi.Check) *abi.Result {
	return api.Check(c, sdk.Get("api", "/users/@me"), "username")
}

const badToken = "Discord refused the token: copy a new one from the application's Bot page"

var api = sdk.API{
	Problem:  []string{"code", "message", "errors", "retry_after", "global"},
	Headers:  []string{"X-RateLimit-Remaining", "X-RateLimit-Reset-After"},
	Classify: classify,
}

// classify holds back the next call when this one has emptied its rate-limit bucket.
func classify(r *abi.Response) *abi.Result {
	result := outcome(r)
	if result.Pause == nil && sdk.Header(r, 0) == "0" {
		result.Pause = sdk.Pause(abi.Pause_SCOPE_CHAT_ACTION, sdk.Seconds(sdk.Header(r, 1)))
	}
	return result
}

func outcome(r *abi.Response) *abi.Result {
	code, message, fields := sdk.Picked(r, 0), sdk.Picked(r, 1), sdk.Picked(r, 2)
	wait, global := sdk.Seconds(sdk.Picked(r, 3)), sdk.Picked(r, 4) == "true"
	if sdk.OK(r) {
		return sdk.Done()
	}
	detail := strings.TrimSpace(sdk.Status(r) + ", code " + code + ": " + message + " " + fields)
	switch {
	case r.Status == 401:
		return sdk.Failed(abi.Outcome_OUTCOME_UNAUTHORIZED, badToken)
	case r.Status == 429 && global:
		return sdk.RetryAfter(abi.Pause_SCOPE_ACCOUNT, wait)
	case r.Status == 429 && wait > 0:
		return sdk.RetryAfter(abi.Pause_SCOPE_CHAT, wait)
	case r.Status == 429: // not the API's own answer, but a block of the whole address
		blocked := sdk.Trouble(r)
		blocked.Pause.Scope = abi.Pause_SCOPE_ACCOUNT
		return blocked
	case strings.Contains(fields, `"content"`) && strings.Contains(fields, "BASE_TYPE_MAX_LENGTH"):
		return sdk.Failed(abi.Outcome_OUTCOME_TOO_LONG, detail)
	}
	return cmp.Or(sdk.Trouble(r), outcomes.Result(code, detail))
}

var outcomes = sdk.Errors{
	"10008":  abi.Outcome_OUTCOME_GONE,        // unknown message
	"130000": abi.Outcome_OUTCOME_UNAVAILABLE, // overloaded
}

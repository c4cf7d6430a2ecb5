// Package msteams is the adapter for Microsoft Teams, through the Bot Connector.
package msteams

import (
	"cmp"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

type adapter struct {
	appID     string
	reachable bool // the account has a public address
}

// New returns the adapter for one bot.
func New(settings sdk.Settings) sdk.Adapter {
	return adapter{appID: settings["appId"], reachable: settings.Has("webhookUrl")}
}

// Check gets a token. The Connector has no call that names the bot.
func (t adapter) Check(c *sdk.Call, _ *abi.Check) *abi.Result {
	if !t.reachable {
		return sdk.Refused("Teams delivers messages only by webhook: set webhooks.listen and webhooks.publicUrl")
	}
	result := api.Do(c, sdk.Get("keys", ""))
	result.Detail = cmp.Or(result.Detail, "app "+t.appID)
	return result
}

var api = sdk.API{Problem: []string{"error.code", "error.message"}, Classify: classify}

func classify(r *abi.Response) *abi.Result {
	code, message := sdk.Picked(r, 0), sdk.Picked(r, 1)
	if sdk.OK(r) && code == "" { // a stream's step that was dropped has status 202 and a code
		return sdk.Done()
	}
	detail := sdk.Status(r) + ", " + code + ": " + message
	switch r.Status {
	case 401:
		return sdk.Failed(abi.Outcome_OUTCOME_UNAUTHORIZED, "Teams refused the token: check appId and tenantId ("+detail+")")
	case 412: // another change to the conversation came first
		return sdk.Failed(abi.Outcome_OUTCOME_UNAVAILABLE, detail)
	case 413:
		return sdk.Failed(abi.Outcome_OUTCOME_TOO_LONG, detail)
	}
	for phrase, outcome := range streamErrors {
		if code == "ContentStreamNotAllowed" && strings.Contains(strings.ToLower(message), phrase) {
			return sdk.Failed(outcome, detail)
		}
	}
	return cmp.Or(sdk.Trouble(r), outcomes.Result(code, detail))
}

var outcomes = sdk.Errors{"ActivityNotFoundInConversation": abi.Outcome_OUTCOME_GONE}

// streamErrors share one code, so only their words tell them apart.
var streamErrors = map[string]abi.Outcome{
	"exceeded streaming time":    abi.Outcome_OUTCOME_STREAM_EXPIRED,
	"completed streamed message": abi.Outcome_OUTCOME_STREAM_EXPIRED,
	"cancel":                     abi.Outcome_OUTCOME_STOPPED,
	"size too large":             abi.Outcome_OUTCOME_TOO_LONG,
}

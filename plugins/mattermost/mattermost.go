// Package mattermost is the adapter for Mattermost's REST API and websocket.
package mattermost

import (
	"cmp"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

type adapter struct {
	// unreachable says that the account wants buttons, and has no address for their presses.
	unreachable bool
}

// New returns the adapter for one bot.
func New(settings sdk.Settings) sdk.Adapter {
	return adapter{unreachable: settings.Bool("buttons") && !settings.Has("webhookUrl")}
}

// Check names the bot.
func (m adapter) Check(c *sdk.Call, _ *abi.Check) *abi.Result {
	if m.unreachable {
		return sdk.Refused("buttons = true needs webhooks.publicUrl, to which the server sends each press")
	}
	return api.Check(c, me(), "username")
}

func me() *abi.Request { return sdk.Get("api", "/users/me") }

var api = sdk.API{Problem: []string{"id", "message"}, Classify: classify}

func classify(r *abi.Response) *abi.Result {
	if sdk.OK(r) {
		return sdk.Done()
	}
	id := sdk.Picked(r, 0)
	result := cmp.Or(sdk.Trouble(r), outcomes.Result(id, sdk.Status(r)+", "+id+": "+sdk.Picked(r, 1)))
	if result.Pause != nil {
		result.Pause.Scope = abi.Pause_SCOPE_ACCOUNT // one limiter counts every call
	}
	return result
}

var outcomes = sdk.Errors{
	"app.post.get.app_error":                       abi.Outcome_OUTCOME_GONE,
	"model.post.is_valid.message_length.app_error": abi.Outcome_OUTCOME_TOO_LONG,
	"model.post.is_valid.msg.app_error":            abi.Outcome_OUTCOME_TOO_LONG, // on older servers
	"api.post.create_post.root_id.app_error":       abi.Outcome_OUTCOME_MOVED,    // the thread was deleted
}

// Package matrix is the adapter for Matrix's client-server API. It has no end-to-end encryption.
package matrix

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

type adapter struct {
	invitations string
	// groups caches whether a room has more than two members.
	groups map[string]bool
}

// New returns the adapter for one user.
func New(settings sdk.Settings) sdk.Adapter {
	return adapter{invitations: settings["invitations"], groups: map[string]bool{}}
}

// Check names the bot.
func (adapter) Check(c *sdk.Call, _ *abi.Check) *abi.Result { return api.Check(c, whoami(), "user_id") }

func whoami() *abi.Request { return sdk.Get("client", "/account/whoami") }

func inRoom(room string, rest ...string) string { return sdk.Path("rooms", room) + sdk.Path(rest...) }

var api = sdk.API{Problem: []string{"errcode", "error", "retry_after_ms"}, Classify: classify}

func classify(r *abi.Response) *abi.Result {
	switch {
	case sdk.OK(r):
		return sdk.Done()
	case r.Status == 429: // which counts a user's events in every room
		wait := time.Duration(gjson.Parse(sdk.Picked(r, 2)).Int()) * time.Millisecond
		header := time.Duration(sdk.Trouble(r).Pause.Ms) * time.Millisecond
		return sdk.RetryAfter(abi.Pause_SCOPE_ACCOUNT, max(wait, header))
	}
	code := sdk.Picked(r, 0)
	return cmp.Or(sdk.Trouble(r), outcomes.Result(code, sdk.Status(r)+", "+code+": "+sdk.Picked(r, 1)))
}

var outcomes = sdk.Errors{"M_TOO_LARGE": abi.Outcome_OUTCOME_TOO_LONG}

// Package qqbot is the adapter for the direct chats and groups of QQ's bot platform.
package qqbot

import (
	"cmp"
	"time"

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

var api = sdk.API{Problem: []string{"code", "err_code", "message"}, Classify: classify}

// classify reads the codes before the status, because QQ gives ordinary refusals status 500 too.
func classify(r *abi.Response) *abi.Result {
	code := cmp.Or(sdk.Picked(r, 0), sdk.Picked(r, 1))
	if sdk.OK(r) && (code == "" || code == "0") {
		return sdk.Done()
	}
	detail := sdk.Status(r) + ", code " + code + ": " + sdk.Picked(r, 2)
	for _, code := range []string{sdk.Picked(r, 0), sdk.Picked(r, 1)} {
		if pause, throttled := pauses[code]; throttled {
			return sdk.RetryAfter(abi.Pause_SCOPE_CHAT, pause)
		}
		if outcome, known := outcomes[code]; known {
			return sdk.Failed(outcome, detail)
		}
	}
	return cmp.Or(sdk.Trouble(r), sdk.Refused(detail))
}

// QQ never says how long to wait.
var pauses = map[string]time.Duration{"22009": time.Second, "50002": time.Second, "40034100": time.Minute}

// unanswerable stands for "this question takes no more replies". It never leaves the adapter.
const unanswerable abi.Outcome = -1

// duplicate is the code for a msg_seq that has been used.
const duplicate = "40054005"

var outcomes = sdk.Errors{
	duplicate:  abi.Outcome_OUTCOME_DONE, // the first attempt arrived, and its id stays unknown
	"40034005": unanswerable,
	"40034128": unanswerable,
	"304103":   unanswerable,
	"40034024": unanswerable,
	"40054007": abi.Outcome_OUTCOME_TOO_LONG,
	"40054018": abi.Outcome_OUTCOME_TOO_LONG,
	"40034011": abi.Outcome_OUTCOME_BAD_MARKUP,
	"40034124": abi.Outcome_OUTCOME_BAD_MARKUP,
	"40034012": abi.Outcome_OUTCOME_BAD_MARKUP, // the bot may not send Markdown
	"40054010": abi.Outcome_OUTCOME_BAD_MARKUP, // it has a link
	"304003":   abi.Outcome_OUTCOME_BAD_MARKUP, // it has a link that is not registered
	"40034127": abi.Outcome_OUTCOME_BAD_MARKUP,
	"304036":   abi.Outcome_OUTCOME_BAD_MARKUP,
	"50055":    abi.Outcome_OUTCOME_BAD_MARKUP,
	"50056":    abi.Outcome_OUTCOME_BAD_MARKUP,
	"40034004": abi.Outcome_OUTCOME_UNAVAILABLE, // the file could not be stored
	"40054006": abi.Outcome_OUTCOME_UNAVAILABLE, // the friendship could not be checked
	"50055001": abi.Outcome_OUTCOME_UNKNOWN,     // a send went wrong
	"50055002": abi.Outcome_OUTCOME_UNKNOWN,
	"40034006": abi.Outcome_OUTCOME_REFUSED, // moderated
	"40034105": abi.Outcome_OUTCOME_REFUSED, // the bot may not write unprompted
	"40034101": abi.Outcome_OUTCOME_REFUSED, // the bot is not in the group
	"40054003": abi.Outcome_OUTCOME_REFUSED,
	"40054002": abi.Outcome_OUTCOME_REFUSED, // the bot is muted
	"40054016": abi.Outcome_OUTCOME_REFUSED, // the bot has been taken offline
	"40054004": abi.Outcome_OUTCOME_REFUSED, // not a friend
	"40054013": abi.Outcome_OUTCOME_REFUSED, // the user takes no messages
	"40064004": abi.Outcome_OUTCOME_REFUSED, // too late to delete
	"40007":    abi.Outcome_OUTCOME_REFUSED, // a stream's text has changed
	"11244":    abi.Outcome_OUTCOME_UNAUTHORIZED,
}

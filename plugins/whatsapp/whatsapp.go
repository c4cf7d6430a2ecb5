// Package whatsapp is the adapter for the WhatsApp Business Platform's Cloud API.
package whatsapp

import (
	"cmp"
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

type adapter struct {
	number    string // its id
	reachable bool
}

// New returns the adapter for one business phone number.
func New(settings sdk.Settings) sdk.Adapter {
	return adapter{number: settings["phoneNumberId"], reachable: settings.Has("webhookUrl")}
}

// Check names the phone number.
func (w adapter) Check(c *sdk.Call, _ *abi.Check) *abi.Result {
	if !w.reachable {
		return sdk.Refused("WhatsApp delivers messages only by webhook: set webhooks.listen and webhooks.publicUrl")
	}
	return api.Check(c, sdk.Get("number", ""), "display_phone_number")
}

var api = sdk.API{Problem: []string{"error.code", "error.message", "error.error_data.details"}, Classify: classify}

// classify goes by the code before the status, which is 400 even for a rate limit.
func classify(r *abi.Response) *abi.Result {
	code := sdk.Picked(r, 0)
	if code == "" {
		return sdk.Outcome(r)
	}
	detail := describe(code, sdk.Picked(r, 1), sdk.Picked(r, 2))
	if pause, throttled := pauses[code]; throttled {
		return &abi.Result{Outcome: abi.Outcome_OUTCOME_RETRY_AFTER, Detail: detail, Pause: pause}
	}
	if outcome, known := outcomes[code]; known {
		return sdk.Failed(outcome, detail)
	}
	return cmp.Or(sdk.Trouble(r), sdk.Refused(detail))
}

func describe(code, title, details string) string {
	return strings.TrimSpace("code " + code + ": " + title + " " + details)
}

// pauses stand in for the waits that Meta does not give.
var pauses = map[string]*abi.Pause{
	"131056": sdk.Pause(abi.Pause_SCOPE_CHAT, 6*time.Second),  // to this person
	"130429": sdk.Pause(abi.Pause_SCOPE_ACCOUNT, time.Second), // from this number
	"80007":  sdk.Pause(abi.Pause_SCOPE_ACCOUNT, time.Minute), // of the business account
	"4":      sdk.Pause(abi.Pause_SCOPE_ACCOUNT, time.Minute), // of the app
}

var outcomes = sdk.Errors{
	"0":       abi.Outcome_OUTCOME_UNAUTHORIZED,
	"190":     abi.Outcome_OUTCOME_UNAUTHORIZED,
	"2":       abi.Outcome_OUTCOME_UNAVAILABLE,
	"131016":  abi.Outcome_OUTCOME_UNAVAILABLE,
	"131057":  abi.Outcome_OUTCOME_UNAVAILABLE, // the account is in maintenance
	"2494100": abi.Outcome_OUTCOME_UNAVAILABLE, // or the number is
	"133004":  abi.Outcome_OUTCOME_UNAVAILABLE,
	"1":       abi.Outcome_OUTCOME_UNKNOWN,
	"131000":  abi.Outcome_OUTCOME_UNKNOWN,
}

// Package signal is the adapter for Signal, through the HTTP daemon of signal-cli.
package signal

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// groupPrefix tells a group's chat from a person's.
const groupPrefix = "group:"

type adapter struct{ account string }

// New returns the adapter for one phone number.
func New(settings sdk.Settings) sdk.Adapter { return adapter{account: settings["account"]} }

// Check makes a call that needs both signal-cli and Signal to know the account.
func (s adapter) Check(c *sdk.Call, _ *abi.Check) *abi.Result {
	result := api.Do(c, rpc(s.call("listDevices")))
	result.Detail = cmp.Or(result.Detail, s.account)
	return result
}

// call starts a JSON-RPC call, and leaves its parameters open.
func (s adapter) call(method string) *sdk.JSON {
	return sdk.Object().Str("jsonrpc", "2.0").Int("id", 1).Str("method", method).Object("params").Str("account", s.account)
}

func rpc(call *sdk.JSON) *abi.Request { return sdk.Request("rpc", "POST", "", call) }

const wrongHost = "signal-cli answers only at the address that it was given with --http: put that in httpUrl"

// JSON-RPC's error codes, as signal-cli uses them.
const (
	ioError       = "-3"
	rateLimited   = "-5"
	internalError = "-32603"
)

var api = sdk.API{Problem: []string{"error"}, Classify: classify}

func classify(r *abi.Response) *abi.Result {
	problem := gjson.Parse(sdk.Picked(r, 0))
	if r.Status == 421 {
		return sdk.Refused(wrongHost)
	}
	if !sdk.OK(r) || !problem.Exists() {
		return sdk.Outcome(r)
	}
	code, results := problem.Get("code").Raw, problem.Get("data.response.results")
	detail := strings.TrimSpace("code " + code + ": " + problem.Get("message").Str + " " + results.Get("0.type").Str)
	switch {
	case code == rateLimited:
		wait := sdk.RetryAfter(abi.Pause_SCOPE_ACCOUNT, sdk.Seconds(results.Get("0.retryAfterSeconds").Raw))
		wait.Detail = detail
		return wait
	case strings.Contains(detail, "AuthorizationFailedException") || strings.Contains(detail, "Authorization failed"):
		return sdk.Failed(abi.Outcome_OUTCOME_UNAUTHORIZED, "Signal no longer knows this device: register or link signal-cli again")
	case strings.Contains(detail, "AttachmentInvalidException"):
		return sdk.Refused(detail)
	case code == ioError || code == internalError || strings.Contains(results.Raw, `"NETWORK_FAILURE"`):
		return sdk.Failed(abi.Outcome_OUTCOME_UNKNOWN, detail)
	}
	return sdk.Refused(detail)
}

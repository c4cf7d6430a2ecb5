// Package slack is the adapter for Slack's Web API, Socket Mode and Events API.
package slack

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

type adapter struct{ settings sdk.Settings }

// New returns the adapter for one app in one workspace.
func New(settings sdk.Settings) sdk.Adapter { return adapter{settings} }

// neededScopes are those without which the bot cannot hear or answer.
var neededScopes = []string{"app_mentions:read", "chat:write", "im:history"}

// Check names the bot, or the setting or scopes that it lacks.
func (s adapter) Check(c *sdk.Call, _ *abi.Check) *abi.Result {
	scoped := sdk.API{Problem: api.Problem, Headers: []string{"Retry-After", "X-OAuth-Scopes"}, Classify: s.classifySetUp}
	bot, result := scoped.Ask(c, method("auth.test", sdk.Object()), "user", "team")
	if sdk.IsDone(result) && !s.usesWebhook() {
		_, result = locateSocket(c)
	}
	result.Detail = cmp.Or(result.Detail, "@"+bot[0]+" in "+bot[1])
	return result
}

func (s adapter) classifySetUp(r *abi.Response) *abi.Result {
	if result := classify(r); !sdk.IsDone(result) {
		return result
	}
	return cmp.Or(s.missingSetting(), missingScopes(sdk.Header(r, 1)), sdk.Done())
}

func missingScopes(granted string) *abi.Result {
	has := strings.FieldsFunc(granted, func(r rune) bool { return r == ',' || r == ' ' })
	missing := slices.DeleteFunc(slices.Clone(neededScopes), func(scope string) bool { return slices.Contains(has, scope) })
	if len(missing) == 0 || granted == "" {
		return nil
	}
	return sdk.Refused("give the app the scopes " + strings.Join(missing, ", ") + " and install it again")
}

func method(name string, body *sdk.JSON) *abi.Request {
	return sdk.Request("api", "POST", "/"+name, body)
}

// formMethod is for the methods that take no JSON.
func formMethod(name string, form url.Values) *abi.Request {
	request := method(name, nil)
	request.Headers = sdk.Pairs("Content-Type", "application/x-www-form-urlencoded")
	request.Body = []*abi.Part{{Literal: []byte(form.Encode())}}
	return request
}

var api = sdk.API{Problem: []string{"ok", "error", "needed"}, Headers: []string{"Retry-After"}, Classify: classify}

// classify reads the body, because Slack answers most failures with status 200.
func classify(r *abi.Response) *abi.Result {
	if sdk.OK(r) && sdk.Picked(r, 0) == "true" {
		return sdk.Done()
	}
	code, neededScope := sdk.Picked(r, 1), sdk.Picked(r, 2)
	result := sdk.Trouble(r)
	switch {
	case result != nil:
	case code == "ratelimited" || code == "rate_limited":
		result = sdk.RetryAfter(abi.Pause_SCOPE_ACTION, sdk.Seconds(sdk.Header(r, 0)))
	case code == "missing_scope":
		result = sdk.Refused("missing_scope: give the app the scope " + neededScope + " and install it again")
	default:
		result = outcomes.Result(code, cmp.Or(code, sdk.Status(r)))
	}
	if result.Pause != nil {
		result.Pause.Scope = abi.Pause_SCOPE_ACTION // a method's limit holds for the whole workspace
	}
	return result
}

// No error is bad markup: Slack shows what it cannot parse as it was typed, and text that was not
// escaped for it could ping.
var outcomes = sdk.Errors{
	"message_not_found":              abi.Outcome_OUTCOME_GONE,
	"msg_too_long":                   abi.Outcome_OUTCOME_TOO_LONG,
	"msg_blocks_too_long":            abi.Outcome_OUTCOME_TOO_LONG,
	"msg_blocks_too_many":            abi.Outcome_OUTCOME_TOO_LONG,
	"message_not_in_streaming_state": abi.Outcome_OUTCOME_STREAM_EXPIRED,
	"stopped_by_user":                abi.Outcome_OUTCOME_STOPPED,
	"invalid_auth":                   abi.Outcome_OUTCOME_UNAUTHORIZED,
	"not_authed":                     abi.Outcome_OUTCOME_UNAUTHORIZED,
	"not_allowed_token_type":         abi.Outcome_OUTCOME_UNAUTHORIZED,
	"token_revoked":                  abi.Outcome_OUTCOME_UNAUTHORIZED,
	"token_expired":                  abi.Outcome_OUTCOME_UNAUTHORIZED,
	"account_inactive":               abi.Outcome_OUTCOME_UNAUTHORIZED,
	"service_unavailable":            abi.Outcome_OUTCOME_UNAVAILABLE,
	"request_timeout":                abi.Outcome_OUTCOME_UNAVAILABLE,
	"team_added_to_org":              abi.Outcome_OUTCOME_UNAVAILABLE,
	"internal_error":                 abi.Outcome_OUTCOME_UNKNOWN,
	"fatal_error":                    abi.Outcome_OUTCOME_UNKNOWN,
}

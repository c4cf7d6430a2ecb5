// Package telegram is the adapter for Telegram's Bot API.
package telegram

import (
	"cmp"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

type adapter struct{ settings sdk.Settings }

// New returns the adapter for one bot.
func New(settings sdk.Settings) sdk.Adapter { return adapter{settings} }

// Check names the bot.
func (adapter) Check(c *sdk.Call, _ *abi.Check) *abi.Result {
	username, result := api.Ask(c, method("getMe", sdk.Object()), "result.username")
	result.Detail = cmp.Or(result.Detail, "@"+username[0])
	return result
}

func method(name string, body *sdk.JSON) *abi.Request {
	return sdk.Request("api", "POST", "/"+name, body)
}

var api = sdk.API{Problem: []string{"description", "parameters.retry_after", "parameters.migrate_to_chat_id"}, Classify: classify}

func classify(r *abi.Response) *abi.Result {
	description, retryAfter, movedTo := sdk.Picked(r, 0), sdk.Picked(r, 1), sdk.Picked(r, 2)
	switch {
	case sdk.OK(r):
		return sdk.Done()
	case r.Status == 401 || r.Status == 404: // a token of the wrong shape gets 404
		return sdk.Failed(abi.Outcome_OUTCOME_UNAUTHORIZED,
			"Telegram answered "+sdk.Status(r)+": check botToken with @BotFather, and apiRoot if you set it")
	case r.Status == statusConflict:
		return sdk.Failed(abi.Outcome_OUTCOME_UNAVAILABLE, "another program is receiving this bot's messages: "+description)
	case retryAfter != "":
		return sdk.RetryAfter(abi.Pause_SCOPE_CHAT, sdk.Seconds(retryAfter))
	case movedTo != "":
		moved := &abi.Conversation{Chat: movedTo, Group: true}
		return &abi.Result{Outcome: abi.Outcome_OUTCOME_MOVED, Detail: description, MovedTo: moved}
	}
	if trouble := sdk.Trouble(r); trouble != nil {
		return trouble
	}
	for _, known := range descriptions {
		if strings.Contains(strings.ToLower(description), known.part) {
			return sdk.Failed(known.outcome, description)
		}
	}
	return sdk.Refused(cmp.Or(description, sdk.Status(r)))
}

// descriptions tells errors apart, which Telegram does only in words. The first match counts.
var descriptions = []struct {
	part    string
	outcome abi.Outcome
}{
	{"message is not modified", abi.Outcome_OUTCOME_DONE},
	{"message to edit not found", abi.Outcome_OUTCOME_GONE},
	{"message to delete not found", abi.Outcome_OUTCOME_GONE},
	{"message_id_invalid", abi.Outcome_OUTCOME_GONE},
	{"can't parse", abi.Outcome_OUTCOME_BAD_MARKUP},
	{"entit", abi.Outcome_OUTCOME_BAD_MARKUP}, // as in "entity URL is invalid" and ENTITIES_TOO_LONG
	{"is too long", abi.Outcome_OUTCOME_TOO_LONG},
	{"_too_long", abi.Outcome_OUTCOME_TOO_LONG},
	// The errors of rich messages are not documented, and plain text avoids them all.
	{"rich", abi.Outcome_OUTCOME_BAD_MARKUP},
}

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
	username, failure := do(c, method("getMe", sdk.Object()), "result.username")
	return cmp.Or(failure, &abi.Result{Detail: "@" + username})
}

func method(name string, body *sdk.JSON) *abi.Request {
	return sdk.Request("api", "POST", "/"+name, body)
}

// problem is what Telegram says of a call that failed.
type problem struct{ description, retryAfter, movedTo string }

var problemPaths = []string{"description", "parameters.retry_after", "parameters.migrate_to_chat_id"}

// do makes a call, and returns either one value of its answer or its failure.
func do(c *sdk.Call, request *abi.Request, pick string) (string, *abi.Result) {
	request.Pick = append([]string{pick}, problemPaths...)
	r := c.HTTP(request)
	if sdk.OK(r) {
		return sdk.Picked(r, 0), nil
	}
	return "", classify(r, problem{sdk.Picked(r, 1), sdk.Picked(r, 2), sdk.Picked(r, 3)})
}

// perform makes a call whose answer does not matter.
func perform(c *sdk.Call, request *abi.Request) *abi.Result {
	_, failure := do(c, request, "ok")
	return cmp.Or(failure, sdk.Done())
}

func classify(r *abi.Response, p problem) *abi.Result {
	switch {
	case r.Status == 401 || r.Status == 404: // a token of the wrong shape gets 404
		return sdk.Failed(abi.Outcome_OUTCOME_UNAUTHORIZED,
			"Telegram answered "+sdk.Status(r)+": check botToken with @BotFather, and apiRoot if you set it")
	case r.Status == 409:
		return sdk.Failed(abi.Outcome_OUTCOME_UNAVAILABLE, "another program is receiving this bot's messages: "+p.description)
	case p.retryAfter != "":
		return sdk.RetryAfter(abi.Pause_SCOPE_CHAT, sdk.Seconds(p.retryAfter))
	case p.movedTo != "":
		moved := &abi.Conversation{Chat: p.movedTo, Group: true}
		return &abi.Result{Outcome: abi.Outcome_OUTCOME_MOVED, Detail: p.description, MovedTo: moved}
	}
	if trouble := sdk.Trouble(r); trouble != nil {
		return trouble
	}
	description := strings.ToLower(p.description)
	for _, known := range descriptions {
		if strings.Contains(description, known.part) {
			return sdk.Failed(known.outcome, p.description)
		}
	}
	return sdk.Refused(cmp.Or(p.description, sdk.Status(r)))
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

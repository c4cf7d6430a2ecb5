package slack

import (
	"net/url"
	"strconv"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// Media uploads a file and then shares it. Slack does not say in which message.
func (adapter) Media(c *sdk.Call, a *abi.Action) *abi.Result {
	form := url.Values{"filename": {a.File.Name}, "length": {strconv.FormatUint(a.File.Size, 10)}}
	slot, failure := do(c, formMethod("files.getUploadURLExternal", form), "upload_url", "file_id")
	if failure != nil {
		return unseen(failure)
	}

	upload := &abi.Request{Endpoint: "upload", Method: "POST", Url: slot[0], Body: []*abi.Part{{Slot: abi.Part_SLOT_FILE}}}
	upload.Headers = sdk.Pairs("Content-Type", "application/octet-stream")
	if r := c.HTTP(upload); !sdk.OK(r) {
		return unseen(sdk.Outcome(r))
	}

	share := inThread("channel_id", a).Array("files").Object("").Str("id", slot[1]).Str("title", a.File.Name).End().End()
	if a.Content.GetLength() > 0 {
		share.Text("initial_comment")
	}
	return perform(c, method("files.completeUploadExternal", share))
}

// unseen is the failure of a step that shows nothing in the chat, and so is safe to repeat.
func unseen(failure *abi.Result) *abi.Result {
	if failure.Outcome == abi.Outcome_OUTCOME_UNKNOWN {
		failure.Outcome = abi.Outcome_OUTCOME_UNAVAILABLE
	}
	return failure
}

// Download takes only the path of a file's address, so the token goes to no server but filesRoot.
func (adapter) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	address, err := url.Parse(download.Attachment.Reference)
	if err != nil {
		return sdk.Refused(err.Error())
	}
	return c.Fetch(sdk.Request("files", "GET", address.EscapedPath(), nil))
}

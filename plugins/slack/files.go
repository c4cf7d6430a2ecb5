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
	slot, result := api.Ask(c, formMethod("files.getUploadURLExternal", form), "upload_url", "file_id")
	if !sdk.IsDone(result) {
		return sdk.Unseen(result)
	}

	upload := &abi.Request{Endpoint: "upload", Method: "POST", Url: slot[0], Body: []*abi.Part{{Slot: abi.Part_SLOT_FILE}}}
	upload.Headers = sdk.Pairs("Content-Type", "application/octet-stream")
	if r := c.HTTP(upload); !sdk.OK(r) {
		return sdk.Unseen(sdk.Outcome(r))
	}

	share := inThread("channel_id", a).Array("files").Object("").Str("id", slot[1]).Str("title", a.File.Name)
	return api.Do(c, method("files.completeUploadExternal", share))
}

// Download takes only the path of a file's address, so the token goes to no server but filesRoot.
func (adapter) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	address, err := url.Parse(download.Attachment.Reference)
	if err != nil {
		return sdk.Refused(err.Error())
	}
	return c.Fetch(sdk.Get("files", address.EscapedPath()))
}

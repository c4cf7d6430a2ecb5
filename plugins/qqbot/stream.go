package qqbot

import (
	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// States of a stream.
const (
	writing  = 1
	finished = 10
)

// StreamStart keeps the msg_seq, which all of a stream's frames share, as the message's checkpoint.
func (adapter) StreamStart(c *sdk.Call, a *abi.Action) *abi.Result {
	if len(a.Conversation.Checkpoint) == 0 {
		return sdk.Refused("a stream must answer a message")
	}
	seq := serial(a.Key)
	result := settled(api.Create(c, frame(a, writing, sdk.Object().Int("msg_seq", seq).Int("index", 0)), "id"))
	if result.Message != nil {
		result.Message.Checkpoint = sdk.Object().Int("seq", seq).Bytes()
	}
	return result
}

func (adapter) StreamUpdate(c *sdk.Call, a *abi.Action) *abi.Result { return advance(c, a, writing) }

func (adapter) StreamStop(c *sdk.Call, a *abi.Action) *abi.Result { return advance(c, a, finished) }

func advance(c *sdk.Call, a *abi.Action, state int64) *abi.Result {
	seq := gjson.GetBytes(a.Message.Checkpoint, "seq").Int()
	body := sdk.Object().Str("stream_msg_id", a.Message.Id).Int("msg_seq", seq).Int("index", int64(a.Sequence)-1)
	return settled(api.Do(c, frame(a, state, body)))
}

// frame carries the whole text or, to end a stream as it stands, appends nothing.
func frame(a *abi.Action, state int64, body *sdk.JSON) *abi.Request {
	mode := "replace"
	if a.Content.GetLength() == 0 {
		mode = "append"
	}
	body.Str("msg_id", string(a.Conversation.Checkpoint)).Str("input_mode", mode).Int("input_state", state)
	return inChat("POST", a, body.Str("content_type", "markdown").Text("content_raw"), "stream_messages")
}

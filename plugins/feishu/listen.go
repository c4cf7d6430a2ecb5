package feishu

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/plugins/feishu/internal/frame"
	"github.com/openclawd/openclawd/sdk"
)

const (
	defaultPing = 2 * time.Minute
	// The bounds on events whose parts are awaited.
	maxSplitEvents = 8
	maxParts       = 64
)

// Connect asks for a socket. The account's checkpoint is the bot's id, by which it is mentioned.
func (f adapter) Connect(c *sdk.Call, _ *abi.Connect) *abi.Result {
	bot, result := api.Ask(c, describeBot(), "bot.open_id")
	if !sdk.IsDone(result) {
		return result
	}
	locate := sdk.Request("callback", "POST", "/ws/endpoint", sdk.Object().Str("AppID", f.appID))
	answer, result := api.Ask(c, locate, "data.URL", "data.ClientConfig.PingInterval")
	if !sdk.IsDone(result) {
		return result
	}
	address, service, _ := strings.Cut(answer[0], "?service_id=")
	ping := frame.Frame{Service: gjson.Parse(service).Uint(), Method: frame.Control, Headers: []frame.Header{{Key: "type", Value: "ping"}}}
	socket := &abi.Subscription{
		Kind:      abi.Subscription_KIND_SOCKET,
		Request:   &abi.Request{Endpoint: "socket", Method: "GET", Url: address},
		KeepAlive: &abi.KeepAlive{Message: binary(&ping), EveryMs: uint32(cmp.Or(sdk.Seconds(answer[1]), defaultPing).Milliseconds())},
	}
	return sdk.Listen(&abi.Listening{Checkpoint: []byte(bot[0]), Subscription: socket})
}

func binary(f *frame.Frame) *abi.SocketMessage {
	return &abi.SocketMessage{Data: f.Bytes(), Binary: true}
}

// Receive acknowledges an event by giving back the frame that completed it.
func (f adapter) Receive(c *sdk.Call, received *abi.Receive) *abi.Result {
	part, err := frame.Parse(received.Data)
	if err != nil {
		return sdk.Refused("a frame is malformed: " + err.Error())
	}
	if part.Method != frame.Data {
		return sdk.Done()
	}
	payload, whole := f.split.join(part)
	if !whole {
		return sdk.Done()
	}
	event, failure := f.read(c, gjson.ParseBytes(payload))
	if failure != nil {
		return failure
	}
	part.Payload = []byte(`{"code":200}`)
	heard := &abi.Listening{Send: []*abi.SocketMessage{binary(part)}}
	if event != nil {
		heard.Events = []*abi.Event{event}
	}
	return sdk.Listen(heard)
}

// splitEvents holds the parts of large events, by their id. They would not fit a checkpoint, and
// need none: an event that an instance forgets is not acknowledged, so it comes again.
type splitEvents map[string][][]byte

// join returns an event's payload once all its parts have come.
func (s splitEvents) join(part *frame.Frame) (payload []byte, whole bool) {
	id, count, index := part.Header("message_id"), gjson.Parse(part.Header("sum")).Uint(), gjson.Parse(part.Header("seq")).Uint()
	switch {
	case count <= 1:
		return part.Payload, true
	case count > maxParts || index >= count:
		return nil, false
	case uint64(len(s[id])) != count:
		if len(s) == maxSplitEvents {
			clear(s)
		}
		s[id] = make([][]byte, count)
	}
	parts := s[id]
	parts[index] = part.Payload
	for _, other := range parts {
		if other == nil {
			return nil, false
		}
	}
	delete(s, id)
	return bytes.Join(parts, nil), true
}

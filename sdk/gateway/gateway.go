// Package gateway speaks the websocket protocol that Discord introduced and others have adopted:
// frames of {op, d, s, t}, a heartbeat, and sessions that are identified once and then resumed.
//
// The manifest's endpoint must fill d.token in the frames whose op is 2 and 6.
package gateway

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10

	// maxResumeDials is how often a session's own address is tried before the general one.
	maxResumeDials = 3
)

// Gateway is an [sdk.Listener] for an adapter to embed. It keeps its session in the account's checkpoint.
type Gateway struct {
	Endpoint string
	Query    []*abi.Pair
	Intents  int64
	// Ignore drops events that mean nothing to the adapter.
	Ignore []*abi.Filter
	// Fatal holds the result for each close code after which an operator must act.
	Fatal map[uint32]*abi.Result
	// Expired lists the close codes after which a session cannot be resumed.
	Expired []uint32

	// Locate asks for the gateway's address.
	Locate func(c *sdk.Call) (string, *abi.Result)
	// Dispatch adds what an event means to heard. It returns nil, or a failure.
	Dispatch func(c *sdk.Call, event Event, heard *abi.Listening) *abi.Result
}

// Event is a dispatch.
type Event struct {
	Type string
	Data gjson.Result
	Bot  string // the bot's own user id
}

// Connect opens a socket, at the session's own address if there is a session to resume.
func (g *Gateway) Connect(c *sdk.Call, connect *abi.Connect) *abi.Result {
	if failure := g.Fatal[connect.Code]; failure != nil {
		return failure
	}
	s := restore(c.Checkpoint)
	if slices.Contains(g.Expired, connect.Code) || s.intents != g.Intents {
		s = session{}
	}
	address := s.url
	if s.dials++; address == "" || s.dials > maxResumeDials {
		var result *abi.Result
		if address, result = g.Locate(c); !sdk.IsDone(result) {
			return result
		}
	}
	request := &abi.Request{Endpoint: g.Endpoint, Url: address, Method: "GET", Query: g.Query}
	socket := &abi.Subscription{Kind: abi.Subscription_KIND_SOCKET, Request: request, Ignore: g.Ignore}
	return sdk.Listen(&abi.Listening{Checkpoint: s.checkpoint(), Subscription: socket})
}

// Receive answers one frame.
func (g *Gateway) Receive(c *sdk.Call, received *abi.Receive) *abi.Result {
	s, frame, heard := restore(c.Checkpoint), gjson.ParseBytes(received.Data), &abi.Listening{}
	data := frame.Get("d")
	switch frame.Get("op").Int() {
	case opHello:
		s.intents, s.beatMs = g.Intents, max(data.Get("heartbeat_interval").Int(), 1)
		heard.Send, heard.KeepAlive = []*abi.SocketMessage{s.greeting()}, s.keepAlive()
	case opHeartbeat:
		heard.Send = []*abi.SocketMessage{s.heartbeat()}
	case opReconnect:
		heard.Reconnect = true
	case opInvalidSession:
		if !data.Bool() {
			s = session{}
		}
		heard.Reconnect = true
	case opDispatch:
		kind := frame.Get("t").Str
		if kind == "READY" {
			s.id, s.url, s.bot = data.Get("session_id").Str, data.Get("resume_gateway_url").Str, data.Get("user.id").Str
		}
		if failure := g.Dispatch(c, Event{Type: kind, Data: data, Bot: s.bot}, heard); failure != nil {
			return failure
		}
		s.sequence, s.dials = max(s.sequence, frame.Get("s").Int()), 0
		heard.KeepAlive = s.keepAlive()
	}
	heard.Checkpoint = s.checkpoint()
	return sdk.Listen(heard)
}

type session struct {
	id, url, bot string
	intents      int64 // a session keeps those that it was identified with
	sequence     int64 // of the last dispatch
	beatMs       int64
	dials        int64 // since the last dispatch
}

func restore(checkpoint []byte) session {
	saved := gjson.GetManyBytes(checkpoint, "id", "url", "bot", "intents", "sequence", "beatMs", "dials")
	return session{saved[0].Str, saved[1].Str, saved[2].Str, saved[3].Int(), saved[4].Int(), saved[5].Int(), saved[6].Int()}
}

func (s session) checkpoint() []byte {
	return sdk.Object().Str("id", s.id).Str("url", s.url).Str("bot", s.bot).
		Int("intents", s.intents).Int("sequence", s.sequence).Int("beatMs", s.beatMs).Int("dials", s.dials).Bytes()
}

// greeting resumes the session, or begins one.
func (s session) greeting() *abi.SocketMessage {
	if s.id != "" {
		return sdk.Frame(sdk.Object().Int("op", opResume).Object("d").Str("session_id", s.id).Int("seq", s.sequence))
	}
	identify := sdk.Object().Int("op", opIdentify).Object("d").Int("intents", s.intents).Raw("shard", "[0,1]")
	return sdk.Frame(identify.Raw("properties", `{"os":"linux","browser":"openclawd","device":"openclawd"}`))
}

func (s session) heartbeat() *abi.SocketMessage {
	last := "null"
	if s.sequence > 0 {
		last = strconv.FormatInt(s.sequence, 10)
	}
	return sdk.Frame(sdk.Object().Int("op", opHeartbeat).Raw("d", last))
}

func (s session) keepAlive() *abi.KeepAlive {
	first := 1 + rand.Int64N(max(s.beatMs, 1)) // so that bots do not all beat at once
	return &abi.KeepAlive{Message: s.heartbeat(), EveryMs: uint32(s.beatMs), FirstMs: uint32(first), Ack: sdk.Where("op", "11")}
}

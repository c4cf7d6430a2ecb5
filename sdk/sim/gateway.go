package sim

import (
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

// The close codes that every gateway has in common.
const (
	closeUnknownOpcode        = 4001
	closeDecodeError          = 4002
	closeNotAuthenticated     = 4003
	closeAuthenticationFailed = 4004
	closeAlreadyAuthenticated = 4005
	closeInvalidSequence      = 4007
	closeRateLimited          = 4008
)

const maxGatewayFrame = 4096

var gatewayLimit = Limit{Name: "gateway", Calls: 120, Per: time.Minute}

// Gateway is the server's side of the protocol that package gateway speaks. It keeps one session.
type Gateway struct {
	World     *World
	Heartbeat time.Duration
	// Token returns what d.token must be.
	Token func() string
	// Ready returns the data of READY for the data of an Identify, or the code to close with.
	// The gateway adds the session's id.
	Ready func(identify gjson.Result) (ready Object, closeCode int)

	socket   *Socket // that the session is on
	sessions int
	session  string // empty when there is none to resume
	events   []Object
}

// Listening reports whether a session is on an open socket.
func (g *Gateway) Listening() bool { return g.socket.Open() }

// Dispatch sends an event, or keeps it for the session's resumption. With no session it is lost.
func (g *Gateway) Dispatch(kind string, data any) {
	event := Object{"op": 0, "s": len(g.events) + 1, "t": kind, "d": data}
	g.events = append(g.events, event)
	if g.socket.Open() {
		g.socket.Send(event)
	}
}

// Accept is a handler for [World.HandleSocket].
func (g *Gateway) Accept(_ *Call, s *Socket) Reply {
	limit := gatewayLimit.For(strconv.Itoa(g.World.socketsOpened))
	s.OnMessage = func(data []byte) {
		frame := gjson.ParseBytes(data)
		record := Record{Name: "op " + frame.Get("op").Raw}
		code := closeRateLimited
		if g.World.take(time.Now(), limit) == 0 {
			code = g.answer(s, frame)
		}
		if code != 0 {
			record.Refusal, record.Earned = "close code "+strconv.Itoa(code), !g.World.Revoked()
			s.Close(code, "")
		}
		g.World.Log(record)
	}
	s.OnClose = func(code int) {
		if s == g.socket && (code == 1000 || code == 1001) {
			g.session = ""
		}
	}
	s.Send(Object{"op": 10, "d": Object{"heartbeat_interval": g.Heartbeat.Milliseconds()}})
	return Reply{}
}

// answer handles a frame from the bot, and returns the code to close with, if any.
func (g *Gateway) answer(s *Socket, frame gjson.Result) int {
	op, data := frame.Get("op").Raw, frame.Get("d")
	greets := op == "2" || op == "6" // Identify or Resume
	switch {
	case len(frame.Raw) > maxGatewayFrame || !gjson.Valid(frame.Raw) || !data.Exists():
		return closeDecodeError
	case op == "1":
		s.Send(Object{"op": 11})
		return 0
	case !greets && s != g.socket:
		return closeNotAuthenticated
	case !greets:
		return closeUnknownOpcode
	case s == g.socket:
		return closeAlreadyAuthenticated
	case data.Get("token").Str != g.Token() || g.World.Revoked():
		return closeAuthenticationFailed
	case op == "2":
		return g.identify(s, data)
	}
	return g.resume(s, data)
}

func (g *Gateway) identify(s *Socket, data gjson.Result) int {
	ready, code := g.Ready(data)
	if code != 0 {
		return code
	}
	g.sessions++
	g.socket, g.session, g.events = s, "session-"+strconv.Itoa(g.sessions), nil
	ready["session_id"] = g.session
	g.Dispatch("READY", ready)
	return 0
}

func (g *Gateway) resume(s *Socket, data gjson.Result) int {
	seen := int(data.Get("seq").Int())
	switch {
	case g.session == "" || data.Get("session_id").Str != g.session:
		s.Send(Object{"op": 9, "d": false})
		return 0
	case seen < 1 || seen > len(g.events):
		return closeInvalidSequence
	}
	g.socket = s
	for _, missed := range g.events[seen:] {
		s.Send(missed)
	}
	g.Dispatch("RESUMED", Object{})
	return 0
}

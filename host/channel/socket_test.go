package channel

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/openclawd/openclawd/abi"
)

// peer is the platform's end of one socket. Its last message is the close code that it got.
type peer struct {
	*websocket.Conn
	t        *testing.T
	messages chan string
}

func (p peer) say(messages ...string) {
	p.t.Helper()
	for _, message := range messages {
		check(p.t, p.Write(p.t.Context(), websocket.MessageText, []byte(message)))
	}
}

func (p peer) hears(want string) {
	p.t.Helper()
	same(p.t, next(p.t, p.messages), want)
}

// gateway is a rig whose plugin listens on a socket. It makes an event of any message but
// "replace" and "reconnect", and acknowledges it.
type gateway struct {
	*rig
	peers     chan peer
	connects  chan string
	keepAlive *abi.KeepAlive
	before    func(op *abi.Operation) error // runs first in every operation
}

func newGateway(t *testing.T) *gateway {
	t.Parallel()
	g := &gateway{peers: make(chan peer, 100), connects: make(chan string, 100), before: func(*abi.Operation) error { return nil }}
	g.rig = newRig(t, func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		p := peer{conn, t, make(chan string, 4096)}
		g.peers <- p
		_, data, err := conn.Read(context.Background())
		for ; err == nil; _, data, err = conn.Read(context.Background()) {
			p.messages <- string(data)
		}
		p.messages <- fmt.Sprint("closed ", int(websocket.CloseStatus(err)))
	}, g.plugin)
	return g
}

func (g *gateway) plugin(_ context.Context, op *abi.Operation, _ caller) (*abi.Result, error) {
	if err := g.before(op); err != nil {
		return nil, err
	}
	socket := &abi.Subscription{
		Kind:      abi.Subscription_KIND_SOCKET,
		Request:   get("/socket"),
		Opening:   []*abi.SocketMessage{{Data: []byte(`{"op":"identify"}`)}},
		Ignore:    []*abi.Filter{{Equals: []*abi.Pair{{Name: "type", Value: "noise"}}}},
		KeepAlive: g.keepAlive,
	}
	if connect := op.GetConnect(); connect != nil {
		g.connects <- fmt.Sprintf("%v %d %s", connect.Again, connect.Code, op.Checkpoint)
		if connect.Code == 4004 {
			return &abi.Result{Outcome: abi.Outcome_OUTCOME_UNAUTHORIZED, Detail: "bad token"}, nil
		}
		return listening(&abi.Listening{Subscription: socket})
	}
	switch data := string(op.GetReceive().GetData()); data {
	case "":
		return &abi.Result{}, nil
	case "replace":
		return listening(&abi.Listening{Subscription: socket})
	case "reconnect":
		return listening(&abi.Listening{Reconnect: true})
	default:
		ack := &abi.SocketMessage{Data: []byte("ack " + data)}
		return listening(&abi.Listening{Events: []*abi.Event{{Id: data}}, Checkpoint: []byte(data), Send: []*abi.SocketMessage{ack}})
	}
}

func (g *gateway) accept() peer {
	g.t.Helper()
	p := next(g.t, g.peers)
	p.hears(`{"op":"identify","token":"` + botToken + `"}`)
	return p
}

func TestASocketIsAcknowledgedAfterTheStoreAndClosedResumably(t *testing.T) {
	g := newGateway(t)
	g.failStore(errors.New("the disk is full"))
	stop := g.listen()
	p := g.accept()
	p.say(`{"type":"noise"}`, "1")
	g.await(Retrying)
	same(t, len(p.messages)+len(g.saved()), 0)

	g.failStore(nil)
	p.hears("ack 1")
	same(t, next(t, g.events), "1")
	same(t, g.Health().Status, Connected)
	stop()
	p.hears("closed 1012")
	same(t, fmt.Sprint(g.saved(), len(g.connects)), "[1] 1")
}

func TestConnectLearnsHowTheSocketEnded(t *testing.T) {
	g := newGateway(t)
	g.listen()
	p := g.accept()
	same(t, next(t, g.connects), "false 0 ")
	p.say("1")
	p.Close(4000, "")
	same(t, next(t, g.connects), "true 4000 1")

	p = g.accept()
	p.say("2", "reconnect")
	p.hears("ack 2")
	p.hears("closed 1012")
	same(t, next(t, g.connects), "true 0 2")

	p = g.accept()
	same(t, g.logged(), "level=INFO msg=\"channel connected\"\n")
	p.Close(4004, "")
	g.await(Failed)
	same(t, g.Health().Reason, "bad token; check the setting botToken")
}

func TestAReplacedSocketIsStillRead(t *testing.T) {
	g := newGateway(t)
	g.listen()
	old := g.accept()
	old.say("replace", "late", "replace", "reconnect")
	fresh := g.accept()
	old.hears("ack late")
	old.hears("closed 1012")
	fresh.say("new")
	fresh.hears("ack new")
	same(t, fmt.Sprint(len(g.peers), len(g.connects), len(g.events)), "0 1 2")
}

func TestDyingInstancesCostNoSocketAndOnlyDeadlyData(t *testing.T) {
	g := newGateway(t)
	var outage atomic.Int32
	g.before = func(op *abi.Operation) error {
		if string(op.GetReceive().GetData()) == "deadly" || outage.Add(-1) >= 0 {
			return errTrap
		}
		return nil
	}
	g.listen()
	p := g.accept()
	outage.Store(7) // longer than deadly data is tried
	p.say("innocent", "deadly", "next")
	p.hears("ack innocent")
	p.hears("ack next")
	same(t, strings.Count(g.logged(), "level=ERROR msg=\"skipped inbound data"), 1)
	same(t, fmt.Sprint(len(g.connects), g.Health().Status), "1connected")
}

func TestKeepAlivesGoOnWhileThePluginIsStuck(t *testing.T) {
	g := newGateway(t)
	g.keepAlive = &abi.KeepAlive{Message: &abi.SocketMessage{Data: []byte("beat")}, EveryMs: 20}
	stuck := make(chan struct{})
	g.before = func(op *abi.Operation) error {
		if op.GetReceive() != nil {
			<-stuck
		}
		return nil
	}
	g.listen()
	p := g.accept()
	const backlog = inboxLength + 10
	for i := range backlog {
		p.say(fmt.Sprint(i))
	}
	for range len(p.messages) + 5 {
		p.hears("beat")
	}
	close(stuck)
	for i := range backlog {
		same(t, next(t, g.events), fmt.Sprint(i))
	}
}

func TestASocketThatStopsAcknowledgingIsReplaced(t *testing.T) {
	g := newGateway(t)
	g.keepAlive = &abi.KeepAlive{
		Message: &abi.SocketMessage{Data: []byte("beat")},
		EveryMs: 20,
		Ack:     &abi.Filter{Equals: []*abi.Pair{{Name: "op", Value: "11"}}},
	}
	g.listen()
	p := g.accept()
	p.hears("beat")
	p.hears("closed 1012")
	g.accept()
}

func TestAnEventStreamIsReadAndReopened(t *testing.T) {
	t.Parallel()
	var opened atomic.Int32
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "data: %d\n\n", opened.Add(1))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}, func(_ context.Context, op *abi.Operation, _ caller) (*abi.Result, error) {
		if receive := op.GetReceive(); receive != nil {
			return listening(&abi.Listening{Events: []*abi.Event{{Id: string(receive.Data)}}})
		}
		stream := &abi.Subscription{Kind: abi.Subscription_KIND_EVENT_STREAM, Request: get("/events"), SilenceMs: 200}
		return listening(&abi.Listening{Subscription: stream})
	})
	r.listen()
	first := next(t, r.events)
	same(t, next(t, r.events) != first, true)
}

func TestPulse(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	due := func(p *pulse, seconds int64) string {
		switch due := p.due(at(seconds)); {
		case due.dead != "":
			return due.dead
		case due.ping:
			return fmt.Sprint("ping, then ", due.next.Unix())
		default:
			return fmt.Sprintf("%q, then %d", due.message.GetData(), due.next.Unix())
		}
	}
	beat := func(text string) *abi.KeepAlive {
		ack := &abi.Filter{Equals: []*abi.Pair{{Name: "op", Value: "11"}}}
		return &abi.KeepAlive{Message: &abi.SocketMessage{Data: []byte(text)}, EveryMs: 40_000, FirstMs: 10_000, Ack: ack}
	}

	t.Run("pings a quiet connection, and gives up a silent one", func(t *testing.T) {
		p := newPulse(0, at(0))
		same(t, due(p, 0), `"", then 45`)
		same(t, due(p, 45), "ping, then 90")
		p.heard(at(46))
		same(t, due(p, 90), `"", then 91`)
		same(t, due(p, 91), "ping, then 136")
		same(t, due(p, 136), "nothing arrived for 1m30s")
	})
	t.Run("keeps the rhythm when the message changes, and needs each ack", func(t *testing.T) {
		p := newPulse(0, at(0))
		p.keep(beat("1"), at(0))
		same(t, due(p, 0), `"", then 10`)
		same(t, due(p, 10), `"1", then 50`)
		same(t, p.acknowledges([]byte(`{"op":11}`)), true)
		p.heard(at(11))
		p.keep(beat("2"), at(20))
		same(t, due(p, 50), `"2", then 90`)
		same(t, p.acknowledges([]byte(`{"op":0}`)), false)
		same(t, due(p, 90), "a keep-alive was not acknowledged")
	})
	t.Run("blames the peer for nothing while the host is not reading", func(t *testing.T) {
		p := newPulse(0, at(0))
		p.keep(beat("1"), at(0))
		same(t, due(p, 10), `"1", then 50`)
		p.stall()
		same(t, due(p, 50), `"1", then 90`)
		same(t, due(p, 90), `"1", then 130`)
		p.flow(at(129))
		same(t, due(p, 130), `"1", then 170`)
	})
}

func TestARefusedDialWaitsAsLongAsItIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials atomic.Int32
		g := &gateway{connects: make(chan string, 100), before: func(*abi.Operation) error { return nil }}
		newVirtualRig(t, func(w http.ResponseWriter, _ *http.Request) {
			dials.Add(1)
			w.Header().Set("Retry-After", "300")
			w.WriteHeader(http.StatusTooManyRequests)
		}, g.plugin).listen()
		time.Sleep(299 * time.Second)
		same(t, dials.Load(), 1)
		time.Sleep(2 * time.Second)
		same(t, dials.Load(), 2)
	})
}

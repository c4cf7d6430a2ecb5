package egress

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/openclawd/openclawd/abi"
)

func TestSocketsFillScrubAndReportTheirEnd(t *testing.T) {
	var issued atomic.Int32
	received := make(chan string, 10)
	r := newRig(t, exchanged, issuer(&issued, "7200", func(w http.ResponseWriter, req *http.Request) {
		conn := must(websocket.Accept(w, req, nil))
		for {
			kind, data, err := conn.Read(t.Context())
			if err != nil || string(data) == "bye" {
				conn.Close(4004, "bad access-1")
				return
			}
			received <- string(data)
			_ = conn.Write(t.Context(), kind, data)
		}
	}))
	socket, err := r.Dial(t.Context(), request("GET /socket"), func() {})
	check(t, err)
	defer socket.Close()
	same(t, r.last().Header.Get("Authorization"), "Bearer access-1")
	echo := func(data string, binary bool) (sent, echoed string) {
		check(t, socket.Send(t.Context(), &abi.SocketMessage{Data: []byte(data), Binary: binary}))
		return <-received, string(must(socket.Read()))
	}

	sent, echoed := echo(`{"op":2,"d":{}}`, false)
	same(t, sent, `{"op":2,"d":{"token":"Bot access-1"}}`)
	same(t, echoed, `{"op":2,"d":{"token":"Bot [redacted]"}}`)
	sent, _ = echo(`{"op":3,"d":{"token":"{access}"}}`, false)
	same(t, sent, `{"op":3,"d":{"token":"{access}"}}`)
	_, echoed = echo(`{"t":"press","token":"hidden"}`, false)
	same(t, isHandle(pick([]byte(echoed), "token")), true)
	_, echoed = echo("\x08access-1\xff", true)
	same(t, echoed, "\x08********\xff")

	err = socket.Send(t.Context(), &abi.SocketMessage{Data: []byte(`{"op":2,"op":3}`)})
	fails(t, asError(t, err).response(), abi.Response_FAILURE_DENIED, "twice")

	check(t, socket.Send(t.Context(), &abi.SocketMessage{Data: []byte("bye")}))
	_, err = socket.Read()
	const detail = `the socket was closed with code 4004 "bad [redacted]"`
	same(t, *asError(t, err), Error{Failure: abi.Response_FAILURE_LOST, Code: 4004, Detail: detail})
	_, fresh := r.tokens["access"].fresh()
	same(t, fresh, false)
}

func asError(t *testing.T, err error) *Error {
	t.Helper()
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	return failure
}

func TestARefusedConnectionGivesItsStatus(t *testing.T) {
	r := newRig(t, api, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Query().Has("moved") {
			http.Redirect(w, req, "/elsewhere", http.StatusFound)
			return
		}
		w.WriteHeader(http.StatusUnauthorized)
	})
	req := request("GET /files/socket")
	_, socketErr := r.Dial(t.Context(), req, nil)
	_, streamErr := r.OpenStream(t.Context(), req, nil)
	for _, err := range []error{socketErr, streamErr} {
		fails(t, asError(t, err).response(), abi.Response_FAILURE_UNAUTHORIZED, "401")
	}
	req.Query = []*abi.Pair{{Name: "moved"}}
	_, err := r.Dial(t.Context(), req, nil)
	same(t, asError(t, err).Code, http.StatusFound)

	r.restart(func(cfg *Config) { cfg.PublicOnly = true })
	_, err = r.Dial(t.Context(), req, nil)
	fails(t, asError(t, err).response(), abi.Response_FAILURE_DENIED, "not a public address")
}

func TestAnEventStreamYieldsEachEventsData(t *testing.T) {
	r := newRig(t, api, answer("\uFEFFdata: one\n\n:\n\nevent: receive\r\ndata:two\r\ndata:  "+botToken+"\r\n\r\ndata\n\ndata: cut off"))
	lines := 0
	stream, err := r.OpenStream(t.Context(), request("GET /files/events"), func() { lines++ })
	check(t, err)
	defer stream.Close()
	same(t, string(must(stream.Read())), "one")
	same(t, string(must(stream.Read())), "two\n [redacted]")
	same(t, lines, 8)
	_, err = stream.Read()
	fails(t, asError(t, err).response(), abi.Response_FAILURE_LOST, "ended")
}

package sim_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

func TestTheGatewayHoldsABotToTheProtocol(t *testing.T) {
	const (
		identify = `{"op":2,"d":{"token":"t"}}`
		resume   = `{"op":6,"d":{"token":"t","session_id":"session-1","seq":1}}`
	)
	client := must(sim.New(func(w *sim.World) sim.Platform {
		gateway := &sim.Gateway{
			World: w,
			Token: func() string { return "t" },
			Ready: func(gjson.Result) (sim.Object, int) { return sim.Object{}, 0 },
		}
		w.HandleSocket("/gateway", "gateway", gateway.Accept)
		return pigeon{w}
	}).Start(t.Context()))

	// Each step is a socket of its own, which ends with the given code unless the gateway closes it.
	for _, step := range []struct {
		frames []string
		want   string
		end    websocket.StatusCode
	}{
		{frames: []string{`{"op":1,"d":null}`, `{"op":3,"d":{}}`}, want: "11 4003"},
		{frames: []string{`{"op":2,"d":{"token":"wrong"}}`}, want: "4004"},
		{frames: []string{`{"op":1,"d":"` + strings.Repeat("x", 4096) + `"}`}, want: "4002"},
		{frames: []string{identify, identify}, want: "0READY 4005"},
		{frames: []string{strings.Replace(resume, `"seq":1`, `"seq":9`, 1)}, want: "4007"},
		{frames: []string{resume}, want: "0RESUMED", end: websocket.StatusNormalClosure},
		{frames: []string{resume}, want: "9", end: websocket.StatusNormalClosure},
	} {
		conn, _, err := websocket.Dial(t.Context(), client.URL+"/gateway", nil) //nolint:bodyclose // the library closes it
		check(t, err)
		_, _, err = conn.Read(t.Context()) // Hello
		check(t, err)
		var answers []string
		for _, frame := range step.frames {
			check(t, conn.Write(t.Context(), websocket.MessageText, []byte(frame)))
			if _, answer, err := conn.Read(t.Context()); err != nil {
				answers = append(answers, strconv.Itoa(int(websocket.CloseStatus(err))))
			} else {
				answers = append(answers, gjson.GetBytes(answer, "op").Raw+gjson.GetBytes(answer, "t").Str)
			}
		}
		if got := strings.Join(answers, " "); got != step.want {
			t.Errorf("%.80q: got %s, want %s", step.frames, got, step.want)
		}
		_ = conn.Close(step.end, "")
		must(client.Await(t.Context(), func(s sim.State) bool { return s.SocketsOpen == 0 }))
	}
}

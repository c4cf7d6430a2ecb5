package gateway_test

import (
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/gateway"
)

// account drives a gateway as the host would, and describes each answer in a line.
type account struct {
	gateway    gateway.Gateway
	checkpoint []byte
}

func (a *account) step(input string) string {
	c := &sdk.Call{Checkpoint: a.checkpoint}
	var result *abi.Result
	if input == "connect" {
		result = a.gateway.Connect(c, &abi.Connect{})
	} else {
		result = a.gateway.Receive(c, &abi.Receive{Data: []byte(input)})
	}
	heard := result.Listening
	a.checkpoint = heard.Checkpoint
	switch {
	case heard.Subscription != nil:
		return "dial " + heard.Subscription.Request.Url
	case heard.Reconnect:
		return "reconnect"
	case heard.Send != nil:
		return "send " + string(heard.Send[0].Data)
	}
	return "beat " + string(heard.KeepAlive.Message.Data)
}

func TestASessionIsResumedForAsLongAsItCanBe(t *testing.T) {
	const (
		hello = `{"op":10,"d":{"heartbeat_interval":41250}}`
		ready = `{"op":0,"s":1,"t":"READY","d":{"session_id":"s","resume_gateway_url":"own"}}`
	)
	a := &account{gateway: gateway.Gateway{
		Intents:  1,
		Locate:   func(*sdk.Call) (string, *abi.Result) { return "general", sdk.Done() },
		Dispatch: func(*sdk.Call, gateway.Event, *abi.Listening) *abi.Result { return nil },
	}}
	play := func(steps ...[2]string) {
		t.Helper()
		for i, step := range steps {
			if got := a.step(step[0]); !strings.HasPrefix(got, step[1]) {
				t.Fatalf("step %d, %s: got %s, want %s", i, step[0], got, step[1])
			}
		}
	}
	play([][2]string{
		{"connect", "dial general"},
		{hello, `send {"op":2,"d":{"intents":1,`},
		{`{"op":1}`, `send {"op":1,"d":null}`},
		{ready, `beat {"op":1,"d":1}`},
		{`{"op":0,"s":7,"t":"ANYTHING"}`, `beat {"op":1,"d":7}`},
		{`{"op":7}`, "reconnect"},
		{"connect", "dial own"},
		{`{"op":9,"d":true}`, "reconnect"},
		{"connect", "dial own"},
		{"connect", "dial own"},
		{"connect", "dial general"}, // the session's own address may be dead
		{hello, `send {"op":6,"d":{"session_id":"s","seq":7}}`},
		{`{"op":9,"d":false}`, "reconnect"},
		{"connect", "dial general"},
		{hello, `send {"op":2`},
		{ready, `beat {"op":1,"d":1}`},
	}...)
	a.gateway.Intents = 3
	play([][2]string{{"connect", "dial general"}, {hello, `send {"op":2,"d":{"intents":3,`}}...)
}

package feishu_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/internal/adaptertest"
	"github.com/openclawd/openclawd/plugins/feishu"
	"github.com/openclawd/openclawd/plugins/feishu/internal/frame"
	platform "github.com/openclawd/openclawd/plugins/feishu/sim"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/sim"
)

func start(t *testing.T) *adaptertest.Rig {
	t.Parallel()
	return adaptertest.Start(t, platform.New(), "")
}

func TestARepeatedStartStreamsIntoTheCardThatTheChatShows(t *testing.T) {
	r := start(t)
	a := adaptertest.Action(abi.Action_KIND_STREAM_START, r.Open(sim.Where{}), "")
	r.Must(a, "one")
	a.Repeat = true
	a.Message = r.Expect(r.Do(a, "one"), abi.Outcome_OUTCOME_DONE).Message
	for i, kind := range []abi.Action_Kind{abi.Action_KIND_STREAM_UPDATE, abi.Action_KIND_STREAM_STOP, abi.Action_KIND_EDIT} {
		a.Kind, a.Sequence = kind, uint32(i+2)
		r.Must(a, "step "+strconv.Itoa(i))
	}
	adaptertest.Equal(t, "messages", len(r.State().Messages), 1)
	adaptertest.Equal(t, "frames", r.Last().Frames, []string{"one", "step 0", "step 1", "step 2"})

	r.Expect(r.Do(a, "the same number again"), abi.Outcome_OUTCOME_REFUSED)
	r.Refuses("did not increment")
}

func TestAFourthTableIsBadMarkupAndTheFullestTextFits(t *testing.T) {
	r := start(t)
	send := func() *abi.Action { return adaptertest.Action(abi.Action_KIND_SEND, r.Open(sim.Where{}), "") }
	format := r.Manifest.Formats["markdown"]
	const table = "| a |\n|---|\n| 1 |\n\n"
	r.Must(send(), strings.Repeat(table, format.Markup.MaxTables))
	r.Expect(r.Do(send(), strings.Repeat(table, format.Markup.MaxTables+1)), abi.Outcome_OUTCOME_BAD_MARKUP)
	r.Refuses("table number")
	r.Must(send(), strings.Repeat(`"`, format.Limit/2))
}

func TestTheSocketIsPingedWithItsOwnService(t *testing.T) {
	r := start(t)
	r.Connect()
	r.Await("a ping comes", func(sim.State) bool { return r.Count("ping") > 0 })
}

// A data frame with the header type=event, the payload {} and the field LogIDNew.
const event = "\x08\x07\x10\x09\x18\x02\x20\x01" + "\x2a\x0d\x0a\x04type\x12\x05event" + "\x42\x02{}" + "\x4a\x03log"

func receive(adapter sdk.Adapter, data []byte) *abi.Result {
	return sdk.Run(adapter, &abi.Operation{Checkpoint: []byte("ou_bot"), Kind: &abi.Operation_Receive{Receive: &abi.Receive{Data: data}}}, nil)
}

func TestAnAcknowledgementIsTheFrameWithAnotherPayload(t *testing.T) {
	ack := receive(feishu.New(nil), []byte(event)).Listening.Send[0]
	adaptertest.Equal(t, "the frame", string(ack.Data), strings.Replace(event, "\x02{}", "\x0c"+`{"code":200}`, 1))
	adaptertest.Equal(t, "a cut frame", receive(feishu.New(nil), []byte(event[:12])).Outcome, abi.Outcome_OUTCOME_REFUSED)
}

func TestASplitEventIsAcknowledgedOnlyWhenWhole(t *testing.T) {
	adapter := feishu.New(nil)
	for _, part := range []struct {
		seq  string
		acks int
	}{{"1", 0}, {"1", 0}, {"2", 0}, {"0", 1}, {"0", 0}} {
		headers := []frame.Header{{Key: "message_id", Value: "m"}, {Key: "sum", Value: "2"}, {Key: "seq", Value: part.seq}}
		result := receive(adapter, (&frame.Frame{Method: frame.Data, Headers: headers, Payload: []byte(" ")}).Bytes())
		adaptertest.Equal(t, "after part "+part.seq, len(result.GetListening().GetSend()), part.acks)
	}
}

func TestRichTextKeepsItsLinksCodeAndOtherPeoplesNames(t *testing.T) {
	const content = `{"title":"","content":[[{"tag":"at","user_id":"@_user_1"},{"tag":"text","text":" ask "},
		{"tag":"at","user_id":"@_user_10"}],[{"tag":"a","text":"here","href":"https://example.com"}],[{"tag":"code_block","text":"x\n"}]]}`
	const mentions = `[{"key":"@_user_1","id":{"open_id":"ou_bot"}},{"key":"@_user_10","name":"Other","id":{"open_id":"ou_other"}}]`
	envelope := sdk.Object().Raw("header", `{"event_type":"im.message.receive_v1"}`).Object("event").Raw("sender", `{"sender_type":"user"}`)
	envelope.Object("message").Str("message_type", "post").Str("content", content).Raw("mentions", mentions)
	post := receive(feishu.New(nil), (&frame.Frame{Method: frame.Data, Payload: envelope.Bytes()}).Bytes()).Listening.Events[0].GetPost()
	adaptertest.Equal(t, "the post", []any{post.Text, post.Addressed}, []any{"ask @Other\n[here](https://example.com)\n```\nx\n```", true})
}

func TestALostUploadHasShownNothing(t *testing.T) { start(t).LosesUpload() }

func TestAReplyIsNotAcknowledgedWhileItMayBeForTheBot(t *testing.T) {
	const reply = `{"header":{"event_type":"im.message.receive_v1"},"event":{"sender":{"sender_type":"user"},"message":{"parent_id":"om_1"}}}`
	received := &abi.Receive{Data: (&frame.Frame{Method: frame.Data, Payload: []byte(reply)}).Bytes()}
	for status, acks := range map[uint32]int{503: 0, 429: 0, 403: 1} {
		parent := func(*abi.Request) *abi.Response { return &abi.Response{Status: status} }
		result := sdk.Run(feishu.New(nil), &abi.Operation{Kind: &abi.Operation_Receive{Receive: received}}, parent)
		adaptertest.Equal(t, "acknowledgements after "+strconv.Itoa(int(status)), len(result.GetListening().GetSend()), acks)
	}
}

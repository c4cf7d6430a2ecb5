package signal_test

import (
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/host/egress"
	"github.com/openclawd/openclawd/internal/adaptertest"
	"github.com/openclawd/openclawd/plugins/signal"
	platform "github.com/openclawd/openclawd/plugins/signal/sim"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/sim"
)

func start(t *testing.T, settings ...string) *adaptertest.Rig {
	t.Parallel()
	return adaptertest.Start(t, platform.New(), "", settings...)
}

func TestTheManifestGrantsNoOtherMethodAccountOrFile(t *testing.T) {
	r := start(t)
	settings := r.Profile.Variants[0].Settings
	network, err := egress.New(egress.Config{Manifest: r.Manifest, Values: settings, Key: make([]byte, 32)})
	adaptertest.Equal(t, "the error", err, nil)
	own := `"account":"` + settings["account"] + `"`
	for method, params := range map[string][]string{
		"startLink":     {own},
		"getAttachment": {`"account":"+15555550199","id":"1"`},
		"send": {
			own + `,"attachments":["notes.txt"]`, own + `,"attachment":["notes.txt"]`, own + `,"previewImage":"notes.txt"`,
			own + `,"quoteAttachment":["text/plain:a:notes.txt"]`, own + `,"endSession":true`,
		},
	} {
		for _, given := range params {
			call := sdk.Request("rpc", "POST", "", sdk.Object().Str("method", method).Raw("params", "{"+given+"}"))
			failure := network.Call(t.Context(), call, &egress.Scope{}).Failure
			adaptertest.Equal(t, method+" with "+given, failure, abi.Response_FAILURE_DENIED)
		}
	}
}

func TestStylesGoAsRanges(t *testing.T) {
	r := start(t)
	send := adaptertest.Action(abi.Action_KIND_SEND, r.Open(sim.Where{}), "")
	send.Content.Spans = []*abi.Span{{Style: abi.Span_STYLE_BOLD, Start: 2, Length: 4}, {Style: abi.Span_STYLE_PRE, Start: 7, Length: 1}}
	r.Must(send, "a bold c")
	// The simulator quotes a range that does not fit its text.
	r.Do(send, "a bold")
	adaptertest.Equal(t, "the refusals", strings.Join(r.Earned(), "; "), "Invalid textStyle 7:1:MONOSPACE")
}

func TestAFileKeepsAnAwkwardName(t *testing.T) {
	r := start(t)
	file := sim.File{Name: "a+b; c,ü=100%.txt", ContentType: "text/plain", Data: []byte("figures")}
	r.Expect(r.Upload(adaptertest.Action(abi.Action_KIND_MEDIA, r.Open(sim.Where{Group: 1}), ""), file, ""), abi.Outcome_OUTCOME_DONE)
	adaptertest.Equal(t, "the files", r.Last().Files, []sim.File{file})
}

func TestAnUnknownAccountIsNamed(t *testing.T) {
	r := start(t, "account", "+15555550199")
	r.Listen()
	adaptertest.Equal(t, "the reason", r.AwaitHealth(channel.Failed), "signal-cli has no account +15555550199: check the setting account")
	r.Refuses("account not found")
}

func TestEveryErrorIsClassified(t *testing.T) {
	results := func(kind string) string {
		return `{"error":{"code":-1,"data":{"response":{"results":[{"type":"` + kind + `"}]}}}}`
	}
	start(t).Classifies([]adaptertest.Refusal{
		{Status: 200, Body: results("UNREGISTERED_FAILURE"), Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 200, Body: results("NETWORK_FAILURE"), Outcome: abi.Outcome_OUTCOME_UNKNOWN},
		{Status: 200, Body: `{"error":{"code":-3}}`, Outcome: abi.Outcome_OUTCOME_UNKNOWN},
		{Status: 200, Body: `{"error":{"code":-4}}`, Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 200, Body: `{"error":{"code":-32603,"message":"(AuthorizationFailedException)"}}`, Outcome: abi.Outcome_OUTCOME_UNAUTHORIZED},
		{Status: 200, Body: `{"result":{"results":[{"type":"SUCCESS"},{"type":"NETWORK_FAILURE"}]}}`, Outcome: abi.Outcome_OUTCOME_DONE},
		{Status: 421, Outcome: abi.Outcome_OUTCOME_REFUSED},
	})
}

func TestMentionsOfOthersAreSpelledOut(t *testing.T) {
	data := strings.ReplaceAll(`{"envelope":{"dataMessage":{"message":"ask # and # now","mentions":[
		{"start":10,"number":"+100"},{"start":4,"number":"+200","uuid":"0123abcd-0000"}]}}}`, "#", "\ufffc")
	op := &abi.Operation{Kind: &abi.Operation_Receive{Receive: &abi.Receive{Data: []byte(data)}}}
	post := sdk.Run(signal.New(sdk.Settings{"account": "+100"}), op, nil).Listening.Events[0].GetPost()
	adaptertest.Equal(t, "the post", []any{post.Text, post.Addressed}, []any{"ask @0123abcd and now", true})
}

func TestTheSimulatorRefusesWhatSignalCLIWould(t *testing.T) {
	p := adaptertest.Simulate(t, platform.New())
	to := `"account":"` + p.Profile.Variants[0].Settings["account"] + `","recipient":["` + p.Open(sim.Where{}).Chat + `"],`
	for params, refusal := range map[string]string{
		`"message":"x"`:     "account does not exist",
		to + `"message":""`: "empty message",
		to + `"message":"😀","textStyle":["0:3:BOLD"]`: "textStyle",
		to + `"message":"x","quoteTimestamp":1`:       "Quote author",
		to + `"attachments":["data:text/plain,x"]`:    "no such file",
	} {
		p.Call("POST /api/v1/rpc", `{"jsonrpc":"2.0","id":1,"method":"send","params":{`+params+`}}`)
		p.Refuses(refusal)
	}
}

package whatsapp_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/internal/adaptertest"
	"github.com/openclawd/openclawd/plugins/whatsapp"
	platform "github.com/openclawd/openclawd/plugins/whatsapp/sim"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/sim"
)

func start(t *testing.T) *adaptertest.Rig {
	t.Parallel()
	return adaptertest.Start(t, platform.New(), "")
}

func TestTheWebhookEchoesTheChallengeAndRefusesAForgedCall(t *testing.T) {
	r := start(t)
	call := func(method, query string) (int, string) {
		w, request := httptest.NewRecorder(), httptest.NewRequest(method, "/?hub.mode=subscribe&hub.challenge=1158&"+query, nil)
		request.Header.Set("X-Hub-Signature-256", "sha256="+strings.Repeat("0", 64))
		r.Channel.ServeHTTP(w, request)
		return w.Code, w.Body.String()
	}
	_, echo := call(http.MethodGet, "hub.verify_token="+r.Profile.Variants[0].Settings["verifyToken"])
	wrongToken, _ := call(http.MethodGet, "hub.verify_token=guess")
	forged, _ := call(http.MethodPost, "")
	adaptertest.Equal(t, "the answers", []any{echo, wrongToken, forged}, []any{"1158", 403, 401})
}

func TestSomebodyWhoHidesTheirNumberIsAnswered(t *testing.T) {
	r := start(t)
	r.Connect()
	event := r.Hear(sim.Post{Where: sim.Where{User: 2}, Text: "hello"})
	r.Must(adaptertest.Action(abi.Action_KIND_SEND, adaptertest.PlaceOf(event), ""), "hello")
	adaptertest.Equal(t, "the chat", []string{event.Sender.Name, r.Last().Chat[:3]}, []string{"User", "US."})
}

func TestEveryErrorIsClassified(t *testing.T) {
	r := start(t)
	r.Classifies([]adaptertest.Refusal{
		{Status: 400, Body: `{"error":{"code":131056}}`, Outcome: abi.Outcome_OUTCOME_RETRY_AFTER},
		{Status: 400, Body: `{"error":{"code":190}}`, Outcome: abi.Outcome_OUTCOME_UNAUTHORIZED},
		{Status: 400, Body: `{"error":{"code":131047}}`, Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 500, Body: `{"error":{"code":131016}}`, Outcome: abi.Outcome_OUTCOME_UNAVAILABLE},
		{Status: 400, Body: `{"error":{"code":133004}}`, Outcome: abi.Outcome_OUTCOME_UNAVAILABLE},
		{Status: 400, Body: `{"error":{"code":1}}`, Outcome: abi.Outcome_OUTCOME_UNKNOWN},
	})
	ask := adaptertest.Action(abi.Action_KIND_SEND, r.Open(sim.Where{}), "")
	ask.Content.Buttons = []*abi.Button{{Label: "Approve", Data: "yes"}}
	r.Expect(r.Do(ask, strings.Repeat("x", 1025)), abi.Outcome_OUTCOME_TOO_LONG)
}

func TestABatchYieldsOnlyWhatIsForThisNumber(t *testing.T) {
	change := func(number, messages string) string {
		return `{"changes":[{"field":"messages","value":{"metadata":{"phone_number_id":"` + number + `"},"messages":[` + messages + `]}}]}`
	}
	batch := `{"entry":[` + change("2", `{"type":"text","text":{"body":"another number's"}}`) + `,` +
		change("1", `{"type":"reaction"},{"type":"location","location":{"latitude":51.1,"longitude":1.3,"name":"Dover"}}`) + `,` +
		change("1", `{"type":"contacts"}`) + `]}`
	op := &abi.Operation{Kind: &abi.Operation_Receive{Receive: &abi.Receive{Data: []byte(batch), Webhook: true}}}
	var heard []any
	for _, event := range sdk.Run(whatsapp.New(sdk.Settings{"phoneNumberId": "1"}), op, nil).Listening.Events {
		heard = append(heard, event.GetPost().Text, event.GetPost().Unreadable != "")
	}
	adaptertest.Equal(t, "the posts", heard, []any{"Dover geo:51.1,1.3", false, "", true})
}

func TestTheSimulatorRefusesWhatWhatsAppWould(t *testing.T) {
	p := adaptertest.Simulate(t, platform.New())
	settings := p.Profile.Variants[0].Settings
	to := `"to":"` + p.Open(sim.Where{}).Chat + `",`
	const button = `{"type":"reply","reply":{"id":"a","title":"A"}}`
	for body, refusal := range map[string]string{
		to + `"type":"text","text":{"body":"` + strings.Repeat("😀", 2049) + `"}`:                         "too long",
		to + `"type":"interactive","interactive":{"action":{"buttons":[` + button + `,` + button + `]}}`: "repeated",
		to + `"type":"image","image":{"id":"9"}`:                                                         "no upload",
		`"to":"` + p.Open(sim.Where{User: 2}).Chat + `"`:                                                 "business-scoped",
		`"status":"read","message_id":"wamid.unknown"`:                                                   "received message",
	} {
		p.Call("POST /v25.0/"+settings["phoneNumberId"]+"/messages", `{"messaging_product":"whatsapp",`+body+`}`,
			"Authorization", "Bearer "+settings["accessToken"])
		p.Refuses(refusal)
	}
}

func TestALostUploadHasShownNothing(t *testing.T) { start(t).LosesUpload() }

package sdk_test

import (
	"fmt"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// pigeon is a whole adapter, for a platform that can post and edit.
type pigeon struct{}

func (pigeon) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	body := sdk.Object().Text("text").OptStr("reply_to", a.ReplyTo)
	return api.Create(c, sdk.Request("api", "POST", sdk.Path("rooms", a.Conversation.Chat), body), "id")
}

func (pigeon) Edit(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, sdk.Request("api", "PUT", sdk.Path("messages", a.Message.Id), sdk.Object().Text("text")))
}

var api = sdk.API{Classify: classify}

func classify(r *abi.Response) *abi.Result {
	if r.Status == 404 {
		return sdk.Failed(abi.Outcome_OUTCOME_GONE, sdk.Status(r))
	}
	return sdk.Outcome(r)
}

// show prints a body with its slots in angle brackets.
func show(parts []*abi.Part) (body string) {
	for _, part := range parts {
		if part.Slot == abi.Part_SLOT_LITERAL {
			body += string(part.Literal)
		} else {
			body += fmt.Sprintf("<%v %v>", part.Slot, part.Encoding)
		}
	}
	return body
}

func Example() {
	send := &abi.Action{Kind: abi.Action_KIND_SEND, Conversation: &abi.Conversation{Chat: "#loft"}}
	platform := func(request *abi.Request) *abi.Response {
		fmt.Println(request.Method, request.Path, show(request.Body))
		return &abi.Response{Status: 200, Picked: []string{"41"}}
	}
	result := sdk.Run(pigeon{}, &abi.Operation{Kind: &abi.Operation_Action{Action: send}}, platform)
	fmt.Println(result.Outcome, result.Message.Id)
	// Output:
	// POST /rooms/%23loft {"text":"<SLOT_TEXT ENCODING_JSON>"}
	// OUTCOME_DONE 41
}

func ExampleJSON() {
	body := sdk.Object().ID("chat", "-100").ID("thread", "").Flag("silent", true)
	body.Array("buttons")
	for _, label := range []string{"Yes", `Say "no"`} {
		body.Object("").Str("label", label).End()
	}
	fmt.Println(string(body.Bytes()))
	// Output: {"chat":-100,"silent":true,"buttons":[{"label":"Yes"},{"label":"Say \"no\""}]}
}

func ExampleJSON_Quoted() {
	body := sdk.Object().Quoted("content", sdk.Object().Text("text"))
	fmt.Println(show(body.Parts()))
	// Output: {"content":"{\"text\":\"<SLOT_TEXT ENCODING_NESTED_JSON>\"}"}
}

func ExampleTrouble() {
	result := sdk.Trouble(&abi.Response{Status: 429, Headers: []string{"2.5"}})
	fmt.Println(result.Outcome, result.Pause.Ms)
	fmt.Println(sdk.Trouble(&abi.Response{Failure: abi.Response_FAILURE_LOST}).Outcome)
	fmt.Println(sdk.Trouble(&abi.Response{Status: 400}) == nil)
	// Output:
	// OUTCOME_RETRY_AFTER 2500
	// OUTCOME_UNKNOWN
	// true
}

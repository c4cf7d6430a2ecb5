package sdk_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"", `"},"admin":true`, "a\\\x00\n\u2028", "👩‍👩‍👧", "\xff", "../x?y#z%2F", "+007"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := string([]rune(text)) // invalid bytes become U+FFFD
		var outer, inner map[string]string
		body := sdk.Object().Str("plain", text).Quoted("nested", sdk.Object().Str(text, text)).Bytes()
		if err := json.Unmarshal(body, &outer); err != nil || outer["plain"] != want {
			t.Fatalf("%s: %v", body, err)
		}
		if err := json.Unmarshal([]byte(outer["nested"]), &inner); err != nil || len(inner) != 1 || inner[want] != want {
			t.Errorf("%s: %v", body, err)
		}
		segment := sdk.Path(text)[1:]
		if back, _ := url.PathUnescape(segment); back != text || strings.ContainsAny(segment, "/?#") {
			t.Errorf("the segment %q", segment)
		}
	})
}

func TestAnIDIsANumberOnlyIfThatKeepsItsSpelling(t *testing.T) {
	got := string(sdk.Array().ID("", "-100").ID("", "@news").ID("", "+4915112345").ID("", "007").Bytes())
	if want := `[-100,"@news","+4915112345","007"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTroubleNeverCallsADoubtfulSendSafeToRepeat(t *testing.T) {
	want := map[*abi.Response]abi.Outcome{
		{Failure: abi.Response_FAILURE_NOT_SENT}:     abi.Outcome_OUTCOME_UNAVAILABLE,
		{Failure: abi.Response_FAILURE_LOST}:         abi.Outcome_OUTCOME_UNKNOWN,
		{Failure: abi.Response_FAILURE_DENIED}:       abi.Outcome_OUTCOME_REFUSED,
		{Failure: abi.Response_FAILURE_UNAUTHORIZED}: abi.Outcome_OUTCOME_UNAUTHORIZED,
		{Status: 401}: abi.Outcome_OUTCOME_UNAUTHORIZED,
		{Status: 408}: abi.Outcome_OUTCOME_UNAVAILABLE,
		{Status: 429}: abi.Outcome_OUTCOME_RETRY_AFTER,
		{Status: 500}: abi.Outcome_OUTCOME_UNKNOWN,
		{Status: 503}: abi.Outcome_OUTCOME_UNAVAILABLE,
		{Status: 504}: abi.Outcome_OUTCOME_UNKNOWN,
	}
	for response, outcome := range want {
		if got := sdk.Trouble(response).GetOutcome(); got != outcome {
			t.Errorf("%v, status %d: got %v, want %v", response.Failure, response.Status, got, outcome)
		}
	}
}

func TestRetryAfterIsObeyedWithoutTheAdapterAsking(t *testing.T) {
	send := &abi.Operation{Kind: &abi.Operation_Action{Action: &abi.Action{Kind: abi.Action_KIND_SEND, Conversation: &abi.Conversation{}}}}
	inAnHour := time.Now().Add(time.Hour).UTC().Format("Mon, 02 Jan 2006 15:04:05 GMT")
	for header, want := range map[string][2]uint32{"30": {30_000, 30_000}, "0.0001": {1, 1}, "": {1000, 1000}, inAnHour: {3e6, 3.6e6}} {
		result := sdk.Run(pigeon{}, send, func(request *abi.Request) *abi.Response {
			response := &abi.Response{Status: 429}
			for _, name := range request.PickHeaders {
				response.Headers = append(response.Headers, map[string]string{"Retry-After": header}[name])
			}
			return response
		})
		if ms := result.Pause.GetMs(); ms < want[0] || ms > want[1] {
			t.Errorf("Retry-After %q: paused for %d ms", header, ms)
		}
	}
}

func TestAnOperationThatTheAdapterLacksNamesTheInterface(t *testing.T) {
	result := sdk.Run(pigeon{}, &abi.Operation{Kind: &abi.Operation_Action{Action: &abi.Action{Kind: abi.Action_KIND_DELETE}}}, nil)
	if result.Outcome != abi.Outcome_OUTCOME_REFUSED || !strings.Contains(result.Detail, "sdk.Deleter") {
		t.Errorf("got %v %q", result.Outcome, result.Detail)
	}
}

func TestAWebPageIsNoSuccessUnlessItHoldsTheAnswer(t *testing.T) {
	send := &abi.Operation{Kind: &abi.Operation_Action{Action: &abi.Action{Kind: abi.Action_KIND_SEND, Conversation: &abi.Conversation{}}}}
	for id, want := range map[string]abi.Outcome{"": abi.Outcome_OUTCOME_UNKNOWN, "41": abi.Outcome_OUTCOME_DONE} {
		result := sdk.Run(pigeon{}, send, func(*abi.Request) *abi.Response {
			return &abi.Response{Status: 200, Headers: []string{"text/html", ""}, Picked: []string{id}}
		})
		if result.Outcome != want {
			t.Errorf("with the id %q: got %v, want %v", id, result.Outcome, want)
		}
	}
}

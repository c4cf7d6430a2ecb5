package channel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/media"
)

func TestThePluginIsToldNoSecret(t *testing.T) {
	cfg := config(t, "https://chat.example")
	cfg.WebhookURL = "https://bot.example/hooks/abc"
	cfg.Values["undeclared"] = "x"
	account := Account(cfg)
	same(t, fmt.Sprint(account.Settings), "map[apiRoot:https://chat.example botToken:set pageSize:20 spare:]")
	same(t, account.WebhookUrl, "set")
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s", r.Header.Get("Authorization"), body)
}

func TestAnActionCarriesItsPayloadAndTheCheckpoint(t *testing.T) {
	r := newRig(t, echo, func(ctx context.Context, op *abi.Operation, call caller) (*abi.Result, error) {
		parts := []*abi.Part{{Literal: op.Checkpoint}, {Slot: abi.Part_SLOT_TEXT}, {Slot: abi.Part_SLOT_PLAIN}, {Slot: abi.Part_SLOT_FILE}}
		call(ctx, get("/first"))
		return &abi.Result{Detail: string(call(ctx, &abi.Request{Endpoint: "api", Method: "POST", Path: "/send", Body: parts}).Body)}, nil
	})
	r.saves = []string{"saved,"}
	file, err := media.Fetch(t.Context(), "data:,file", media.Limits{MaxBytes: 10})
	check(t, err)
	result, calls := r.Do(t.Context(), &abi.Action{}, Payload{Text: "text,", Plain: "plain,", File: file})
	same(t, result.Detail, "Bot [redacted] saved,text,plain,file")
	same(t, calls, 2)
}

func TestAFailedInstanceIsUnknownOnlyIfARequestLeft(t *testing.T) {
	for want, req := range map[abi.Outcome]*abi.Request{
		abi.Outcome_OUTCOME_UNKNOWN:     get("/allowed"),
		abi.Outcome_OUTCOME_UNAVAILABLE: get("/not/allowed"),
	} {
		r := newRig(t, echo, func(ctx context.Context, _ *abi.Operation, call caller) (*abi.Result, error) {
			call(ctx, req)
			return nil, errTrap
		})
		result, _ := r.Do(t.Context(), &abi.Action{}, Payload{})
		same(t, result.Outcome, want)
		contains(t, result.Detail, "the plugin failed: trap")
	}
}

func TestDetailIsOneBoundedLineThatNamesTheMissingPermission(t *testing.T) {
	r := newRig(t, echo, func(ctx context.Context, _ *abi.Operation, call caller) (*abi.Result, error) {
		call(ctx, &abi.Request{Endpoint: "api", Method: "DELETE", Path: "/all"})
		return &abi.Result{Outcome: abi.Outcome_OUTCOME_REFUSED, Detail: botToken + "\n" + strings.Repeat("é", 5000)}, nil
	})
	result, calls := r.Do(t.Context(), &abi.Action{}, Payload{})
	same(t, result.Detail, "[redacted] "+strings.Repeat("é", 194)+`…; endpoints.api.allow lacks "DELETE /all"`)
	same(t, calls, 0)
}

func TestRefusedActionsFailTheAccountUntilOneWorks(t *testing.T) {
	outcome := abi.Outcome_OUTCOME_UNAUTHORIZED
	r := newRig(t, echo, func(ctx context.Context, _ *abi.Operation, call caller) (*abi.Result, error) {
		call(ctx, get("/me"))
		return &abi.Result{Outcome: outcome, Detail: "revoked"}, nil
	})
	for range 3 {
		r.Do(t.Context(), &abi.Action{}, Payload{})
	}
	same(t, r.logged(), "level=ERROR msg=\"channel failed\" reason=\"revoked; check the setting botToken\"\n")
	_, err := r.Check(t.Context())
	same(t, fmt.Sprint(err), "revoked; check the setting botToken")

	outcome = abi.Outcome_OUTCOME_DONE
	r.Do(t.Context(), &abi.Action{}, Payload{})
	same(t, r.Health().Status, Connecting)
}

func TestADownloadPassesThePluginByWithinItsLimit(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "12345") },
		func(ctx context.Context, op *abi.Operation, call caller) (*abi.Result, error) {
			req := get(op.GetDownload().Attachment.Reference)
			req.Save = true
			if response := call(ctx, req); len(response.Body) > 0 || response.Failure != abi.Response_FAILURE_NONE {
				return &abi.Result{Outcome: abi.Outcome_OUTCOME_REFUSED}, nil
			}
			return &abi.Result{}, nil
		})
	data, err := r.Download(t.Context(), &abi.Attachment{Reference: "/file"}, 5)
	check(t, err)
	same(t, string(data), "12345")
	_, err = r.Download(t.Context(), &abi.Attachment{Reference: "/file"}, 4)
	same(t, fmt.Sprint(err), "the response is larger than 4 bytes")
}

func TestAWebhookCallSucceedsOnlyOnceItsEventsAreStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newVirtualRig(t, nil, func(_ context.Context, op *abi.Operation, _ caller) (*abi.Result, error) {
			switch data := string(op.GetReceive().GetData()); data {
			case "":
				return &abi.Result{}, nil
			case "deadly":
				return nil, errTrap
			case "sly":
				return listening(&abi.Listening{WebhookReply: []byte(`{"ok":1,"m\u0065thod":"setWebhook"}`)})
			default:
				return listening(&abi.Listening{Events: []*abi.Event{{Id: data}}, Checkpoint: []byte(data), WebhookReply: []byte(`{"ok":1}`)})
			}
		})
		post := func(body, secret string) string {
			req, w := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
			req.Header.Set("X-Secret", secret)
			r.ServeHTTP(w, req)
			return fmt.Sprint(w.Code, " ", w.Header().Get("Content-Type"), " ", w.Body)
		}
		contains(t, post("before Listen", botToken), "503")
		stop := r.listen()
		contains(t, post("forged", "wrong"), "401")
		same(t, post("stored", botToken), `200 application/json {"ok":1}`)
		same(t, r.Health().Status, Connected)

		same(t, strings.Contains(post("sly", botToken), "setWebhook"), false)

		r.failStore(errors.New("the disk is full"))
		contains(t, post("not stored", botToken), "503")
		contains(t, post("deadly", botToken), "200")
		contains(t, r.logged(), "skipped inbound data")
		stop()
		same(t, len(r.events), 1)
		same(t, fmt.Sprint(r.saved()), "[stored]")
	})
}

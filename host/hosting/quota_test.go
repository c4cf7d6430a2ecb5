package hosting

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
	"github.com/openclawd/openclawd/sdk/sim"
)

func (w *world) told(words string) func() bool {
	return func() bool {
		replies := w.state().Replies(sim.Place{Chat: w.chat})
		return len(replies) > 0 && strings.Contains(replies[len(replies)-1].Text, words)
	}
}

func TestTurnsPastTheQuotaAreRefusedUntilItIsRaised(t *testing.T) {
	w := newWorld(t, usual)
	acme := w.put("acme", "agents.entries.main.baseUrl = 'https://agent.invalid'\n"+w.bot, config.Quotas{Turns: 1})
	_, err := w.start(acme, "77")
	w.check(err)
	_, err = w.start(acme, "78")
	w.refused(err, host.ErrBusy, "1 turns at once")
	w.refused(acme.Ask(t.Context(), "main", agent.Request{}, nil), host.ErrBusy, "1 turns at once")
	w.write("hello")
	w.until("the sender is told", w.told("cannot take new messages"))

	_, err = w.Put(t.Context(), "acme", Change{Quotas: config.Quotas{Turns: 3}})
	w.check(err)
	_, err = w.start(acme, "78")
	w.check(err)
}

func TestAQuestionInAChatCountsAsOneTurn(t *testing.T) {
	w := newWorld(t, usual)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"An answer."},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer model.Close()
	acme := w.put("acme", fmt.Sprintf("agents.entries.main.baseUrl = %q\n%s", model.URL, w.bot), config.Quotas{Turns: 1})
	w.write("hello")
	w.until("it is answered", func() bool { return w.told("An answer.")() && acme.Accounts()[0].OpenTurns == 0 })
	if usage, err := acme.Usage(t.Context()); usage.Turns != 1 {
		t.Errorf("the usage is %+v: %v", usage, err)
	}
}

func TestAFullTenantStoresNothingNew(t *testing.T) {
	w := newWorld(t, usual)
	acme := w.put("acme", w.bot, config.Quotas{StoredMB: 1})
	filling := store.Key{"acme", "turn", rand.Text()}
	w.check(w.store.Sent.Put(t.Context(), filling, nil, make([]byte, 600<<10)))
	w.check(w.store.Conversations.Put(t.Context(), filling, make([]byte, 600<<10)))
	if usage, err := acme.Usage(t.Context()); usage.StoredBytes < 1200<<10 || usage.StoredBytes > 1210<<10 {
		t.Fatalf("it has stored %d bytes: %v", usage.StoredBytes, err)
	}
	_, err := w.start(acme, w.chat)
	w.refused(err, host.ErrQuota, "1 MB")
	w.write("for the inbox")
	w.until("the sender is told", w.told("cannot take new messages"))

	w.check(w.store.Sent.Delete(t.Context(), filling))
	_, err = acme.Usage(t.Context())
	w.check(err)
	_, err = w.start(acme, w.chat)
	w.check(err)
}

func TestUsageOutlastsARestart(t *testing.T) {
	w := newWorld(t, usual)
	w.put("acme", w.bot, defaults)
	for range 2 {
		acme := w.host.Tenant("acme")
		w.check(acme.CountRequest())
		w.send(acme, w.chat, turn.Event{Text: "Hi."})
		w.restart(usual)
	}
	usage, err := w.host.Tenant("acme").Usage(t.Context())
	if usage.Requests != 2 || usage.Turns != 2 || usage.Calls < 2 || usage.PluginSeconds <= 0 || usage.StoredBytes == 0 {
		t.Errorf("the usage is %+v: %v", usage, err)
	}
}

func TestAConnectedAccountHoldsNoInstanceUntilThereIsWork(t *testing.T) {
	w := newWorld(t, usual)
	acme := w.put("acme", w.bot, defaults)
	w.until("it polls with no instance", func() bool { return w.state().Listening && !acme.Accounts()[0].Plugin.Live })
	w.write("/status")
	w.until("it answers", w.told("Replies"))
}

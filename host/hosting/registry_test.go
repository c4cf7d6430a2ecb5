package hosting

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
)

var defaults config.Quotas

func (w *world) token(tenant string) (Token, Digest) {
	token, err := w.CreateToken(w.Context(), tenant, "", []Scope{Turns})
	w.check(err)
	return token, sha256.Sum256([]byte(token.Secret))
}

func (r *Registry) accepts(token Digest) bool {
	_, found := r.Grant(token)
	return found
}

func TestATenantOutlastsReloadsAndRestartsAndItsSecretsAreNotInTheStore(t *testing.T) {
	w := newWorld(t, usual)
	w.put("acme", w.bot, defaults)
	token, digest := w.token("acme")
	w.check(w.host.Apply(t.Context(), w.termsOf(usual).Config, nil))
	if len(w.host.Tenant("acme").Accounts()) != 1 {
		t.Fatal("a reload of the file stopped it")
	}
	w.restart(usual)
	if receipt := w.send(w.host.Tenant("acme"), w.chat, turn.Event{Text: "Hi."}); receipt.State != host.Delivered || !w.accepts(digest) {
		t.Fatalf("after a restart the turn is %+v, and the token works: %v", receipt, w.accepts(digest))
	}
	stored, err := w.store.State.Get(t.Context(), keyOf("acme"))
	w.check(err)
	var rec record
	w.check(json.Unmarshal(stored, &rec))
	if bytes.Contains(stored, []byte(token.Secret)) || bytes.Contains(append(stored, rec.Config...), []byte(w.secret)) {
		t.Errorf("a secret is in %s", stored)
	}
	if _, err := unseal(w.terms.Load().Config.Hosting.Keys, "other", rec.Config); err == nil {
		t.Error("its config opens under another tenant's name")
	}
}

func TestABadChangeIsRefusedAndChangesNothing(t *testing.T) {
	w := newWorld(t, usual+"[tenants.infile]")
	w.put("acme", w.bot, defaults)
	put := func(name, source string, quotas config.Quotas) error {
		_, err := w.Put(t.Context(), name, Change{Config: &source, Quotas: quotas})
		return err
	}
	w.refused(put("acme", w.bot+"colour = 1", defaults), host.ErrInvalid, "acme:5: channels.telegram.colour: unknown key")
	unusable := "[channels.telegram]\nbotToken = '1:a-token'\napiRoot = 'https://example.com/?a=1'"
	w.refused(put("acme", unusable, defaults), host.ErrInvalid, "apiRoot")
	w.refused(put("a b", "", defaults), host.ErrInvalid, "name")
	w.refused(put("infile", "", defaults), host.ErrConflict, "config file")
	w.refused(w.Erase(t.Context(), "default"), host.ErrConflict, "config file")
	two := w.bot + "accounts.a = {}\naccounts.b.botToken = '2:another-token'"
	w.refused(put("acme", two, config.Quotas{Accounts: 1}), host.ErrQuota, "2 accounts, and the tenant's quota is 1")
	if all := w.Tenants(); len(all) != 1 || len(all[0].Accounts) != 1 || all[0].Quotas != defaultQuotas {
		t.Errorf("the tenants are %+v", all)
	}
	w.Reload(w.termsOf(""))
	w.refused(put("new", "", defaults), host.ErrConflict, "hosting.keys")
}

func TestTheKeyIsRotatedAndATenantThatCannotStartStopsNoOther(t *testing.T) {
	w := newWorld(t, usual)
	w.put("early", "", defaults)
	w.restart("hosting.keys = [" + newKey + "]")
	w.put("late", "", defaults)
	if !strings.Contains(w.problem("early"), "hosting.keys") {
		t.Fatalf("without its key, the problem is %q", w.problem("early"))
	}
	_, err := w.Reseal(t.Context())
	w.refused(err, host.ErrConflict, "the tenant early")

	w.Reload(w.termsOf("hosting.keys = [" + newKey + ", " + oldKey + "]"))
	if count, err := w.Reseal(t.Context()); count != 2 || err != nil {
		t.Fatalf("resealed %d: %v", count, err)
	}
	w.restart("hosting.keys = [" + newKey + "]")
	if problems := w.problem("early") + w.problem("late"); problems != "" {
		t.Error(problems)
	}
}

func TestAnotherDaemonOnTheStoreFollows(t *testing.T) {
	w := newWorld(t, usual)
	other, _ := w.daemon(usual)
	w.put("acme", "", defaults)
	token, digest := w.token("acme")
	w.until("it takes the token", func() bool { return other.accepts(digest) })
	w.check(other.RevokeToken(t.Context(), "acme", token.ID))
	w.until("the first refuses it", func() bool { return !w.accepts(digest) })
	w.check(w.Erase(t.Context(), "acme"))
	w.until("it drops the tenant", func() bool { return other.host.Tenant("acme") == nil })
}

func TestADaemonThatHearsLateOfAnErasureSparesTheNewTenantOfThatName(t *testing.T) {
	w := newWorld(t, usual)
	late, _ := w.daemon(usual)
	w.put("acme", "", defaults)
	history := store.Key{"acme", "chat"}
	w.check(w.store.Conversations.Put(t.Context(), history, []byte("new")))
	w.check(late.erase("acme"))
	if kept, err := w.store.Conversations.Get(t.Context(), history); string(kept) != "new" {
		t.Errorf("its history is %q, %v", kept, err)
	}
}

func TestATokenDoesNotOpenAnotherTenantOfTheSameName(t *testing.T) {
	w := newWorld(t, usual+"[tenants.first]")
	w.put("second", "", defaults)
	_, ofFile := w.token("first")
	_, ofHosted := w.token("second")
	w.refused(w.host.Apply(t.Context(), w.termsOf("[tenants.second]").Config, nil), host.ErrConflict, "both")
	w.restart(usual + "[tenants.second]")
	w.put("first", "", defaults)
	if w.accepts(ofFile) || w.accepts(ofHosted) {
		t.Errorf("the tokens work: %v, %v", w.accepts(ofFile), w.accepts(ofHosted))
	}
}

func TestAHostedTenantCannotTakeOverWhatOneOfTheFileLeft(t *testing.T) {
	w := newWorld(t, usual)
	w.check(w.host.Store.Conversations.Put(t.Context(), store.Key{"former", "telegram", "1"}, []byte("{}")))
	_, err := w.Put(t.Context(), "former", Change{})
	w.refused(err, host.ErrConflict, "erase that first")
	w.check(w.Erase(t.Context(), "former"))
	w.put("former", "", config.Quotas{})
}

func TestAgentPluginAndMediaReachAPrivateAddressOnlyWhileTheOperatorAllowsIt(t *testing.T) {
	w := newWorld(t, usual)
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusNotFound)
	}))
	defer server.Close()
	acme := w.put("acme", fmt.Sprintf("agents.entries.main.baseUrl = %q\n%s", server.URL, w.bot), defaults)
	reaches := func() (reached [3]bool) {
		before := calls.Load()
		_ = acme.Ask(t.Context(), "main", agent.Request{Text: "Hi."}, func([]turn.Event) {})
		between := calls.Load()
		receipt := w.send(acme, w.chat, turn.Event{Text: "Hi.", MediaURLs: []string{server.URL + "/a.png"}})
		return [3]bool{between > before, len(receipt.MessageIDs) > 0, calls.Load() > between}
	}
	if reached := reaches(); reached != [3]bool{true, true, true} {
		t.Fatalf("allowed, the agent, platform and media were reached: %v", reached)
	}
	w.Reload(w.termsOf(noRanges))
	w.until("the account is refused", func() bool {
		health := acme.Accounts()[0].Health
		return health.Status == channel.Failed && strings.Contains(health.Reason, "public address")
	})
	if reached := reaches(); reached != [3]bool{} {
		t.Errorf("not allowed, the agent, platform and media were reached: %v", reached)
	}
}

func TestErasingLeavesNothingOfATenantAndAllOfAnother(t *testing.T) {
	w := newWorld(t, usual)
	acme := w.put("acme", w.bot, defaults)
	for _, name := range []string{"acme", "acme2"} {
		key := store.Key{name, "turn", "x"}
		w.check(w.store.Sent.Put(t.Context(), key, nil, []byte("sent")))
		w.check(w.store.Conversations.Put(t.Context(), key, []byte("history")))
	}
	others := w.size("acme2")
	_, digest := w.token("acme")
	w.write("for the inbox")
	w.refused(acme.FollowInbox(t.Context(), "", func(host.InboxItem) error { return io.EOF }), io.EOF, "")
	failed := w.send(acme, "404", turn.Event{Text: "Lost."})
	open, err := w.start(acme, w.chat, turn.Event{Type: turn.TextDelta, Text: "Unfinished"})
	w.check(err)
	_, err = acme.Usage(t.Context())
	w.check(err)

	w.check(w.Erase(t.Context(), "acme"))
	if left := w.size("acme"); left != 0 || w.size("acme2") != others || others == 0 {
		t.Errorf("%d bytes of it are left, and %d of another's %d", left, w.size("acme2"), others)
	}
	if families, _ := w.host.Metrics().Gather(); strings.Contains(fmt.Sprint(families), "acme") {
		t.Error("it still has metrics")
	}
	if w.host.Tenant("acme") != nil || len(acme.Accounts()) > 0 {
		t.Error("it still runs")
	}

	again := w.put("acme", w.bot, defaults)
	for _, id := range []string{failed.ID, open} {
		_, err := again.Receipt(t.Context(), id)
		w.refused(err, host.ErrNotFound, id)
	}
	if usage, _ := again.Usage(t.Context()); usage.Turns != 0 || w.accepts(digest) {
		t.Errorf("its successor has the usage %+v, and its token: %v", usage, w.accepts(digest))
	}
}

func TestAnErasureThatACrashCutShortIsFinished(t *testing.T) {
	w := newWorld(t, usual)
	w.send(w.put("acme", w.bot, defaults), w.chat, turn.Event{Text: "Hi."})
	w.stop()
	w.check(w.store.State.PutJSON(t.Context(), keyOf("acme"), record{Erasing: true}))
	w.restart(usual)
	w.until("nothing is left", func() bool { return w.size("acme") == 0 })
}

func TestATenantsSecretsAreMaskedInItsLogLines(t *testing.T) {
	w := newWorld(t, usual)
	w.send(w.put("acme", "redact = ['a-private-chat']\n"+w.bot, defaults), "a-private-chat", turn.Event{Text: "Hi."})
	w.stop()
	if logged := w.logged.String(); strings.Contains(logged, "a-private-chat") || !strings.Contains(logged, "chat=[redacted]") {
		t.Error(logged)
	}
}

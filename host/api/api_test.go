package api

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/sdk/sim"
)

// describedRoutes lists every route of the OpenAPI description, such as "GET /v1/turns/{id}".
func (w *world) describedRoutes() (routes []string) {
	described := decode[struct{ Paths map[string]map[string]any }](w.want(200, "GET /openapi.json", ""))
	for path, methods := range described.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	return routes
}

func TestEveryRouteButTheProbesNeedsAToken(t *testing.T) {
	w := newWorld(t, "")
	for _, route := range append(w.describedRoutes(), "GET /openapi.json", "GET /v1/nothing") {
		if route == "GET /healthz" || route == "GET /readyz" {
			w.as("").want(200, route, "")
			continue
		}
		for _, stranger := range []client{
			w.as(""), w.as("wrong"), w.as(generatedToken[1:]),
			w.as("").with("Authorization", "Bearer "), w.as("").with("Authorization", "Basic "+generatedToken),
		} {
			if stranger.want(401, route, "").Header.Get("WWW-Authenticate") != "Bearer" {
				t.Errorf("%s does not say how to authenticate", route)
			}
		}
	}
	w.as("").with("Authorization", "bearer  "+generatedToken).want(200, "GET /v1/accounts", "")
}

func TestNoRouteReachesAnotherTenant(t *testing.T) {
	agent := newAgent(t)
	w := newWorld(t, `allowFrom = ["5000000001"]`, withCatalog(t)) // with no agent yet, so that a message goes to the inbox
	w.write(sim.Post{Text: "private", File: &sim.File{Name: "a.txt", Data: []byte("a")}})
	item := decode[host.InboxItem](w.follow("/v1/inbox").next()).ID
	stranger := w.write(sim.Post{Where: sim.Where{User: 2}, Text: "hello"}).Sender
	w.until("a code is pending", func() bool { return len(w.host.Tenant("default").Pairings()) == 1 })
	code := w.host.Tenant("default").Pairings()[0].Code
	w.load(agent.config("[agents.entries.main]"))
	run := w.ask(`{"text": "hello"}`)
	failed, running := w.startIn("404"), w.start()
	w.want(200, "POST "+failed+"/events", delta(0, "x")+final)
	w.ends(failed, host.Failed, "")
	w.want(200, "POST "+running+"/events", `{"type": "approval", "id": "a", "text": "May I?"}`)

	acme, tried := w.as(acmeToken), map[string]bool{"GET /healthz": true, "GET /readyz": true}
	try := func(status int, route, id, body string) answer {
		t.Helper()
		pattern, _, _ := strings.Cut(route, "?")
		tried[pattern] = true
		id = id[strings.LastIndex(id, "/")+1:]
		return acme.want(status, strings.NewReplacer("{id}", id, "{approval}", "a", "{index}", "0").Replace(route), body)
	}
	for _, path := range []string{failed, running} {
		try(404, "GET /v1/turns/{id}", path, "")
		try(404, "DELETE /v1/turns/{id}", path, "")
		try(404, "POST /v1/turns/{id}/events", path, final)
		try(404, "POST /v1/turns/{id}/retry", path, "")
		try(404, "POST /v1/turns/{id}/approvals/{approval}", path, `{"granted": true}`)
	}
	try(404, "POST /v1/turns", "", `{"channel": "telegram", "chat": "1"}`)
	try(404, "POST /v1/turns", "", `{"inboundId": "`+item+`"}`)
	try(200, "GET /v1/turns?state=running,delivered,failed,stopped", "", "").has(`"total":0`)
	try(200, "POST /v1/turns/prune", "", string(toJSON(Pruning{time.Now()}))).has(`"pruned":0`)
	try(404, "GET /v1/inbox/{id}/attachments/{index}", item, "")
	try(404, "POST /v1/chat.send", "", `{"text": "hello", "agent": "main"}`)
	try(404, "GET /v1/runs/{id}/events", run, "")
	try(404, "DELETE /v1/runs/{id}", run, "")
	try(404, "POST /v1/runs/{id}/approvals/{approval}", run, `{"granted": true}`).has("no run")
	try(200, "GET /v1/accounts", "", "").has(`"accounts":[]`)
	try(200, "GET /v1/pairings", "", "").has(`"pairings":[]`)
	try(404, "POST /v1/pairings", "", `{"code": "`+code+`"}`)
	try(404, "DELETE /v1/pairings?channel=telegram&sender="+stranger, "", "")
	try(403, "GET /v1/backup", "", "")
	try(404, "GET /v1/usage", "", "")
	for _, route := range w.describedRoutes() {
		if strings.Contains(route, "/v1/tenants") || route == "POST /v1/reseal" {
			tried[route] = true
			acme.want(403, strings.Replace(route, "{name}", "default", 1), "")
		}
	}
	try(200, "GET /v1/me", "", "").has(`{"tenant":"acme","agents":[]}`)
	try(200, "GET /v1/stats", "", "").has(`{"turns":{},"calls":{},"staleness":{},"final":{}}`)
	try(200, "GET /v1/plugins", "", "").lacks("private")
	try(200, "GET /v1/playground", "", "").lacks("private")
	try(404, "POST /v1/playground", "", `{"channel": "private", "sample": "prose"}`)
	try(200, "POST /v1/outline", "", `{"text": ""}`)
	if series := try(200, "GET /metrics", "", "").text; series != "" {
		t.Errorf("a tenant with no account sees the series %s", series)
	}
	// Items come in order, so what is first in its inbox shows that nothing came before.
	w.check(w.host.Store.Inbox.Add(t.Context(), "acme", "own", []byte(`{"text": "its own"}`)))
	acme.follow("/v1/inbox").next().has("its own")
	tried["GET /v1/inbox"] = true

	for _, route := range w.describedRoutes() {
		if !tried[route] {
			t.Errorf("%s was not tried", route)
		}
	}
	w.want(200, "GET "+running, "").has(`"approvals":["a"]`)
	w.want(200, "GET /v1/turns?state=failed", "").has(`"total":1`)
}

func TestATenantSeesItsOwnSeriesAndTheOperatorAll(t *testing.T) {
	other := newWorld(t, "")
	w := newWorld(t, fmt.Sprintf("[tenants.acme.channels.telegram]\nbotToken = \"1:of-acme-alone\"\napiRoot = %q", other.sim.URL))
	w.want(200, "GET /metrics", "").
		has(`openclawd_open_turns{account="default",channel="telegram",tenant="default"} 0`, `tenant="acme"`, "go_goroutines")
	for line := range strings.Lines(w.as(acmeToken).want(200, "GET /metrics", "").has("openclawd_account_up{").text) {
		if !strings.HasPrefix(line, "#") && !strings.Contains(line, `tenant="acme"`) {
			t.Errorf("acme sees %s", line)
		}
	}
}

func TestAReloadRotatesTokensAndEndsTheOldOnesStreams(t *testing.T) {
	w := newWorld(t, "", func(s *server) { s.keepAlive = 10 * time.Millisecond })
	inbox := w.follow("/v1/inbox")
	w.load("[api]\ntoken = \"a-configured-token\"")
	w.want(401, "GET /v1/accounts", "")
	w.as("a-configured-token").want(200, "GET /v1/accounts", "").has("telegram")
	inbox.endsNow()
}

func TestAShutdownEndsEveryStreamCleanly(t *testing.T) {
	agent := newAgent(t)
	w := newWorld(t, agent.config("[agents.entries.main]"))
	path, inbox, run := w.start(), w.follow("/v1/inbox"), w.follow(w.ask(`{"text": "hello"}`)+"/events")
	body, answered := w.longRequest(path)
	fmt.Fprint(body, delta(0, "a"))
	w.until("the event is taken", func() bool { return decode[host.Receipt](w.want(200, "GET "+path, "")).Events == 1 })

	w.shutDown()
	answered(503).has("shutting down", `"events":1`)
	inbox.endsNow()
	run.rest().has("error The daemon is shutting down.")
	w.want(503, "GET /v1/inbox", "")
	w.want(503, "POST /v1/chat.send", `{"text": "hello"}`)

	w.host.Shutdown(t.Context())
	w.want(200, "GET /healthz", "")
	w.want(503, "GET /readyz", "").has("shutting down")
	w.want(503, "POST /v1/turns", `{"channel": "telegram", "chat": "1"}`)
}

func TestAnUnknownRouteIsAProblemUnlessItIsTheUIs(t *testing.T) {
	w := newWorld(t, "")
	w.want(404, "GET /", "")
	w.want(404, "GET /v1/nothing", "")
	w.want(405, "POST /healthz", "")
	if allow := w.want(405, "PUT /v1/turns", "{}").Header.Get("Allow"); allow != "GET, HEAD, POST" {
		t.Errorf("Allow is %q", allow)
	}

	page := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a page") })
	w = newWorld(t, "", func(s *server) { s.UI = page })
	w.as("").want(200, "GET /", "").has("a page")
	w.as("").want(401, "GET /v1/accounts", "")
}

func TestTheDescriptionHasTheStreamedBodiesToo(t *testing.T) {
	newWorld(t, "").want(200, "GET /openapi.json", "").
		has(`"openapi":"3.1.0"`, `"application/x-ndjson":{"schema":{"$ref":"#/components/schemas/Event"}}`, eventStream, "problem+json")
}

func TestAccountsSayHowTheyAreDoing(t *testing.T) {
	w := newWorld(t, "")
	account := func() Account { return decode[AccountList](w.want(200, "GET /v1/accounts", "")).Accounts[0] }
	w.until("it is connected", func() bool { return account().Status == "connected" })
	path := w.start()
	if a := account(); a.ID != "telegram" || a.Runtime != "wasm" || a.OpenTurns != 1 {
		t.Errorf("the account is %+v", a)
	}
	w.check(w.sim.Inject(t.Context(), sim.Fault{Kind: sim.RevokeToken}))
	w.want(200, "POST "+path+"/events", delta(0, "x")+final)
	w.until("it has failed", func() bool { return account().Status == "failed" && account().Reason != "" })
}

func TestPairingIsApprovedAndRevoked(t *testing.T) {
	w := newWorld(t, "")
	sender := w.write(sim.Post{Text: "hello"}).Sender
	var pending []host.Pairing
	w.until("a code is pending", func() bool {
		pending = decode[PairingList](w.want(200, "GET /v1/pairings", "")).Pairings
		return len(pending) == 1
	})
	w.want(404, "POST /v1/pairings", `{"code": ""}`)
	w.want(200, "POST /v1/pairings", `{"code": "`+strings.ToLower(pending[0].Code)+`"}`).has(sender)
	w.write(sim.Post{Text: "again"})
	w.follow("/v1/inbox").next().has("again")

	w.want(400, "DELETE /v1/pairings?channel=telegram", "").has("query.sender")
	w.want(204, "DELETE /v1/pairings?channel=telegram&sender="+sender, "")
	w.want(404, "DELETE /v1/pairings?channel=telegram&sender="+sender, "")
}

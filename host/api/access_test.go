package api

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/host/hosting"
)

const hostingKeys = "[hosting]\nkeys = ['a-key-of-thirty-two-characters-or-so']\n"

func (w *world) newToken(tenant, scope string) hosting.Token {
	w.Helper()
	return decode[hosting.Token](w.want(201, "POST /v1/tenants/"+tenant+"/tokens", `{"scopes": ["`+scope+`"]}`))
}

func TestEveryRouteRefusesEachTooNarrowToken(t *testing.T) {
	w := newWorld(t, hostingKeys, withCatalog(t))
	w.want(200, "PUT /v1/tenants/hosted", `{"quotas": {"requestsPerSecond": 1000}}`)
	opens := map[string]*regexp.Regexp{
		"turns":   regexp.MustCompile(` /v1/(me$|turns|chat\.send|runs)`),
		"inbox":   regexp.MustCompile(` /v1/(me$|inbox)`),
		"metrics": regexp.MustCompile(` /(metrics|v1/(me|stats|usage))$`),
		"admin":   regexp.MustCompile(``),
	}
	operators := regexp.MustCompile(` /v1/(tenants|reseal|backup)`)
	routes := slices.DeleteFunc(w.describedRoutes(), func(route string) bool { return strings.HasSuffix(route, "z") }) // the probes
	for _, tenant := range []string{"default", "acme", "hosted"} {
		for scope, open := range opens {
			holder := w.as(w.newToken(tenant, scope).Secret)
			for _, route := range routes {
				response, err := holder.send(route, nil)
				w.check(err)
				w.check(response.Body.Close())
				allowed := open.MatchString(route) && (tenant == "default" || !operators.MatchString(route))
				if status := response.StatusCode; allowed == (status == http.StatusForbidden) || status == http.StatusUnauthorized {
					t.Errorf("%s with %s's %s token: status %d", route, tenant, scope, status)
				}
			}
		}
	}
}

func TestARevokedTokenStopsWorkingAndItsStreamsEnd(t *testing.T) {
	w := newWorld(t, "")
	token := w.newToken("acme", "inbox")
	inbox := w.as(token.Secret).follow("/v1/inbox")
	w.want(200, "GET /v1/tenants/acme/tokens", "").has(token.ID).lacks(token.Secret).lacks("hash")
	w.want(204, "DELETE /v1/tenants/acme/tokens/"+token.ID, "")
	w.as(token.Secret).want(401, "GET /v1/me", "")
	w.check(w.host.Store.Inbox.Add(t.Context(), "acme", "later", []byte(`{}`)))
	inbox.endsNow()
	w.want(400, "POST /v1/tenants/acme/tokens", `{"scopes": ["root"]}`)
	w.want(404, "POST /v1/tenants/nobody/tokens", `{"scopes": ["turns"]}`)
}

func TestARevokedTokenAddsNothingThroughARequestThatIsStillOpen(t *testing.T) {
	w := newWorld(t, "")
	token, path := w.newToken("default", "turns"), w.start()
	body, answered := w.as(token.Secret).longRequest(path)
	fmt.Fprint(body, delta(0, "Before."))
	w.until("it shows", func() bool { return w.shown() == "Before." })
	w.want(204, "DELETE /v1/tenants/default/tokens/"+token.ID, "")
	fmt.Fprint(body, delta(0, " After."))
	answered(401).has(`"events":1`)
}

func TestRequestsPastATenantsRateAreRefusedAndNoOthers(t *testing.T) {
	w := newWorld(t, hostingKeys)
	for _, name := range []string{"loud", "quiet"} {
		w.want(200, "PUT /v1/tenants/"+name, `{"quotas": {"requestsPerSecond": 1}}`)
	}
	loud := w.as(w.newToken("loud", "turns").Secret)
	w.until("it is refused", func() bool {
		response, err := loud.send("GET /v1/me", nil)
		w.check(err)
		w.check(response.Body.Close())
		return response.StatusCode == http.StatusTooManyRequests && response.Header.Get("Retry-After") != ""
	})
	w.as(w.newToken("quiet", "metrics").Secret).want(200, "GET /v1/usage", "").has(`"requests":1,`)
}

func TestATenantsConfigIsNeverGivenBack(t *testing.T) {
	w := newWorld(t, hostingKeys)
	w.want(200, "PUT /v1/tenants/hosted", `{"config": "redact = ['private-words']"}`).lacks("private-words")
	w.want(200, "GET /v1/tenants/hosted", "").lacks("private-words")
	w.want(200, "GET /v1/tenants", "").has(`"hosted"`).lacks("private-words")
	w.want(400, "PUT /v1/tenants/hosted", `{"quotas": {"turns": -1}}`)
}

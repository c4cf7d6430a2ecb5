package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/openclawd/openclawd/host/cluster"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/hosting"
)

const (
	// refusalDelay holds back the answer to a request over the quota, so that a client which sends
	// the next at once cannot keep a core busy with refusals.
	refusalDelay = 250 * time.Millisecond
	// restFactor holds a hosted tenant's costly requests to a twentieth of a core.
	restFactor = 19
)

// access is who may use the routes under one name, and how.
type access struct {
	scope    hosting.Scope // empty for any token
	operator bool          // only the default tenant's
	costly   bool          // its work grows with the whole daemon, or with what it is sent
}

// accessTo looks at the first part of a path after the version. What it does not list needs admin.
func accessTo(r *http.Request) access {
	name, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/v1"), "/"), "/")
	switch name {
	case "me":
		return access{}
	case "openapi.json":
		return access{costly: true}
	case "turns":
		return access{scope: hosting.Turns, costly: rest == "prune" || rest == "" && r.Method != http.MethodPost}
	case "chat.send", "runs":
		return access{scope: hosting.Turns}
	case "inbox":
		return access{scope: hosting.Inbox}
	case "metrics", "stats", "usage":
		return access{scope: hosting.Metrics, costly: true}
	case "outline", "playground":
		return access{scope: hosting.Admin, costly: true}
	case "tenants", "reseal":
		return access{scope: hosting.Admin, operator: true}
	default:
		return access{scope: hosting.Admin}
	}
}

// admit serves a request if the caller's quota and scopes allow it.
func (s *server) admit(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
	who, needs := callerOf(r.Context()), accessTo(r)
	var err error
	if cluster.Forwarded(r) { // the node that received it has applied the quota
		needs.costly = false
	} else {
		err = who.CountRequest()
	}
	switch {
	case err != nil:
		select {
		case <-time.After(refusalDelay):
		case <-r.Context().Done():
		}
		problemOf(err).writeEarly(w, r)
	case needs.operator && who.Name != config.DefaultName:
		problemf(http.StatusForbidden, "only the default tenant's admin token manages tenants").writeEarly(w, r)
	case needs.scope != "" && !who.grant.Allows(needs.scope):
		problemf(http.StatusForbidden, "the token lacks the scope %s", needs.scope).writeEarly(w, r)
	case needs.costly && who.Hosted():
		s.share(who.Tenant).takeTurn(r.Context(), func() { next(w, r) })
	default:
		next(w, r)
	}
}

// takeTurn does a tenant's costly requests one at a time, with a rest after each.
func (s *share) takeTurn(ctx context.Context, work func()) {
	const longestRest = 10 * time.Second // the time may have gone on a slow client
	select {
	case s.costly <- struct{}{}:
	case <-ctx.Done():
		return
	}
	defer func(began time.Time) {
		time.AfterFunc(min(restFactor*time.Since(began), longestRest), func() { <-s.costly })
	}(time.Now())
	work()
}

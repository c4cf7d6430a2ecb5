package api

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/hosting"
)

type digest = [sha256.Size]byte

// keyring holds one config's tenants by the hashes of their tokens. The time that it takes to look
// up a hash tells nothing of a token.
type keyring struct {
	config  *config.Config
	tenants map[digest]string
}

func newKeyring(cfg *config.Config, fallback, uiToken string) *keyring {
	ring := &keyring{cfg, map[digest]string{}}
	if uiToken != "" {
		ring.tenants[sha256.Sum256([]byte(uiToken))] = config.DefaultName
	}
	for _, tenant := range cfg.Tenants {
		token := tenant.Token
		if token == "" && tenant.Name == config.DefaultName {
			token = fallback
		}
		if token != "" {
			ring.tenants[sha256.Sum256([]byte(token))] = tenant.Name
		}
	}
	return ring
}

// identify returns whose token this is now. The tenant is nil if it is nobody's.
func (s *server) identify(token digest) caller {
	if grant, found := s.Tenants.Grant(token); found {
		return caller{s.Host.Tenant(grant.Tenant), token, grant}
	}
	ring := s.keys.Load()
	if cfg := s.Config(); ring == nil || ring.config != cfg {
		ring = newKeyring(cfg, s.Token, s.UIToken)
		s.keys.Store(ring)
	}
	return caller{s.Host.Tenant(ring.tenants[token]), token, hosting.Grant{Scopes: []hosting.Scope{hosting.Admin}}}
}

// caller is who made a request.
type caller struct {
	*host.Tenant
	token digest
	grant hosting.Grant
}

type callerKey struct{}

func callerOf(ctx context.Context) caller { return ctx.Value(callerKey{}).(caller) }

func (s *server) authenticate(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		who := s.identify(sha256.Sum256([]byte(strings.TrimSpace(token))))
		if !strings.EqualFold(scheme, "Bearer") {
			problemf(http.StatusUnauthorized, "send the header Authorization: Bearer TOKEN").writeEarly(w, r)
			return
		}
		if who.Tenant == nil {
			problemf(http.StatusUnauthorized, "the token is not valid").writeEarly(w, r)
			return
		}
		// Bodies are JSON whatever they are labelled, since curl and others call them forms.
		r.Header.Del("Content-Type")
		s.admit(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, who)), next)
	}
}

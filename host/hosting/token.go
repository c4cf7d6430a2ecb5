package hosting

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"github.com/openclawd/openclawd/host"
)

const maxTokens = 100 // of one tenant

// Scope is a part of the API that a token opens.
type Scope string

// The scopes. Admin includes the others.
const (
	Turns   Scope = "turns"
	Inbox   Scope = "inbox"
	Metrics Scope = "metrics"
	Admin   Scope = "admin"
)

// Digest is a token's hash, which is all that is kept of it. Tokens are random, so a fast one will do.
type Digest = [sha256.Size]byte

// Grant is what a token allows.
type Grant struct {
	Tenant string
	Scopes []Scope
	hosted bool
}

// Allows reports whether the grant covers a scope.
func (g Grant) Allows(scope Scope) bool {
	return slices.Contains(g.Scopes, scope) || slices.Contains(g.Scopes, Admin)
}

// Token describes a token.
type Token struct {
	ID        string    `json:"id"`
	Label     string    `json:"label,omitempty"`
	Scopes    []Scope   `json:"scopes" nullable:"false"`
	CreatedAt time.Time `json:"createdAt"`
	Secret    string    `json:"token,omitempty" doc:"Given only when it is made."`
}

type storedToken struct {
	Token
	Hash []byte `json:"hash"`
}

func (t storedToken) digest() (digest Digest) {
	copy(digest[:], t.Hash)
	return digest
}

// Grant returns what a token allows, if anything.
func (r *Registry) Grant(token Digest) (Grant, bool) {
	r.mu.RLock()
	grant, found := r.grants[token]
	r.mu.RUnlock()
	// A hosted tenant's token does not open a tenant of the file that has taken its name.
	if t := r.host.Tenant(grant.Tenant); !found || t == nil || t.Hosted() != grant.hosted {
		return Grant{}, false
	}
	return grant, true
}

// Tokens lists a tenant's tokens, the oldest first.
func (r *Registry) Tokens(tenant string) ([]Token, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var rec record
	if e := r.entries[tenant]; e != nil {
		rec = e.record
	}
	tokens := []Token{}
	for _, stored := range rec.Tokens {
		tokens = append(tokens, stored.Token)
	}
	return tokens, r.checkExists(tenant, rec)
}

func (r *Registry) checkExists(tenant string, rec record) error {
	if !rec.hosted() && !r.terms.Load().inFile(tenant) {
		return noTenant(tenant)
	}
	return nil
}

// CreateToken makes a token for a tenant, whether hosted or of the config file.
func (r *Registry) CreateToken(ctx context.Context, tenant, label string, scopes []Scope) (Token, error) {
	const idLength = 10
	token := Token{ID: strings.ToLower(rand.Text()[:idLength]), Label: label, Scopes: scopes, CreatedAt: time.Now().UTC()}
	secret := "ocd_" + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	_, err := r.write(ctx, tenant, func(rec *record) error {
		if len(rec.Tokens) >= maxTokens {
			return host.Errorf(host.ErrQuota, "the tenant has %d tokens, which is the limit", maxTokens)
		}
		rec.Tokens = append(rec.Tokens, storedToken{token, hash[:]})
		return r.checkExists(tenant, *rec)
	})
	token.Secret = secret
	return token, err
}

// RevokeToken ends a token.
func (r *Registry) RevokeToken(ctx context.Context, tenant, id string) error {
	_, err := r.write(ctx, tenant, func(rec *record) error {
		i := slices.IndexFunc(rec.Tokens, func(t storedToken) bool { return t.ID == id })
		if i < 0 {
			return host.Errorf(host.ErrNotFound, "the tenant %s has no token %q", tenant, id)
		}
		rec.Tokens = slices.Delete(rec.Tokens, i, i+1)
		return nil
	})
	return err
}

package egress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"

	"github.com/openclawd/openclawd/abi/manifest"
)

// How often an issuer's keys are fetched. The host keeps them itself, because oidc's remote key set
// fetches them for every forged token and never forgets one that was withdrawn.
const (
	keysLast     = 24 * time.Hour
	refetchAfter = time.Minute     // for a token that names an unknown key
	retryKeys    = 5 * time.Second // after a fetch failed
)

var errNoKeys = errors.New("the issuer's keys could not be fetched")

// jwtChecker checks the bearer tokens of webhook calls.
type jwtChecker struct {
	client *Client
	spec   *manifest.JWT

	mu        sync.Mutex
	keys      jose.JSONWebKeySet
	fetchedAt time.Time
	nextFetch time.Time // the earliest
	fetchErr  error
}

func (j *jwtChecker) check(ctx context.Context, token string, data []byte) error {
	parsed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.RS256})
	if err != nil {
		return fmt.Errorf("its token is not an RS256 JWT: %w", err)
	}
	keys, err := j.keysNamed(parsed.Signatures[0].Header.KeyID)
	if err != nil {
		return err
	}
	// oidc allows no slack for expiry, so the times are checked here.
	config := &oidc.Config{ClientID: j.client.expand(j.spec.Audience), SkipExpiryCheck: true}
	verified, err := oidc.NewVerifier(j.client.expand(j.spec.Issuer), keys, config).Verify(ctx, token)
	if err != nil {
		return err
	}
	var claims map[string]any
	if err := verified.Claims(&claims); err != nil {
		return err
	}
	notBefore, _ := claims["nbf"].(float64)
	if time.Since(verified.Expiry) > clockSlack || time.Until(time.Unix(int64(notBefore), 0)) > clockSlack {
		return errors.New("its token has expired or is not valid yet")
	}
	for claim, path := range j.spec.Claims {
		if value := pick(data, path); value == "" || claims[claim] != value {
			return fmt.Errorf("its token's %s is not the body's %s", claim, path)
		}
	}
	return nil
}

// keysNamed returns the issuer's keys with an id, or all of them if it is empty.
func (j *jwtChecker) keysNamed(id string) (*oidc.StaticKeySet, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	found := j.cached(id)
	if now := time.Now(); (len(found.PublicKeys) == 0 || now.Sub(j.fetchedAt) > keysLast) && !now.Before(j.nextFetch) {
		var keys jose.JSONWebKeySet
		if j.fetchErr = j.fetch(&keys); j.fetchErr != nil {
			j.nextFetch = time.Now().Add(retryKeys)
		} else {
			j.keys, j.fetchedAt, j.nextFetch = keys, now, now.Add(refetchAfter)
			found = j.cached(id)
		}
	}
	if len(found.PublicKeys) == 0 && j.fetchErr != nil {
		return nil, fmt.Errorf("%w: %w", errNoKeys, j.fetchErr)
	}
	return found, nil
}

func (j *jwtChecker) cached(id string) *oidc.StaticKeySet {
	var found oidc.StaticKeySet
	for _, key := range j.keys.Keys {
		if id == "" || key.KeyID == id {
			found.PublicKeys = append(found.PublicKeys, key.Key)
		}
	}
	return &found
}

func (j *jwtChecker) fetch(keys *jose.JSONWebKeySet) error {
	discovery, err := j.client.renderAddress(j.spec.Discovery, nil)
	if err != nil {
		return err
	}
	var document struct {
		Keys string `json:"jwks_uri"`
	}
	if err := j.get(discovery, &document); err != nil {
		return err
	}
	address, err := parseAddress(document.Keys)
	if err != nil || address.Scheme != "https" && origin(address) != origin(discovery) {
		return errors.New("the OpenID document names no https address for them")
	}
	return j.get(address, keys)
}

func (j *jwtChecker) get(address *url.URL, into any) error {
	ctx, cancel := context.WithTimeout(context.Background(), hookReadTime)
	defer cancel()
	t := &target{method: http.MethodGet, address: address, header: http.Header{"User-Agent": userAgent}}
	status, data, err := j.client.fetch(ctx, t, bodyOf(nil))
	if err != nil {
		return err
	}
	if !isSuccess(status) {
		return fmt.Errorf("%s answered with status %d", address.Host, status)
	}
	return json.Unmarshal(data, into)
}

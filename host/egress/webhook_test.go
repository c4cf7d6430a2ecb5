package egress

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// post calls the webhook, and returns the status and the data that got through.
func (r *rig) post(body string, headers ...string) (status int, handled string) {
	req := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	_ = r.ServeHook(w, req, func(data []byte) ([]byte, error) {
		if handled = string(data); handled == "unstorable" {
			return nil, errors.New("the disk is full")
		}
		return nil, nil
	})
	return w.Code, handled
}

func (r *rig) posts(want int, body string, headers ...string) {
	r.t.Helper()
	status, handled := r.post(body, headers...)
	same(r.t, status, want)
	same(r.t, handled != "", want == http.StatusOK || body == "unstorable")
}

const sharedSecret = `
[webhook]
recipe = "secret"
key = "{appSecret}"
header = "X-Secret"
challenge = { tokenParam = "token", token = "{botToken}", echoParam = "echo" }
`

func TestASharedSecretAdmitsCallsWithinLimits(t *testing.T) {
	r := newRig(t, sharedSecret, nil)
	r.posts(http.StatusOK, "hi", "X-Secret", appSecret)
	r.posts(http.StatusUnauthorized, "hi", "X-Secret", appSecret+"x")
	r.posts(http.StatusUnauthorized, "hi")
	r.posts(http.StatusRequestEntityTooLarge, strings.Repeat("x", maxHookBytes+1), "X-Secret", appSecret)

	synctest.Test(t, func(*testing.T) {
		r.restart()
		for range hookBurst {
			r.posts(http.StatusUnauthorized, "hi", "X-Secret", "forged")
			r.posts(http.StatusOK, "hi", "X-Secret", appSecret)
		}
		r.posts(http.StatusTooManyRequests, "hi", "X-Secret", appSecret)
	})

	r.restart(func(cfg *Config) { delete(cfg.Values, "appSecret") })
	r.posts(http.StatusUnauthorized, "hi", "X-Secret", "")
}

func TestASharedSecretCanComeInTheBody(t *testing.T) {
	r := newRig(t, strings.Replace(sharedSecret, `header = "X-Secret"`, `path = "context.proof"`, 1), nil)
	for _, forged := range []string{``, `{}`, `{"context":{"proof":"guess"}}`, `{"proof":"` + appSecret + `"}`} {
		r.posts(http.StatusUnauthorized, forged)
	}
	status, handled := r.post(`{"context":{"proof":"` + appSecret + `"}}`)
	same(t, status, http.StatusOK)
	lacks(t, handled, appSecret)
}

func TestAChallengeIsEchoedAsPlainText(t *testing.T) {
	r := newRig(t, sharedSecret, nil, func(cfg *Config) { cfg.Values["botToken"] = "verify-me" })
	for token, want := range map[string]string{"verify-me": "200 <p>", "wrong": "403 Forbidden\n"} {
		w := httptest.NewRecorder()
		_ = r.ServeHook(w, httptest.NewRequest(http.MethodGet, "/?echo=%3Cp%3E&token="+token, nil), nil)
		same(t, fmt.Sprint(w.Code, " ", w.Body), want)
		same(t, w.Header().Get("Content-Type"), "text/plain; charset=utf-8")
	}
}

func TestSignaturesCoverBodyAndTimeAndCountOnce(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	for recipe, sign := range map[string]func([]byte) []byte{
		"recipe = 'hmac-sha256'\nkey = '{appSecret}'": func(signed []byte) []byte { return hmacSHA256([]byte(appSecret), signed) },
		"recipe = 'ed25519'\nkey = '{publicKey}'":     func(signed []byte) []byte { return ed25519.Sign(private, signed) },
	} {
		r := newRig(t, "[webhook]\n"+recipe+`
header = "X-Signature"
prefix = "v0="
signed = "v0:{timestamp}:{body}"
timestampHeader = "X-Time"
`, nil, func(cfg *Config) { cfg.Values["publicKey"] = hex.EncodeToString(public) })
		signed := func(body string, age time.Duration) []string {
			at := fmt.Sprint(time.Now().Add(-age).Unix())
			return []string{"X-Time", at, "X-Signature", "v0=" + hex.EncodeToString(sign([]byte("v0:"+at+":"+body)))}
		}
		headers := signed("{timestamp}", time.Minute)
		r.posts(http.StatusUnauthorized, "changed", headers...)
		r.posts(http.StatusUnauthorized, "{timestamp}", append(headers, "X-Time", fmt.Sprint(time.Now().Unix()))...)
		r.posts(http.StatusOK, "{timestamp}", headers...)
		status, handled := r.post("{timestamp}", headers...)
		same(t, fmt.Sprint(status, handled), "200")

		r.posts(http.StatusUnauthorized, "old", signed("old", 6*time.Minute)...)
		r.posts(http.StatusUnauthorized, "early", signed("early", -6*time.Minute)...)
		headers = signed("unstorable", 0)
		r.posts(http.StatusServiceUnavailable, "unstorable", headers...)
		r.posts(http.StatusServiceUnavailable, "unstorable", headers...)
	}
}

func TestAJWTMustFitIssuerAudienceTimeAndBody(t *testing.T) {
	key, forged := must(rsa.GenerateKey(rand.Reader, 2048)), must(rsa.GenerateKey(rand.Reader, 2048))
	r := newRig(t, `
[webhook]
recipe = "jwt"
header = "Authorization"
prefix = "Bearer "
jwt = { discovery = "{apiRoot}/openid", issuer = "https://issuer.example", audience = "{account}", claims.serviceurl = "serviceUrl" }
handles = [{ path = "serviceUrl", kind = "service" }]
`, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/openid" {
			say(w, `{"jwks_uri":"http://`+req.Host+`/keys"}`)
			return
		}
		say(w, string(must(json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: &key.PublicKey, KeyID: "1"}}}))))
	})
	const body = `{"serviceUrl":"https://service.example/"}`
	in := func(d time.Duration) int64 { return time.Now().Add(d).Unix() }
	bearer := func(algorithm jose.SignatureAlgorithm, key any, id, claim string, value any) []string {
		claims := map[string]any{"iss": "https://issuer.example", "aud": "+100", "exp": in(time.Hour), "serviceurl": "https://service.example/"}
		claims[claim] = value
		signer := must(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: jose.JSONWebKey{Key: key, KeyID: id}}, nil))
		return []string{"Authorization", "Bearer " + must(must(signer.Sign(must(json.Marshal(claims)))).CompactSerialize())}
	}
	valid := bearer(jose.RS256, key, "1", "exp", in(-time.Minute))
	status, handled := r.post(body, valid...)
	same(t, status, http.StatusOK)
	same(t, isHandle(pick([]byte(handled), "serviceUrl")), true)

	for claim, value := range map[string]any{
		"iss": "https://other.example", "aud": "+200", "exp": in(-time.Hour), "nbf": in(time.Hour), "serviceurl": []string{"other"},
	} {
		r.posts(http.StatusUnauthorized, body, bearer(jose.RS256, key, "1", claim, value)...)
	}
	r.posts(http.StatusUnauthorized, `{"serviceUrl":"https://other.example/"}`, valid...)
	r.posts(http.StatusUnauthorized, body, bearer(jose.RS256, forged, "1", "sub", "")...)
	r.posts(http.StatusUnauthorized, body, bearer(jose.RS256, forged, "2", "sub", "")...)
	r.posts(http.StatusUnauthorized, body, bearer(jose.HS256, key.N.Bytes(), "1", "sub", "")...)
	same(t, len(r.requests()), 2) // forged tokens fetch no keys

	r.server.Close()
	r.restart()
	r.posts(http.StatusServiceUnavailable, body, valid...)
}

package sim

import "crypto/rand"

// AccessToken is the short-lived credential that a platform gives in exchange for a secret.
// The zero value has issued none.
type AccessToken struct{ value string }

// Issue returns the token, unless the call's secret is wrong or revoked.
func (t *AccessToken) Issue(c *Call, secret, want string) (token string, granted bool) {
	if !c.Authorized(secret, want) {
		return "", false
	}
	return t.Value(), true
}

// Value returns the token, which no bot can know before it has been issued.
func (t *AccessToken) Value() string {
	if t.value == "" {
		t.value = rand.Text()
	}
	return t.value
}

// Admits reports whether the call's Authorization header is a scheme, such as "Bearer", and the token.
func (t *AccessToken) Admits(c *Call, scheme string) bool {
	return c.Authorized(c.Request.Header.Get("Authorization"), scheme+" "+t.Value())
}

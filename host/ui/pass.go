package ui

import (
	"crypto/rand"
	"crypto/subtle"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// PassLifetime is how long the link of a [Pass] works.
const PassLifetime = 10 * time.Minute

// Pass signs one browser in by a link. The link may end up in a log, so it holds only a code that
// works once and not for long. The code is in the fragment, which is no part of a request's address.
type Pass struct {
	// Token is what the code is traded for. It is never stored, so it ends with the process.
	Token string

	code    string
	expires time.Time
	used    atomic.Bool
}

// NewPass makes a pass whose time starts now.
func NewPass() *Pass {
	return &Pass{Token: rand.Text(), code: rand.Text(), expires: time.Now().Add(PassLifetime)}
}

// Link leads to the playground of the UI at an address.
func (p *Pass) Link(address string) string { return address + "/#playground?code=" + p.code }

// redeem answers a body that is the code with the token.
func (p *Pass) redeem(w http.ResponseWriter, r *http.Request) {
	const longestCode = 64
	code, _ := io.ReadAll(io.LimitReader(r.Body, longestCode)) // a part of one is a wrong one
	valid := p != nil && subtle.ConstantTimeCompare(code, []byte(p.code)) == 1 && time.Now().Before(p.expires)
	if !valid || p.used.Swap(true) {
		http.Error(w, "This link has been used, or has expired.", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, p.Token)
}

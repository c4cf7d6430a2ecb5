package inbound

import (
	"crypto/rand"
	"slices"
	"strings"
	"time"
)

// Limits on pairing codes.
const (
	CodeLifetime    = time.Hour
	maxPendingCodes = 10 // for one account
	codeLength      = 8
)

// Pairings are the strangers who have asked one account for access, and those who were given it.
// Its methods return a new value, so that a change can be stored before it takes effect.
type Pairings []Pairing

// Pairing is one sender's request or approval.
type Pairing struct {
	Sender string `json:"sender"`
	Name   string `json:"name,omitempty"`
	// Code is set until the operator approves it.
	Code string    `json:"code,omitempty"`
	At   time.Time `json:"at"` // when it was asked for, or approved
}

// Current leaves out the codes that have expired.
func (ps Pairings) Current(now time.Time) Pairings {
	return slices.DeleteFunc(slices.Clone(ps), func(p Pairing) bool { return p.Code != "" && now.Sub(p.At) >= CodeLifetime })
}

// Approved reports whether a sender was given access.
func (ps Pairings) Approved(sender string) bool {
	return slices.ContainsFunc(ps, func(p Pairing) bool { return p.Sender == sender && p.Code == "" })
}

// Request makes a code for a sender. There is none for a sender who has one, or while too many are
// pending, so strangers cannot make the bot talk.
func (ps Pairings) Request(sender, name string, now time.Time) (Pairings, string) {
	ps = ps.Current(now)
	pending := 0
	for _, p := range ps {
		if p.Sender == sender {
			return ps, ""
		}
		if p.Code != "" {
			pending++
		}
	}
	if pending >= maxPendingCodes {
		return ps, ""
	}
	code := rand.Text()[:codeLength]
	return append(ps, Pairing{Sender: sender, Name: name, Code: code, At: now}), code
}

// Approve gives access to the sender of a code, and returns that pairing if there is one.
func (ps Pairings) Approve(code string, now time.Time) (Pairings, *Pairing) {
	ps = ps.Current(now)
	index := slices.IndexFunc(ps, func(p Pairing) bool { return p.Code != "" && strings.EqualFold(p.Code, code) })
	if index < 0 {
		return ps, nil
	}
	ps[index].Code, ps[index].At = "", now
	return ps, new(ps[index])
}

// Revoke removes a sender's access or request, and reports whether there was any.
func (ps Pairings) Revoke(sender string) (Pairings, bool) {
	left := slices.DeleteFunc(slices.Clone(ps), func(p Pairing) bool { return p.Sender == sender })
	return left, len(left) < len(ps)
}

// Package redact keeps secrets out of text that leaves the daemon.
package redact

import (
	"cmp"
	"slices"
	"strings"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

// Set is a fixed set of secrets. A nil Set holds none.
type Set struct {
	secrets []string      // longest first, so that one which contains another is masked whole
	byFirst [256][]string // the same, by their first byte
	starts  [256]bool     // the bytes with which one can be spelt first
}

// New returns the set of the non-empty secrets.
func New(secrets ...string) *Set {
	kept := slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return s == "" })
	slices.SortFunc(kept, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	set := &Set{secrets: slices.Compact(kept)}
	for _, secret := range set.secrets {
		set.byFirst[secret[0]] = append(set.byFirst[secret[0]], secret)
		set.starts[secret[0]], set.starts['&'] = true, true
	}
	return set
}

// String returns text with every secret masked.
func (s *Set) String(text string) string {
	if s == nil {
		return text
	}
	for _, secret := range s.secrets {
		text = strings.ReplaceAll(text, secret, Mask)
	}
	return text
}

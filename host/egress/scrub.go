package egress

import (
	"bytes"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/openclawd/openclawd/host/internal/clip"
	"github.com/openclawd/openclawd/host/redact"
)

// shortestSecret is the length below which a value is left alone: it keeps nothing safe, and
// masking it would mangle ordinary words.
const shortestSecret = 6

// secret finds one value, also where JSON or a URL has escaped its punctuation.
type secret struct {
	length int
	// anchor is its longest run of letters and digits, which no encoder changes. Data seldom
	// holds that, so the pattern is seldom needed.
	anchor  []byte
	pattern func() *regexp.Regexp
}

func newSecret(value string) secret {
	anchor := ""
	for run := range strings.FieldsFuncSeq(value, mayBeEscaped) {
		if len(run) > len(anchor) {
			anchor = run
		}
	}
	return secret{length: len(value), anchor: []byte(anchor), pattern: sync.OnceValue(func() *regexp.Regexp {
		var pattern strings.Builder
		for _, r := range value {
			pattern.WriteString(spellings(r))
		}
		return regexp.MustCompile(pattern.String())
	})}
}

func mayBeEscaped(r rune) bool {
	return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

// spellings is a pattern for a character as itself, percent-encoded, and escaped in JSON at any depth.
func spellings(r rune) string {
	if !mayBeEscaped(r) {
		return string(r)
	}
	var percent, unicode strings.Builder
	for _, b := range []byte(string(r)) {
		fmt.Fprintf(&percent, "%%%02x", b)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		fmt.Fprintf(&unicode, `\\+u%04x`, unit)
	}
	form := regexp.QuoteMeta(url.QueryEscape(string(r)))
	return fmt.Sprintf(`(?i:%s|%s|%s|\\*%s)`, &percent, &unicode, form, regexp.QuoteMeta(string(r)))
}

// secrets is an immutable set, longest first so that one which contains another is masked whole.
type secrets []secret

func (s secrets) with(values ...string) secrets {
	for _, value := range values {
		if len(value) < shortestSecret {
			continue
		}
		at, _ := slices.BinarySearchFunc(s, len(value), func(other secret, length int) int { return length - other.length })
		s = slices.Insert(slices.Clone(s), at, newSecret(value))
	}
	return s
}

func (s secrets) replace(data []byte, mask func(found []byte) []byte) []byte {
	for _, secret := range s {
		if bytes.Contains(data, secret.anchor) {
			data = secret.pattern().ReplaceAllFunc(data, mask)
		}
	}
	return data
}

func (s secrets) scrub(data []byte) []byte {
	return s.replace(data, func([]byte) []byte { return []byte(redact.Mask) })
}

// scrubBinary keeps the length, which a binary format may have written down elsewhere.
func (s secrets) scrubBinary(data []byte) []byte {
	return s.replace(data, func(found []byte) []byte { return bytes.Repeat([]byte("*"), len(found)) })
}

// text scrubs a string and makes it valid UTF-8, as the ABI's strings must be.
func (s secrets) text(text string) string {
	return strings.ToValidUTF8(string(s.scrub([]byte(text))), "\uFFFD")
}

// Scrub returns text without the account's secrets.
func (c *Client) Scrub(text string) string { return c.hidden().text(text) }

// hidden returns the account's secrets, and any that one call adds.
func (c *Client) hidden(more ...string) secrets { return c.secrets.Load().with(more...) }

// collectSecrets is called at the start and whenever a token has changed.
func (c *Client) collectSecrets() {
	c.secretsMu.Lock()
	defer c.secretsMu.Unlock()
	var all secrets
	for name, value := range c.values {
		if c.cfg.Manifest.IsSecret(name) {
			all = all.with(value)
		}
	}
	for _, token := range c.tokens {
		all = all.with(token.recent()...)
	}
	c.secrets.Store(&all)
}

// trace logs a piece of the conversation with the platform. Callers check Config.Trace first.
func (c *Client) trace(hidden secrets, what, line string, data []byte) {
	const shown = 4 << 10
	text := hidden.text(string(data))
	if len(text) > shown {
		text = fmt.Sprintf("%s (%d bytes)", clip.Bytes(text, shown), len(data))
	}
	c.cfg.Log.Info("wire", what, hidden.text(line), "data", text)
}

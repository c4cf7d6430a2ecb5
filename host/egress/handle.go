package egress

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/openclawd/openclawd/abi/manifest"
)

const handlePrefix = "handle~"

func isHandle(text string) bool { return strings.HasPrefix(text, handlePrefix) }

// sealer makes handles. A handle is its own value, encrypted under the account's key, so nothing is
// stored and it is useless to any other account. The nonce is a MAC of the value: equal values give
// equal handles, and a checkpoint that holds one does not change with every message.
type sealer struct {
	aead     cipher.AEAD
	nonceKey []byte
}

func newSealer(key []byte) sealer {
	return sealer{
		aead:     must(cipher.NewGCM(must(aes.NewCipher(derive(key, "handle"))))),
		nonceKey: derive(key, "handle nonce"),
	}
}

func (s sealer) seal(kind, value string) string {
	plain := []byte(kind + " " + value)
	nonce := slices.Clip(hmacSHA256(s.nonceKey, plain)[:s.aead.NonceSize()])
	return handlePrefix + base64.RawURLEncoding.EncodeToString(s.aead.Seal(nonce, nonce, plain, nil))
}

func (s sealer) open(handle string) (kind, value string, ok bool) {
	size := s.aead.NonceSize()
	handle, _, _ = strings.Cut(handle, "?")
	sealed, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(handle, handlePrefix))
	if err != nil || len(sealed) < size {
		return "", "", false
	}
	plain, err := s.aead.Open(nil, sealed[:size], sealed[size:], nil)
	if err != nil {
		return "", "", false
	}
	return strings.Cut(string(plain), " ")
}

func hmacSHA256(key, message []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(message)
	return mac.Sum(nil)
}

// handleRule is a place in arriving JSON that holds a secret.
type handleRule struct {
	manifest.HandleRule
	route   manifest.Route
	segment manifest.Route
	when    conditions
}

func (c *Client) newHandleRules(specs []manifest.HandleRule) []handleRule {
	var rules []handleRule
	for _, spec := range specs {
		rule := handleRule{HandleRule: spec, route: c.route(spec.Route), segment: c.route(spec.Segment), when: c.newConditions(spec.When)}
		rules = append(rules, rule)
		if spec.Segment != "" {
			c.segments = append(c.segments, rule)
		}
	}
	return rules
}

// revealed returns the part of an address's query that the plugin may read.
func (r handleRule) revealed(value string) string {
	address, err := url.Parse(value)
	if err != nil || len(r.Reveal) == 0 {
		return ""
	}
	query := address.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return !slices.Contains(r.Reveal, name) })
	return "?" + query.Encode()
}

// handlesFor returns the rules for the answer to t or, if pushed, for data on the connection that t opened.
func (t *target) handlesFor(pushed bool) []handleRule {
	var rules []handleRule
	for _, rule := range t.endpoint.handles {
		if pushed && rule.Route == "" || t.isCoveredBy(rule.route) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// conceal makes arriving data fit for the plugin: handles where the rules say, and no secret anywhere.
func (c *Client) conceal(data []byte, rules []handleRule, hidden secrets) []byte {
	for _, rule := range rules {
		if !rule.when.holdIn(data) {
			continue
		}
		path := literal(rule.Path)
		value := gjson.GetBytes(data, path).Str
		if value == "" {
			continue
		}
		if sealed, err := sjson.SetBytes(data, path, c.sealer.seal(rule.Kind, value)+rule.revealed(value)); err == nil {
			data = sealed
		}
		hidden = hidden.with(value)
	}
	return hidden.scrub(data)
}

// openSegments returns the target's path with the values of its handles in their places.
func (c *Client) openSegments(t *target) ([]string, error) {
	path := t.path
	for i, segment := range t.path {
		if !isHandle(segment) {
			continue
		}
		kind, value, ok := c.sealer.open(segment)
		if !ok || !isPlainSegment(value) {
			return nil, denied("the path holds a handle that is not this account's, or is no path segment")
		}
		permits := func(rule handleRule) bool {
			return rule.Kind == kind && rule.segment.Matches(t.method, t.path) &&
				slices.Index(rule.segment.Segments, manifest.HandleSegment) == i
		}
		if t.endpoint.URL == "" || !slices.ContainsFunc(c.segments, permits) {
			return nil, denied("no handles entry of the kind %q has a segment for this place in this call", kind)
		}
		path = slices.Clone(path)
		path[i] = value
		t.opened = append(t.opened, value)
	}
	return path, nil
}

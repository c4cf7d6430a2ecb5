package egress

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/sync/singleflight"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

const (
	// renewEarly leaves time for a call to arrive. It is under a minute, because some platforms
	// issue a new token only in the old one's last minute.
	renewEarly = 45 * time.Second
	// defaultLifetime is for a token that came without one.
	defaultLifetime = 5 * time.Minute
)

// lease holds the value of each token as one request used it.
type lease map[string]string

// token is a short-lived credential, fetched when a call needs it.
type token struct {
	manifest.Token
	key    string
	stale  []conditions
	flight singleflight.Group

	mu       sync.Mutex
	value    string
	previous string // may still be valid, so it stays hidden
	renewAt  time.Time
}

func (c *Client) newToken(name string, spec manifest.Token) *token {
	t := &token{Token: spec, key: "tokens." + name}
	for _, stale := range spec.Stale {
		t.stale = append(t.stale, c.newConditions(stale))
	}
	return t
}

func (t *token) templates() []string {
	return slices.Concat([]string{t.URL}, slices.Collect(maps.Values(t.Form)), slices.Collect(maps.Values(t.JSON)))
}

func (t *token) fresh() (string, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.value, time.Now().Before(t.renewAt)
}

func (t *token) recent() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return []string{t.value, t.previous}
}

func (t *token) set(value string, renewAt time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if value != t.value {
		t.value, t.previous = value, t.value
	}
	t.renewAt = renewAt
}

// expire gives up a value, unless another call has replaced it already.
func (t *token) expire(value string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if value == t.value {
		t.renewAt = time.Time{}
	}
}

func (c *Client) tokensIn(template string) []string {
	return slices.DeleteFunc(manifest.Placeholders(template), func(name string) bool { return c.tokens[name] == nil })
}

// lease adds a valid value of each of these tokens to held, which may be nil.
func (c *Client) lease(ctx context.Context, names []string, held lease) (lease, error) {
	for _, name := range names {
		value, err := c.tokenValue(ctx, c.tokens[name])
		if err != nil {
			return nil, err
		}
		if held == nil {
			held = lease{}
		}
		held[name] = value
	}
	return held, nil
}

// expireStale gives up the tokens that a response refuses, and reports whether there were any.
func (c *Client) expireStale(used lease, status int, body []byte) (found bool) {
	for name, value := range used {
		token := c.tokens[name]
		if status == http.StatusUnauthorized || slices.ContainsFunc(token.stale, func(stale conditions) bool { return stale.holdIn(body) }) {
			token.expire(value)
			found = true
		}
	}
	return found
}

func (c *Client) tokenValue(ctx context.Context, t *token) (string, error) {
	if value, fresh := t.fresh(); fresh {
		return value, nil
	}
	exchanged := t.flight.DoChan("", func() (any, error) {
		if value, fresh := t.fresh(); fresh {
			return value, nil
		}
		// Other calls wait for this exchange too, so it outlives the one that started it.
		ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
		defer cancel()
		return c.exchange(ctx, t)
	})
	select {
	case result := <-exchanged:
		return result.Val.(string), result.Err
	case <-ctx.Done():
		return "", notSent("%s: %v", t.key, ctx.Err())
	}
}

func (c *Client) exchange(ctx context.Context, t *token) (string, error) {
	address, err := c.renderAddress(t.URL, nil)
	if err != nil {
		return "", err
	}
	content, contentType, err := c.exchangeBody(t)
	if err != nil {
		return "", err
	}
	started := time.Now()
	header := http.Header{"Content-Type": {contentType}, "User-Agent": userAgent}
	status, answer, err := c.fetch(ctx, &target{method: http.MethodPost, address: address, header: header}, bodyOf(content))
	if err != nil {
		return "", err
	}
	value := pick(answer, t.Value)
	switch {
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return "", notSent("%s: the exchange failed with status %d", t.key, status)
	case !isSuccess(status) || value == "" || !httpguts.ValidHeaderFieldValue(value):
		return "", &Error{Failure: abi.Response_FAILURE_UNAUTHORIZED, Detail: fmt.Sprintf("%s was refused with status %d%s",
			strings.Join(c.secretSettings(t.templates()), " or "), status, exchangeReason(answer))}
	}
	lifetime := defaultLifetime
	if seconds, err := strconv.ParseUint(pick(answer, t.ExpiresIn), 10, 32); err == nil {
		lifetime = time.Duration(seconds) * time.Second
	}
	t.set(value, started.Add(lifetime-min(renewEarly, lifetime/2)))
	c.collectSecrets()
	return value, nil
}

// exchangeReason quotes only the usual fields of an error. The whole answer could hold a token
// at some other path than the manifest says, and the plugin gets to read this.
func exchangeReason(answer []byte) string {
	for _, path := range []string{"error_description", "error", "message", "msg"} {
		if reason := pick(answer, path); reason != "" {
			return ": " + reason
		}
	}
	return ""
}

func (c *Client) exchangeBody(t *token) (content []byte, contentType string, err error) {
	fields, form := map[string]string{}, url.Values{}
	for _, templates := range []map[string]string{t.JSON, t.Form} {
		for name, template := range templates {
			if fields[name], err = c.render(template, nil, verbatim); err != nil {
				return nil, "", err
			}
			form.Set(name, fields[name])
		}
	}
	if len(t.JSON) > 0 {
		return must(json.Marshal(fields)), jsonType, nil
	}
	return []byte(form.Encode()), "application/x-www-form-urlencoded", nil
}

// Package egress does all of a plugin's network I/O: HTTP calls, websockets, event streams and the
// checking of webhook calls.
//
// A [Client] makes only the calls that the plugin's manifest allows, adds credentials only where
// the manifest fixes them, and takes them out of everything that it hands back.
package egress

import (
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

// Limits on what passes through a Client.
const (
	maxDataBytes    = 6 << 20 // a response, a socket message or a server-sent event
	maxBodyBytes    = 8 << 20 // a request's body, not counting its file
	callTimeout     = 30 * time.Second
	transferTimeout = 5 * time.Minute // a call that uploads or downloads a file
	maxRedirects    = 3
)

// Config describes one account.
type Config struct {
	Manifest *manifest.Manifest // one that manifest.Parse accepted
	Values   map[string]string  // its settings, secrets included
	// Key is 32 bytes that never change for the account. Handles and {webhookSecret} come from it.
	Key        []byte
	WebhookURL string
	// PublicOnly refuses private addresses even where a url setting names one.
	PublicOnly bool
	// Allow has the private ranges that count as public.
	Allow []netip.Prefix
	State State
	Log   *slog.Logger
	Trace bool // log what goes over the wire, with secrets redacted
	// Wrap, if set, stands between the account and the network, to inject faults. A call counts as
	// sent only if it was passed on to the wrapped transport.
	Wrap func(http.RoundTripper) http.RoundTripper
}

// State keeps an account's small values across restarts.
type State interface {
	// Load returns nil if nothing was saved under the name.
	Load(ctx context.Context, name string) ([]byte, error)
	// Save returns once the value is on disk.
	Save(ctx context.Context, name string, value []byte) error
}

// Settings returns the value of each of the manifest's settings, with defaults filled in.
func (cfg Config) Settings() map[string]string {
	values := make(map[string]string, len(cfg.Manifest.Settings))
	for name, setting := range cfg.Manifest.Settings {
		value, given := cfg.Values[name]
		if !given && setting.Default != nil {
			value = fmt.Sprint(setting.Default)
		}
		values[name] = value
	}
	return values
}

// Client is the network as one account's plugin has it. It is safe for concurrent use.
type Client struct {
	cfg       Config
	values    map[string]string // of every placeholder but the tokens
	servers   map[string]bool   // the url settings' origins, and whether the operator wrote each
	transport http.RoundTripper
	public    http.RoundTripper
	endpoints map[string]*endpoint
	tokens    map[string]*token
	sealer    sealer
	segments  []handleRule // the rules that let a handle into a path
	webhook   *webhook

	secrets   atomic.Pointer[secrets]
	secretsMu sync.Mutex // held to replace secrets
}

// New returns the Client of an account. It does no I/O.
func New(cfg Config) (*Client, error) {
	const keySize = 32
	if len(cfg.Key) != keySize {
		return nil, fmt.Errorf("the account's key has %d bytes, not %d", len(cfg.Key), keySize)
	}
	c := &Client{
		cfg:       cfg,
		values:    cfg.Settings(),
		servers:   map[string]bool{},
		endpoints: map[string]*endpoint{},
		tokens:    map[string]*token{},
		sealer:    newSealer(cfg.Key),
		public:    PublicTransport(cfg.Allow...),
	}
	c.values[manifest.WebhookURL] = cfg.WebhookURL
	c.values[manifest.WebhookSecret] = hex.EncodeToString(derive(cfg.Key, "webhook secret"))
	if err := c.readSettings(); err != nil {
		return nil, err
	}
	c.transport = roundTripper(c.pickTransport)
	if cfg.Wrap != nil {
		c.transport = cfg.Wrap(c.transport)
	}
	for name, spec := range cfg.Manifest.Tokens {
		c.tokens[name] = c.newToken(name, spec)
	}
	for name, spec := range cfg.Manifest.Endpoints {
		c.endpoints[name] = c.newEndpoint(name, spec)
	}
	if cfg.Manifest.Webhook != nil {
		var err error
		if c.webhook, err = c.newWebhook(cfg.Manifest.Webhook); err != nil {
			return nil, err
		}
	}
	c.collectSecrets()
	return c, nil
}

func (c *Client) readSettings() error {
	for name, setting := range c.cfg.Manifest.Settings {
		value := c.values[name]
		if setting.Type == manifest.Secret && strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("%s holds a line break or another control character", name)
		}
		if setting.Type != manifest.URL || value == "" {
			continue
		}
		address, err := parseAddress(value)
		if err != nil || address.RawQuery != "" {
			return fmt.Errorf("%s must be an http or https address with no user, query or fragment", name)
		}
		// A default is the plugin author's choice, and earns none of the trust in the operator's.
		c.servers[origin(address)] = c.servers[origin(address)] || value != setting.Default
	}
	return nil
}

// pickTransport lets a request reach a private address only on a server that the operator wrote.
func (c *Client) pickTransport(r *http.Request) (*http.Response, error) {
	if !c.cfg.PublicOnly && c.servers[origin(r.URL)] {
		return anyTransport.RoundTrip(r)
	}
	return c.public.RoundTrip(r)
}

// Credentials names the secret settings that an endpoint depends on.
func (c *Client) Credentials(endpoint string) []string {
	e := c.cfg.Manifest.Endpoints[endpoint]
	templates := slices.AppendSeq([]string{e.URL}, maps.Values(e.Headers))
	for _, fill := range e.Fills {
		templates = append(templates, fill.Value)
	}
	return c.secretSettings(templates)
}

func (c *Client) secretSettings(templates []string) []string {
	var names []string
	for _, name := range manifest.Placeholders(strings.Join(templates, " ")) {
		if token, ok := c.tokens[name]; ok {
			names = append(names, c.secretSettings(token.templates())...)
		} else if c.cfg.Manifest.Settings[name].Type == manifest.Secret {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// expand fills in a template that holds no tokens. Unset values are empty.
func (c *Client) expand(template string) string {
	return manifest.Expand(template, func(name string) string { return c.values[name] })
}

// render fills in a template from the settings and these tokens, and refuses unset values.
func (c *Client) render(template string, tokens lease, escape func(name, value string) string) (string, error) {
	var err error
	text := manifest.Expand(template, func(name string) string {
		value, isToken := tokens[name]
		if !isToken {
			value = c.values[name]
		}
		switch {
		case value != "":
		case name == manifest.WebhookURL:
			err = denied("the account has no public webhook address")
		default:
			err = denied("the setting %s is not set", name)
		}
		return escape(name, value)
	})
	return text, err
}

func verbatim(_, value string) string { return value }

// renderAddress is render for an address, in which a value cannot end the part that it is in.
func (c *Client) renderAddress(template string, tokens lease) (*url.URL, error) {
	path, query, _ := strings.Cut(template, "?")
	path, pathErr := c.render(path, tokens, func(name, value string) string {
		if c.cfg.Manifest.Settings[name].Type == manifest.URL {
			return strings.TrimRight(value, "/")
		}
		return url.PathEscape(value)
	})
	query, queryErr := c.render(query, tokens, func(_, value string) string { return url.QueryEscape(value) })
	if err := errors.Join(pathErr, queryErr); err != nil {
		return nil, err
	}
	address, err := parseAddress(path)
	if err != nil {
		return nil, denied("the settings make no valid address of %q", template)
	}
	address.RawQuery = query
	return address, nil
}

// derive returns a key for one purpose, which tells nothing about the others.
func derive(key []byte, purpose string) []byte {
	return must(hkdf.Expand(sha256.New, key, "openclawd "+purpose, sha256.Size))
}

// must is for calls that fail only on a wrong constant.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Error is a call that failed, or a connection that could not be opened or has ended.
// Its text holds no secrets.
type Error struct {
	Failure abi.Response_Failure
	Code    int // the HTTP status or websocket close code, if there was one
	Detail  string
	Pause   time.Duration // what a refusal's Retry-After asks for
}

func (e *Error) Error() string { return e.Detail }

func denied(format string, args ...any) error {
	return &Error{Failure: abi.Response_FAILURE_DENIED, Detail: fmt.Sprintf(format, args...)}
}

func notSent(format string, args ...any) error {
	return &Error{Failure: abi.Response_FAILURE_NOT_SENT, Detail: fmt.Sprintf(format, args...)}
}

// failure turns err into an Error without secrets. One that is not known to be harmless is lost.
func (s secrets) failure(err error) *Error {
	failure := Error{Failure: abi.Response_FAILURE_LOST, Detail: err.Error()}
	if known, ok := errors.AsType[*Error](err); ok {
		failure = *known
	}
	failure.Detail = s.text(failure.Detail)
	return &failure
}

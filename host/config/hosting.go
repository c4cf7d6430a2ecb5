package config

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
)

const (
	// MaxHostedBytes bounds the config of a hosted tenant.
	MaxHostedBytes = 128 << 10
	minKeyLength   = 32
)

// Hosting is the operator's terms for hosted tenants, which are those made at run time.
type Hosting struct {
	Keys    []string // the first encrypts their configs, and any decrypts
	Plugins []string // the drop-ins that they may use
	Fence   Fence
}

// Fence keeps a hosted tenant's calls to public addresses, and to these ranges.
type Fence struct {
	Allow []netip.Prefix
}

// Quotas bound what a hosted tenant may use.
type Quotas struct {
	Accounts          int `json:"accounts,omitempty" minimum:"1"`
	Turns             int `json:"turns,omitempty" minimum:"1" doc:"Running or waiting at once."`
	RequestsPerSecond int `json:"requestsPerSecond,omitempty" minimum:"1" maximum:"1000000"`
	StoredMB          int `json:"storedMb,omitempty" minimum:"1" maximum:"1000000000"`
	PluginMillicores  int `json:"pluginMillicores,omitempty" minimum:"1" maximum:"1000000" doc:"Thousandths of a core."`
}

func (l *loader) hosting(v view) Hosting {
	h := Hosting{Keys: v.list("hosting.keys"), Plugins: v.list("hosting.plugins")}
	if slices.ContainsFunc(h.Keys, func(key string) bool { return len(key) < minKeyLength }) {
		l.report(Invalid, v.written("hosting.keys").place, fmt.Sprintf("a key is shorter than %d characters", minKeyLength),
			"make one with `openssl rand -base64 32`")
	}
	for _, text := range v.list("hosting.allowAddresses") {
		block, err := netip.ParsePrefix(text)
		if err != nil {
			l.report(Invalid, v.written("hosting.allowAddresses").place, fmt.Sprintf("%q is not a range", text), `write it like "10.2.0.0/16"`)
		}
		h.Fence.Allow = append(h.Fence.Allow, block)
	}
	return h
}

// Hosted reads the config of a hosted tenant: what a [tenants.<name>] table holds, taken literally.
// Its error is [Problems].
func (c *Config) Hosted(name string, source []byte, quotas Quotas) (*Tenant, error) {
	if !validName.MatchString(name) {
		return nil, Problems{{Kind: Invalid, Message: "a tenant's name has up to 64 letters, digits, hyphens and underscores"}}
	}
	if len(source) > MaxHostedBytes {
		return nil, Problems{{Kind: Invalid, Message: fmt.Sprintf("the config is larger than %d KiB", MaxHostedBytes>>10)}}
	}
	doc, err := tomldoc.Parse(source)
	if syntax, failed := errors.AsType[*tomldoc.SyntaxError](err); failed {
		return nil, Problems{{Kind: Invalid, Place: Place{File: name, Line: syntax.Line}, Message: "not valid TOML: " + syntax.Message}}
	}
	l := newLoader(doc, name, Options{})
	l.literal, l.installed = true, maps.Clone(c.installed)
	maps.DeleteFunc(l.installed, func(name string, p Plugin) bool { return !p.Bundled && !slices.Contains(c.Hosting.Plugins, name) })
	l.config.Webhooks = c.Webhooks
	l.tenant(name, l.layer(keys.Tenant, tenantShape, toml.Key{}, doc.Values, "agents", "channels"), "token")
	if len(l.problems) > 0 {
		return nil, l.problems.tidy()
	}

	t, fence := l.config.Tenants[0], new(c.Hosting.Fence)
	t.Quotas = &quotas
	for _, agent := range t.Agents {
		agent.Fence = fence
	}
	for _, account := range t.Accounts {
		account.Fence, account.Runtime = fence, "wasm"
	}
	return t, nil
}

// operatorsOwn refuses, in a hosted tenant's config, what would reach into the daemon's machine.
func operatorsOwn(key *keys.Key, raw any) error {
	switch {
	case key == keys.Named("token"):
		return invalid("is not for a hosted tenant", "make its tokens with `openclawd tenant token create`")
	case key.Type == keys.Path || key.Type == keys.Paths:
		return invalid("a hosted tenant cannot use the daemon's files", "remove it")
	case key.Needs == keys.LocalAgent || key == keys.Named("protocol") && raw == "acp":
		return invalid("a hosted tenant cannot run commands", "use an agent that is called over HTTP")
	case key == keys.Named("runtime") && raw == "process":
		return invalid("a hosted tenant's plugins run as WASM", "remove it")
	case key == keys.Named("mediaMaxMb") && exceeds(raw, key.Default.(float64)): // files are held in memory
		return invalid("a hosted tenant cannot raise this limit", fmt.Sprintf("use up to %v", key.Default))
	default:
		return nil
	}
}

func exceeds(raw any, limit float64) bool {
	whole, _ := raw.(int64)
	decimal, _ := raw.(float64)
	return max(float64(whole), decimal) > limit
}

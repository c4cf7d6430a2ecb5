// Package manifest describes a channel plugin to the host: what its platform can do, the limits
// and markup it has, and the calls that the plugin may ask for. It is read from plugin.toml.
//
// Everything that differs between platforms is data here, so the host knows none by name.
package manifest

import "time"

// Manifest is one plugin.toml.
type Manifest struct {
	ABI     int    `toml:"abi"`
	Name    string `toml:"name"`    // the channel's id in the config
	Title   string `toml:"title"`   // the platform's name for people
	Version string `toml:"version"` // the plugin's own

	// ReadsText gives the plugin each action's text. Without it, text passes the plugin by.
	ReadsText bool `toml:"readsText"`
	// GroupChats is a regular expression for the ids of group chats. It decides for a chat that
	// has never written, which only the HTTP API can address.
	GroupChats string `toml:"groupChats"`

	Settings map[string]Setting `toml:"settings"`
	// Defaults holds this channel's defaults for the host's settings, under their config keys.
	Defaults map[string]any `toml:"defaults"`

	Formats      map[string]Format `toml:"formats"`
	Messages     Messages          `toml:"messages"`
	Stream       *Stream           `toml:"stream"`
	Typing       *Typing           `toml:"typing"`
	Media        *Media            `toml:"media"`
	Presentation Presentation      `toml:"presentation"`
	Budgets      []Budget          `toml:"budgets"`

	Endpoints map[string]Endpoint `toml:"endpoints"`
	Tokens    map[string]Token    `toml:"tokens"`
	Webhook   *Webhook            `toml:"webhook"`
}

// Setting is a config key that the plugin adds to its channel.
type Setting struct {
	Type     SettingType `toml:"type"`
	Doc      string      `toml:"doc"`
	Required bool        `toml:"required"`
	Default  any         `toml:"default"`
	Choices  []string    `toml:"choices"` // the values that a string may take; empty for any
	// Env is the environment variable that supplies the value when there is no config file.
	// Only bundled plugins are given it.
	Env string `toml:"env"`
}

// SettingType says what a setting holds.
type SettingType string

// The types of setting.
const (
	String  SettingType = "string"
	Integer SettingType = "integer"
	Boolean SettingType = "boolean"
	URL     SettingType = "url"    // an http or https address, which an endpoint may start with
	Secret  SettingType = "secret" // never shown to the plugin, and redacted everywhere
)

// Budget is a rate limit of the platform: Calls in every Per, with up to Burst at once.
// For a limit over a sliding window, Calls and Burst together must stay within it.
type Budget struct {
	Actions []string      `toml:"actions"` // the actions that share it, as ActionName gives them
	Scope   BudgetScope   `toml:"scope"`
	Calls   float64       `toml:"calls"`
	Per     time.Duration `toml:"per"`
	Burst   int           `toml:"burst"`
	// PerAction counts an action once, where the limit leaves out the other calls that it takes.
	PerAction bool `toml:"perAction"`
	// Adjustable marks the account budget whose rate the operator's accountRateLimit replaces.
	Adjustable bool `toml:"adjustable"`
}

// BudgetScope says who shares a budget.
type BudgetScope string

// The scopes of a budget.
const (
	PerChat    BudgetScope = "chat"
	PerGroup   BudgetScope = "group" // as PerChat, in group chats only
	PerAccount BudgetScope = "account"
)

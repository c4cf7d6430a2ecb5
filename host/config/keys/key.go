// Package keys describes every key of openclawd.toml once. Decoding, precedence, explanations, the
// reference page and the JSON Schema are all driven by it.
package keys

import (
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
)

// Key is one key of the config.
type Key struct {
	Name   string // dotted, within the table of its level
	Type   Type
	Levels Level // where it may be written
	Doc    string

	Choices  []string // the values that a String may take; empty for any
	Min      int      // the least Integer
	Required bool     // for a plugin's own settings

	Default     any    // as it would be decoded: an int for an Integer, a time.Duration for a Duration
	DefaultFrom string // a key whose value is the default instead
	Cap         string // a key whose value this one never exceeds
	// Inherits names the key of agents.defaults that stands for this one at that level.
	Inherits string
	// Twin names a key that serves where this one is not written, at the same level.
	Twin string
	// Needs is what the key has no effect without.
	Needs Need
}

// Type says what a key holds.
type Type string

// The types, named as messages and the reference name them.
const (
	String        Type = "string"
	StringOrFalse Type = "string or false"
	ID            Type = "string or integer"
	Secret        Type = "secret"
	URL           Type = "URL"
	Address       Type = "host:port"
	Path          Type = "path"
	Boolean       Type = "boolean"
	Integer       Type = "integer"
	Number        Type = "number"
	Duration      Type = "duration"
	Strings       Type = "list of strings"
	IDs           Type = "list of ids"
	Secrets       Type = "list of secrets"
	Paths         Type = "list of paths"
	Variables     Type = "table of strings or secrets"
)

// MaxInteger bounds every Integer and Number, so that none overflows once it is given a unit.
const MaxInteger = 1_000_000_000

// Item returns the type of a list's items, or nothing if the type is not a list.
func (t Type) Item() Type {
	return itemTypes[t]
}

var itemTypes = map[Type]Type{Strings: String, IDs: ID, Secrets: Secret, Paths: Path}

// Level is a set of the places in which keys are written.
type Level uint

// The levels. From AgentDefaults on, each takes precedence over those before it.
const (
	Top Level = 1 << iota
	Tenant
	AgentDefaults
	Agent
	Plugin // the defaults table of a plugin's manifest
	Channel
	Account
	Chat
)

var levels = map[Level]struct{ name, table string }{
	Top:           {"top", "the top level"},
	Tenant:        {"tenant", "[tenants.<name>]"},
	AgentDefaults: {"agents.defaults", "[agents.defaults]"},
	Agent:         {"agent", "[agents.entries.<name>]"},
	Plugin:        {"plugin", "a plugin's [defaults]"},
	Channel:       {"channel", "[channels.<id>]"},
	Account:       {"account", "[channels.<id>.accounts.<name>]"},
	Chat:          {"chat", "[channels.<id>.chats.<chat id>]"},
}

// Name returns the short name of a single level.
func (l Level) Name() string { return levels[l].name }

// String names the tables of the levels.
func (l Level) String() string {
	var tables []string
	for level := Top; level <= Chat; level <<= 1 {
		if l&level != 0 {
			tables = append(tables, levels[level].table)
		}
	}
	return strings.Join(tables, " or ")
}

// Need is a condition without which a key has no effect.
type Need int

// The needs.
const (
	Nothing         Need = iota
	Blocks               // turns are sent as blocks
	MergedBlocks         // and those are merged
	BlockSwitch          // the channel lets the operator turn blocks on and off
	BlockDefault         // the channel follows blockStreamingDefault
	CustomDelay          // blocks, with humanDelay.mode "custom"
	ModeHeeded           // blocks do not take the turn whatever the mode
	Preview              // turns have a preview
	BlockPreview         // in the mode "block"
	ProgressPreview      // in the mode "progress"
	AutoLabel            // whose label is "auto"
	AnswerText           // the mode is not "progress"
	Stream               // the platform has a native stream for the mode
	Replies              // the platform can answer a particular message
	AdjustableRate       // the plugin declares a budget for the whole account
	Groups               // groups are not disabled
	HTTPAgent            // the agent is called over HTTP
	LocalAgent           // the agent is a command
	WebhookListener      // webhooks.listen is set
)

var byName = func() map[string]*Key {
	index := map[string]*Key{}
	for _, key := range All {
		index[key.Name] = key
	}
	return index
}()

// Named returns the host's key of that name, or nil.
func Named(name string) *Key { return byName[name] }

var settingTypes = map[manifest.SettingType]Type{
	manifest.String: ID, manifest.Integer: Integer, manifest.Boolean: Boolean, manifest.URL: URL, manifest.Secret: Secret,
}

// Of returns the keys that a plugin adds to its channel, by name.
func Of(m *manifest.Manifest) []*Key {
	var own []*Key
	for _, name := range tomldoc.Names(m.Settings) {
		setting := m.Settings[name]
		key := &Key{
			Name: name, Type: settingTypes[setting.Type], Levels: Channel | Account, Doc: setting.Doc,
			Choices: setting.Choices, Min: -MaxInteger, Required: setting.Required, Default: setting.Default,
		}
		if len(key.Choices) > 0 {
			key.Type = String
		}
		own = append(own, key)
	}
	return own
}

// Shape is the tree of names that a table may hold. It is a key, or a table of further shapes.
type Shape struct {
	Key      *Key
	Children map[string]*Shape
}

// ShapeOf returns the shape of a level's table, with a plugin's own keys if it has any there.
func ShapeOf(level Level, own ...*Key) *Shape {
	root := &Shape{}
	for _, key := range slices.Concat(All, own) {
		if key.Levels&level == 0 {
			continue
		}
		shape := root
		for _, name := range tomldoc.Split(key.Name) {
			if shape.Children == nil {
				shape.Children = map[string]*Shape{}
			}
			if shape.Children[name] == nil {
				shape.Children[name] = &Shape{}
			}
			shape = shape.Children[name]
		}
		shape.Key = key
	}
	return root
}

// Package config reads openclawd.toml into the resolved form that the rest of the host uses.
package config

import (
	"maps"
	"reflect"
	"time"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config/keys"
)

// DefaultName names the tenant of the file's top level, and the account of a channel that lists none.
const DefaultName = "default"

// Config is a checked config with every reference expanded and every default applied.
type Config struct {
	File     string // empty for the built-in config
	API      API
	Store    Store
	Plugins  Plugins
	Webhooks Webhooks
	Log      Log
	Hosting  Hosting
	Tenants  []*Tenant // the default tenant first, then by name

	// Warnings are the problems that did not stop the config from loading.
	Warnings Problems
	// Files are the config and every secret file that it read, as absolute paths, for watching.
	Files []string

	installed map[string]Plugin
}

// API configures the HTTP API and the Control UI.
type API struct {
	Listen string
	Token  string // empty to use one that is kept in the state directory
}

// Store names an external NATS cluster. Without a URL the store is embedded.
type Store struct {
	URL string
	// These name files: NATS credentials, the authority to trust, and the daemon's certificate and key.
	Credentials, CA, Cert, Key string
}

// Plugins says where drop-in plugins are and which to trust.
type Plugins struct {
	Dir         string   // absolute; empty for the built-in config, which has no drop-ins
	TrustedKeys []string // minisign public keys whose signature stands in for approval
	// AllowUnconfined runs a third party's process plugin where the system cannot confine it.
	AllowUnconfined bool
}

// Webhooks configures the listener that platforms call. Without Listen there is none.
type Webhooks struct {
	Listen    string
	PublicURL string // the listener's address as platforms reach it
}

// Log configures the daemon's log.
type Log struct {
	Level string // debug, info, warn or error
	JSON  bool
	Text  bool // message text may be logged
	Wire  bool // plugins' calls are logged, with secrets redacted
}

// Tenant is a set of agents and accounts that sees no other.
type Tenant struct {
	Name     string
	Token    string // for the HTTP API; the default tenant's is API.Token
	Agents   map[string]*Agent
	Accounts []*Account // by channel, then name
	// Secrets is all that must never reach a chat or a log: credentials and the redact list.
	Secrets []string
	// MediaDirs are the absolute directories whose files a mediaUrl may name.
	MediaDirs []string
	// Quotas are set for a hosted tenant, and nil for one of the file.
	Quotas *Quotas

	// What the file says, which also holds for accounts that are disabled or only previewed.
	defaults    *layer
	agentLayers map[string]*layer
	channels    map[string]*channelTables
}

// Agent is one entry of agents.entries.
type Agent struct {
	Name     string
	Protocol string // openai, openai-responses, anthropic, ag-ui, ai-sdk or acp

	BaseURL string
	APIKey  string
	Headers map[string]string
	Model   string
	// Command starts an acp agent, in Dir and with Env added to its environment.
	Command []string
	Dir     string
	Env     map[string]string

	SystemPrompt string
	MaxTokens    int // 0 leaves it to the agent, where the protocol allows
	// HistoryTurns is how many earlier exchanges of a conversation the agent is sent.
	HistoryTurns int
	// IdleTimeout is the longest silence from the agent, and Timeout the longest reply.
	IdleTimeout time.Duration
	Timeout     time.Duration
	// RetryAfterCrash asks again when a crash cut the agent off.
	RetryAfterCrash bool
	Fence           *Fence // nil unless its tenant is hosted
}

// Account is one identity on one platform.
type Account struct {
	Tenant  string
	Channel string
	Name    string

	Plugin   string
	Runtime  string             // "wasm", "process", or empty for the plugin's best
	Manifest *manifest.Manifest // as it applies to Values
	// Values holds the plugin's own settings as text, secrets and defaults included.
	Values map[string]string

	Agent     *Agent  // nil if messages go to the inbox
	RateLimit float64 // calls a second; 0 for the platform's
	// MaxAttachmentBytes caps each inbound file.
	MaxAttachmentBytes int64
	Fence              *Fence // nil unless its tenant is hosted

	own    []*keys.Key         // the plugin's settings
	layers []*layer            // nearest first
	chats  map[string][]*layer // the same for each chat that has a table
}

// ID names the account within its tenant: "telegram", or "telegram/work" for a named account.
func (a *Account) ID() string { return AccountID(a.Channel, a.Name) }

// AccountID is the ID of a channel's account. Without a name it is the default one's.
func AccountID(channel, name string) string {
	if name == "" || name == DefaultName {
		return channel
	}
	return channel + "/" + name
}

// SameConnection reports whether a reload from a to b can keep the running plugin and its connection.
func (a *Account) SameConnection(b *Account) bool {
	return a.Tenant == b.Tenant && a.ID() == b.ID() && a.Plugin == b.Plugin && a.Runtime == b.Runtime &&
		a.RateLimit == b.RateLimit && a.MaxAttachmentBytes == b.MaxAttachmentBytes &&
		maps.Equal(a.Values, b.Values) && reflect.DeepEqual(a.Manifest, b.Manifest) && reflect.DeepEqual(a.Fence, b.Fence)
}

// Access says who may talk to the bot in one chat.
type Access struct {
	DMPolicy       string // pairing, allowlist, open or disabled
	GroupPolicy    string // allowlist, open or disabled
	RequireMention bool
	AllowFrom      []string // sender ids; "*" is anyone
	Listed         bool     // the chat has a chats.<id> entry
}

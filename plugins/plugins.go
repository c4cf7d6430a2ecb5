// Package plugins holds the channel plugins that come with openclawd. Each of its folders is a
// plugin like any stranger's: a manifest, an adapter, and a simulator of its platform.
package plugins

//go:generate go test -run TestTheTableOfChannelsIsCurrent -rewrite

import (
	"embed"
	"unsafe"

	"github.com/openclawd/openclawd/plugins/discord"
	"github.com/openclawd/openclawd/plugins/feishu"
	"github.com/openclawd/openclawd/plugins/matrix"
	"github.com/openclawd/openclawd/plugins/mattermost"
	"github.com/openclawd/openclawd/plugins/msteams"
	"github.com/openclawd/openclawd/plugins/qqbot"
	"github.com/openclawd/openclawd/plugins/signal"
	"github.com/openclawd/openclawd/plugins/slack"
	"github.com/openclawd/openclawd/plugins/telegram"
	"github.com/openclawd/openclawd/plugins/whatsapp"
	"github.com/openclawd/openclawd/sdk"
)

// Adapters has each bundled plugin's adapter by name, to be served as a process.
var Adapters = map[string]sdk.Factory{
	"discord":    discord.New,
	"feishu":     feishu.New,
	"matrix":     matrix.New,
	"mattermost": mattermost.New,
	"msteams":    msteams.New,
	"qqbot":      qqbot.New,
	"signal":     signal.New,
	"slack":      slack.New,
	"telegram":   telegram.New,
	"whatsapp":   whatsapp.New,
}

//go:embed */plugin.toml
var manifests embed.FS

// Manifest returns the plugin.toml of one of the [Adapters].
func Manifest(name string) []byte {
	source, _ := manifests.ReadFile(name + "/plugin.toml")
	return source
}

// Wasm returns the module of one of the [Adapters], or nil in a binary that was not built by make.
// The bytes are the binary's own, and cannot be written.
func Wasm(name string) []byte {
	module, embedded := modules[name]
	if !embedded {
		return nil
	}
	return unsafe.Slice(unsafe.StringData(module), len(module))
}

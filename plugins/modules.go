//go:build embedwasm

package plugins

import _ "embed"

// Only make sets the tag, right after it has built the modules, so a stale one is never embedded.
// They are strings because an embed.FS would copy each one that is used to the heap.
var (
	//go:embed build/discord.wasm
	discordWasm string
	//go:embed build/feishu.wasm
	feishuWasm string
	//go:embed build/matrix.wasm
	matrixWasm string
	//go:embed build/mattermost.wasm
	mattermostWasm string
	//go:embed build/msteams.wasm
	msteamsWasm string
	//go:embed build/qqbot.wasm
	qqbotWasm string
	//go:embed build/signal.wasm
	signalWasm string
	//go:embed build/slack.wasm
	slackWasm string
	//go:embed build/telegram.wasm
	telegramWasm string
	//go:embed build/whatsapp.wasm
	whatsappWasm string
)

var modules = map[string]string{
	"discord":    discordWasm,
	"feishu":     feishuWasm,
	"matrix":     matrixWasm,
	"mattermost": mattermostWasm,
	"msteams":    msteamsWasm,
	"qqbot":      qqbotWasm,
	"signal":     signalWasm,
	"slack":      slackWasm,
	"telegram":   telegramWasm,
	"whatsapp":   whatsappWasm,
}

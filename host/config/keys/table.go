package keys

import (
	"slices"
	"time"

	"github.com/openclawd/openclawd/host/turn"
)

// Group is the keys of one topic.
type Group struct {
	Title string
	Keys  []*Key
}

// Topics lists the host's keys in the order of the reference.
var Topics = []Group{
	{"Daemon", daemon},
	{"Hosting", hosting},
	{"Tenant", tenant},
	{"Agent", agent},
	{"Connection", connection},
	{"Access", access},
	{"Messages and previews", slices.Concat(messages, previews, progress)},
	{"Blocks", slices.Concat(channelBlocks, defaultBlocks, humanDelay)},
}

// All lists every key of the host.
var All = func() (all []*Key) {
	for _, topic := range Topics {
		all = append(all, topic.Keys...)
	}
	return all
}()

const (
	anyAgent   = AgentDefaults | Agent
	anyAccount = Channel | Account
	anyChat    = anyAccount | Chat
	// A plugin may give defaults for how replies look, and never for who may talk.
	anyReply = Plugin | anyChat
)

var breaks = []string{"paragraph", "newline", "sentence"}

var daemon = []*Key{
	{
		Name: "api.listen", Type: Address, Levels: Top, Default: "127.0.0.1:7878",
		Doc: "Where the HTTP API and the Control UI listen.",
	},
	{
		Name: "api.token", Type: Secret, Levels: Top,
		Doc: "The default tenant's bearer token. Without it, one is generated and kept in the state directory.",
	},
	{
		Name: "store.url", Type: Secret, Levels: Top,
		Doc: "An external NATS cluster, such as `nats://nats-1:4222`. Without it the store is embedded.",
	},
	{Name: "store.credentials", Type: Path, Levels: Top, Doc: "A NATS `.creds` file to sign in with."},
	{Name: "store.tls.ca", Type: Path, Levels: Top, Doc: "The certificates to trust for NATS, as PEM, in place of the system's."},
	{Name: "store.tls.cert", Type: Path, Levels: Top, Doc: "The daemon's certificate, for NATS servers that ask for one."},
	{Name: "store.tls.key", Type: Path, Levels: Top, Doc: "That certificate's private key."},
	{Name: "plugins.dir", Type: Path, Levels: Top, Default: "plugins", Doc: "The folder of drop-in plugins."},
	{Name: "plugins.trustedKeys", Type: Strings, Levels: Top, Doc: "Minisign public keys whose signature stands in for approval."},
	{
		Name: "plugins.allowUnconfined", Type: Boolean, Levels: Top, Default: false,
		Doc: "Run a third party's process plugin even where the system cannot confine it.",
	},
	{Name: "webhooks.listen", Type: Address, Levels: Top, Doc: "Where platforms' webhooks are received. Without it there is no listener."},
	{Name: "webhooks.publicUrl", Type: URL, Levels: Top, Needs: WebhookListener, Doc: "That listener's address as platforms reach it."},
	{
		Name: "log.level", Type: String, Levels: Top, Choices: []string{"debug", "info", "warn", "error"}, Default: "info",
		Doc: "The least severe level that is logged.",
	},
	{Name: "log.format", Type: String, Levels: Top, Choices: []string{"text", "json"}, Default: "text", Doc: "The form of log lines."},
	{Name: "log.messageText", Type: Boolean, Levels: Top, Default: false, Doc: "Let the log hold the text of messages."},
	{Name: "log.wire", Type: Boolean, Levels: Top, Default: false, Doc: "Log plugins' calls, with secrets redacted."},
}

var hosting = []*Key{
	{
		Name: "hosting.keys", Type: Secrets, Levels: Top,
		Doc: "Keys of 32 characters or more, needed to make tenants at run time. The first encrypts their configs, and any decrypts.",
	},
	{Name: "hosting.allowAddresses", Type: Strings, Levels: Top, Doc: "Private ranges that those tenants may reach, such as `10.2.0.0/16`."},
	{Name: "hosting.plugins", Type: Strings, Levels: Top, Doc: "The drop-in plugins that they may use, besides the bundled ones."},
}

var tenant = []*Key{
	{Name: "token", Type: Secret, Levels: Tenant, Doc: "The tenant's bearer token for the HTTP API."},
	{Name: "redact", Type: Secrets, Levels: Top | Tenant, Doc: "Text that must never reach a chat or the log, besides the credentials."},
	{Name: "mediaDirs", Type: Paths, Levels: Top | Tenant, Doc: "The folders whose files an agent may attach."},
}

var agent = []*Key{
	{
		Name: "protocol", Type: String, Levels: Agent, Default: "openai",
		Choices: []string{"openai", "openai-responses", "anthropic", "ag-ui", "ai-sdk", "acp"},
		Doc:     "How the agent is spoken to.",
	},
	{Name: "baseUrl", Type: URL, Levels: Agent, Needs: HTTPAgent, Doc: "The agent's address. Required, except for `acp`."},
	{Name: "apiKey", Type: Secret, Levels: Agent, Needs: HTTPAgent, Doc: "The agent's credential."},
	{Name: "headers", Type: Variables, Levels: Agent, Needs: HTTPAgent, Doc: "Extra HTTP headers."},
	{Name: "model", Type: String, Levels: Agent, Doc: "The model to ask for."},
	{Name: "command", Type: Strings, Levels: Agent, Needs: LocalAgent, Doc: "The program and its arguments. Required for `acp`."},
	{Name: "dir", Type: Path, Levels: Agent, Needs: LocalAgent, Doc: "The folder in which the command runs."},
	{Name: "env", Type: Variables, Levels: Agent, Needs: LocalAgent, Doc: "Variables added to the command's environment."},
	{Name: "systemPrompt", Type: String, Levels: anyAgent, Doc: "Instructions sent ahead of each conversation."},
	{Name: "maxTokens", Type: Integer, Levels: anyAgent, Min: 1, Doc: "The longest reply, in tokens. Without it the agent decides."},
	{Name: "historyTurns", Type: Integer, Levels: anyAgent, Default: 20, Doc: "How many earlier exchanges the agent is sent."},
	{Name: "idleTimeout", Type: Duration, Levels: anyAgent, Default: 5 * time.Minute, Doc: "The longest silence from the agent."},
	{Name: "timeout", Type: Duration, Levels: anyAgent, Default: 30 * time.Minute, Doc: "The longest that one reply may take."},
	{
		Name: "retryAfterCrash", Type: Boolean, Levels: anyAgent, Default: false,
		Doc: "Ask again when a crash cut the agent off. Only safe if the agent has no side effects.",
	},
}

var connection = []*Key{
	{Name: "plugin", Type: String, Levels: Channel, Doc: "The plugin to use, if it is not named like the channel."},
	{Name: "enabled", Type: Boolean, Levels: anyAccount, Default: true, Doc: "`false` turns off the account, or all of the channel's."},
	{
		Name: "runtime", Type: String, Levels: anyAccount, Choices: []string{"wasm", "process"},
		Doc: "How the plugin runs. Without it, as WASM if it can.",
	},
	{
		Name: "agent", Type: StringOrFalse, Levels: anyAccount,
		Doc: "The agent that answers, or `false` to send messages to the inbox. Required when there are several agents.",
	},
	{
		Name: "accountRateLimit", Type: Number, Levels: anyAccount, Needs: AdjustableRate,
		Doc: "Calls a second for the whole account. The default is the platform's.",
	},
	{Name: "mediaMaxMb", Type: Number, Levels: anyAccount, Default: 20.0, Doc: "The largest inbound file, in MiB."},
}

var access = []*Key{
	{
		Name: "dmPolicy", Type: String, Levels: anyChat, Choices: []string{"pairing", "allowlist", "open", "disabled"}, Default: "pairing",
		Doc: "Who may write in a direct chat. With `pairing`, a stranger gets a code for the operator to approve.",
	},
	{
		Name: "groupPolicy", Type: String, Levels: anyChat, Choices: []string{"allowlist", "open", "disabled"}, Default: "allowlist",
		Doc: "Which groups the bot answers in. With `allowlist`, those that have a `chats.<chat id>` table.",
	},
	{
		Name: "requireMention", Type: Boolean, Levels: anyChat, Default: true, Needs: Groups,
		Doc: "In a group, answer only messages that mention the bot or reply to it.",
	},
	{Name: "allowFrom", Type: IDs, Levels: anyChat, Doc: "The ids of the allowed senders. `\"*\"` is anyone."},
}

var messages = []*Key{
	{
		Name: "textChunkLimit", Type: Integer, Levels: anyReply, Min: 1, Default: 4000,
		Doc: "The longest message. It is never above the platform's own cap.",
	},
	{
		Name: "maxLinesPerMessage", Type: Integer, Levels: anyReply, Default: 0,
		Doc: "A soft cap on a message's lines, so that tall ones are not clipped; 0 for none.",
	},
	{
		Name: "replyToMode", Type: String, Levels: anyReply, Choices: []string{"off", "first", "all"}, Default: "off", Needs: Replies,
		Doc: "Which of a turn's messages are replies to the question.",
	},
	{
		Name: "streaming.chunkMode", Type: String, Levels: anyReply, Choices: []string{"length", "newline"}, Default: "length",
		Doc: "With `newline`, every paragraph is its own message.",
	},
}

var previews = []*Key{
	{
		Name: "streaming.mode", Type: String, Levels: anyReply, Default: "partial", Needs: ModeHeeded,
		Choices: []string{"off", "partial", "block", "progress", "quiet"},
		Doc:     "The kind of preview. The default is `off` where the platform can show none, and only some channels offer `quiet`.",
	},
	{
		Name: "streaming.nativeTransport", Type: Boolean, Levels: anyReply, Default: true, Needs: Stream,
		Doc: "Use the platform's own stream where it applies.",
	},
	{
		Name: "streaming.preview.chunk.minChars", Type: Integer, Levels: anyReply, Default: 200,
		Cap: "streaming.preview.chunk.maxChars", Needs: BlockPreview, Doc: "The least by which a `block` preview advances.",
	},
	{
		Name: "streaming.preview.chunk.maxChars", Type: Integer, Levels: anyReply, Min: 1, Default: 800,
		Cap: "textChunkLimit", Needs: BlockPreview, Doc: "The most by which it advances.",
	},
	{
		Name: "streaming.preview.chunk.breakPreference", Type: String, Levels: anyReply, Choices: breaks, Default: "paragraph",
		Needs: BlockPreview, Doc: "Where it prefers to pause.",
	},
	{
		Name: "streaming.preview.toolProgress", Type: Boolean, Levels: anyReply, Default: true,
		Twin: "streaming.progress.toolProgress", Needs: Preview, Doc: "Show tool activity in the preview.",
	},
	{
		Name: "streaming.preview.commandText", Type: String, Levels: anyReply, Choices: []string{"raw", "status"}, Default: "status",
		Twin: "streaming.progress.commandText", Needs: Preview, Doc: "`raw` shows the text of commands, which may hold secrets.",
	},
	{
		Name: "streaming.preview.interimText", Type: String, Levels: anyReply, Choices: []string{"keep", "drop"}, Default: "keep",
		Needs: AnswerText, Doc: "What becomes of answer text that a tool call follows.",
	},
}

var progress = []*Key{
	{
		Name: "streaming.progress.toolProgress", Type: Boolean, Levels: anyReply, Default: true,
		Twin: "streaming.preview.toolProgress", Needs: Preview, Doc: "Show tool activity in the progress draft.",
	},
	{
		Name: "streaming.progress.commandText", Type: String, Levels: anyReply, Choices: []string{"raw", "status"}, Default: "status",
		Twin: "streaming.preview.commandText", Needs: Preview, Doc: "`raw` shows the text of commands in the draft.",
	},
	{
		Name: "streaming.progress.maxLines", Type: Integer, Levels: anyReply, Min: 1, Default: 8,
		Needs: ProgressPreview, Doc: "How many of the newest lines the draft shows.",
	},
	{
		Name: "streaming.progress.maxLineChars", Type: Integer, Levels: anyReply, Min: 1, Default: 120,
		Cap: "textChunkLimit", Needs: ProgressPreview, Doc: "The longest of those lines.",
	},
	{
		Name: "streaming.progress.label", Type: StringOrFalse, Levels: anyReply, Default: "auto",
		Needs: ProgressPreview, Doc: "The draft's first line: `auto` to pick from `labels`, any other text, or `false` for none.",
	},
	{
		Name: "streaming.progress.labels", Type: Strings, Levels: anyReply, Default: turn.DefaultSettings().Progress.Labels,
		Needs: AutoLabel, Doc: "The labels from which each turn picks one.",
	},
	{
		Name: "streaming.progress.commentary", Type: Boolean, Levels: anyReply, Default: false,
		Needs: ProgressPreview, Doc: "Show the agent's narration among the lines.",
	},
}

var channelBlocks = []*Key{
	{
		Name: "streaming.block.enabled", Type: Boolean, Levels: anyReply, Needs: BlockSwitch,
		Doc: "Send finished pieces as ordinary messages while the reply is written, in place of a preview.",
	},
	{
		Name: "streaming.block.coalesce.minChars", Type: Integer, Levels: anyReply,
		Inherits: "blockStreamingCoalesce.minChars", DefaultFrom: "blockStreamingChunk.minChars", Cap: "streaming.block.coalesce.maxChars",
		Needs: MergedBlocks, Doc: "The least that merged blocks must hold to be sent before the turn ends.",
	},
	{
		Name: "streaming.block.coalesce.maxChars", Type: Integer, Levels: anyReply, Min: 1,
		Inherits: "blockStreamingCoalesce.maxChars", DefaultFrom: "textChunkLimit", Cap: "textChunkLimit",
		Needs: MergedBlocks, Doc: "The most that is merged into one message.",
	},
	{
		Name: "streaming.block.coalesce.idleMs", Type: Integer, Levels: anyReply, Default: 1000,
		Inherits: "blockStreamingCoalesce.idleMs", Needs: MergedBlocks, Doc: "How long to wait for another block before sending.",
	},
}

var defaultBlocks = []*Key{
	{
		Name: "blockStreamingDefault", Type: String, Levels: AgentDefaults, Choices: []string{"on", "off"}, Default: "off",
		Needs: BlockDefault, Doc: "Turns blocks on for the channels that follow it, unless they have a preview mode written.",
	},
	{
		Name: "blockStreamingBreak", Type: String, Levels: AgentDefaults, Choices: []string{"text_end", "message_end"}, Default: "text_end",
		Needs: Blocks, Doc: "Blocks leave while the model writes (`text_end`), or once its message is complete.",
	},
	{
		Name: "blockStreamingChunk.minChars", Type: Integer, Levels: AgentDefaults, Default: 800,
		Cap: "blockStreamingChunk.maxChars", Needs: Blocks, Doc: "The shortest block.",
	},
	{
		Name: "blockStreamingChunk.maxChars", Type: Integer, Levels: AgentDefaults, Min: 1, Default: 1200,
		Cap: "textChunkLimit", Needs: Blocks, Doc: "The longest block.",
	},
	{
		Name: "blockStreamingChunk.breakPreference", Type: String, Levels: AgentDefaults, Choices: breaks, Default: "paragraph",
		Needs: Blocks, Doc: "Where a block prefers to end.",
	},
	{
		Name: "blockStreamingCoalesce.minChars", Type: Integer, Levels: AgentDefaults,
		Doc: "`streaming.block.coalesce.minChars` for every channel.",
	},
	{
		Name: "blockStreamingCoalesce.maxChars", Type: Integer, Levels: AgentDefaults, Min: 1,
		Doc: "`streaming.block.coalesce.maxChars` for every channel.",
	},
	{
		Name: "blockStreamingCoalesce.idleMs", Type: Integer, Levels: AgentDefaults,
		Doc: "`streaming.block.coalesce.idleMs` for every channel.",
	},
}

var humanDelay = []*Key{
	{
		Name: "humanDelay.mode", Type: String, Levels: anyAgent, Choices: []string{"off", "natural", "custom"}, Default: "off",
		Needs: Blocks, Doc: "A random wait before each block but the first. `natural` is 800 to 2500 ms.",
	},
	{
		Name: "humanDelay.minMs", Type: Integer, Levels: anyAgent, Default: 800,
		Cap: "humanDelay.maxMs", Needs: CustomDelay, Doc: "The shortest `custom` wait.",
	},
	{Name: "humanDelay.maxMs", Type: Integer, Levels: anyAgent, Default: 2500, Needs: CustomDelay, Doc: "The longest `custom` wait."},
}

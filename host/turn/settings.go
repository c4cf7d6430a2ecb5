package turn

import "time"

// Settings decide how a turn reaches its chat. They are resolved: every level of the config and
// every default has been applied, and every size lies within TextChunkLimit.
// Sizes count UTF-16 units of the source Markdown.
type Settings struct {
	TextChunkLimit     int         `json:"textChunkLimit"`
	MaxLinesPerMessage int         `json:"maxLinesPerMessage,omitempty"` // 0 for no cap
	ReplyToMode        ReplyToMode `json:"replyToMode"`
	ChunkMode          ChunkMode   `json:"chunkMode"`

	Mode Mode `json:"mode"`
	// ModeWritten says that the operator or the chat chose Mode, rather than a default.
	ModeWritten     bool `json:"modeWritten,omitempty"`
	NativeTransport bool `json:"nativeTransport,omitempty"`

	Blocks    Blocks    `json:"blocks"`
	Preview   Preview   `json:"preview"`
	Progress  Progress  `json:"progress"`
	Reasoning Reasoning `json:"reasoning"`

	// ToolProgress shows tool activity, and RawCommands the text of commands in it.
	ToolProgress bool `json:"toolProgress,omitempty"`
	RawCommands  bool `json:"rawCommands,omitempty"`
}

// Blocks are the settings for sending finished pieces while the reply is written.
type Blocks struct {
	Enabled     *bool     `json:"enabled,omitempty"` // nil where the operator did not say
	OnByDefault bool      `json:"onByDefault,omitempty"`
	Break       EventType `json:"break"` // TextEnd or MessageEnd
	Chunk       Chunk     `json:"chunk"`
	Coalesce    Coalesce  `json:"coalesce"`
	// Each streamed block but the first waits between MinDelay and MaxDelay.
	MinDelay time.Duration `json:"minDelay,omitempty"`
	MaxDelay time.Duration `json:"maxDelay,omitempty"`
}

// Chunk bounds the pieces that text is cut into.
type Chunk struct {
	MinChars int   `json:"minChars"`
	MaxChars int   `json:"maxChars"`
	Prefer   Break `json:"breakPreference"`
}

// Coalesce bounds the merging of consecutive blocks.
type Coalesce struct {
	MinChars int           `json:"minChars"`
	MaxChars int           `json:"maxChars"`
	Idle     time.Duration `json:"idle"`
}

// Preview are the settings of a message that changes.
type Preview struct {
	Chunk Chunk `json:"chunk"`
	// DropInterim discards answer text that a tool call follows.
	DropInterim bool `json:"dropInterim,omitempty"`
}

// Progress are the settings of the progress draft.
type Progress struct {
	MaxLines     int `json:"maxLines"`
	MaxLineChars int `json:"maxLineChars"`
	// Labels is the pool from which a turn picks its label; empty for no label.
	Labels     []string `json:"labels,omitempty"`
	Commentary bool     `json:"commentary,omitempty"`
}

// Mode is a kind of preview.
type Mode string

// The preview modes.
const (
	ModeOff      Mode = "off"
	ModePartial  Mode = "partial"
	ModeBlock    Mode = "block"
	ModeProgress Mode = "progress"
	ModeQuiet    Mode = "quiet" // partial, without a notification
)

// Break is a kind of place to cut text.
type Break string

// The breaks that can be preferred.
const (
	BreakParagraph Break = "paragraph"
	BreakNewline   Break = "newline"
	BreakSentence  Break = "sentence"
)

// ChunkMode says whether paragraphs may share a message.
type ChunkMode string

// The chunk modes.
const (
	ChunkByLength  ChunkMode = "length"
	ChunkByNewline ChunkMode = "newline" // every paragraph is its own message
)

// ReplyToMode says which of a turn's messages are replies to the question.
type ReplyToMode string

// The reply modes.
const (
	ReplyToOff   ReplyToMode = "off"
	ReplyToFirst ReplyToMode = "first"
	ReplyToAll   ReplyToMode = "all"
)

// Reasoning says how much of the agent's thinking a conversation sees.
type Reasoning string

// The levels of reasoning.
const (
	ReasoningOff    Reasoning = "off"    // at most that the agent is thinking
	ReasoningOn     Reasoning = "on"     // kept, set apart from the answer
	ReasoningStream Reasoning = "stream" // in a preview that is removed after the reply
)

// DefaultSettings are the built-in settings, before any config or manifest.
func DefaultSettings() Settings {
	const limit = 4000
	return Settings{
		TextChunkLimit:  limit,
		ReplyToMode:     ReplyToOff,
		ChunkMode:       ChunkByLength,
		Mode:            ModePartial,
		NativeTransport: true,
		Blocks: Blocks{
			Break:    TextEnd,
			Chunk:    Chunk{MinChars: 800, MaxChars: 1200, Prefer: BreakParagraph},
			Coalesce: Coalesce{MinChars: 800, MaxChars: limit, Idle: time.Second},
		},
		Preview: Preview{Chunk: Chunk{MinChars: 200, MaxChars: 800, Prefer: BreakParagraph}},
		Progress: Progress{
			MaxLines:     8,
			MaxLineChars: 120,
			Labels:       []string{"Working…", "On it…", "Looking into it…", "One moment…"},
		},
		Reasoning:    ReasoningOff,
		ToolProgress: true,
	}
}

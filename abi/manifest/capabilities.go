package manifest

import "time"

// Messages describes the platform's ordinary messages. Only sending them is required.
type Messages struct {
	Format  string `toml:"format"`
	Edit    bool   `toml:"edit"`
	Append  bool   `toml:"append"`
	Delete  bool   `toml:"delete"`
	Reply   bool   `toml:"reply"` // a message can be a reply to another
	Quote   bool   `toml:"quote"` // and can quote a part of it
	Threads bool   `toml:"threads"`
	Buttons bool   `toml:"buttons"`
	// ButtonsWhen names a boolean setting without which there are no buttons.
	ButtonsWhen string `toml:"buttonsWhen"`

	// KeyLifetime is how long the platform ignores a second send with the same key.
	KeyLifetime time.Duration `toml:"keyLifetime"`
	// KeyGivesNoID says that the answer to such a send does not name the first message.
	KeyGivesNoID bool `toml:"keyGivesNoId"`
	// LookUp says that the plugin can find a message by its key.
	LookUp bool `toml:"lookUp"`
	// FailsLater says that the platform can report, after accepting a message, that it did not arrive.
	FailsLater bool `toml:"failsLater"`
	// ReplyQuota and GroupReplyQuota cap the messages that may answer one inbound message.
	ReplyQuota      int `toml:"replyQuota"`
	GroupReplyQuota int `toml:"groupReplyQuota"`
}

// Stream describes the platform's native way of showing a reply while it is written.
type Stream struct {
	Format string      `toml:"format"`
	Update UpdateStyle `toml:"update"`
	Where  Place       `toml:"where"`
	Modes  []string    `toml:"modes"` // the preview modes that use it

	// Lifetime is how long a stream may stay open. The host ends it earlier and opens another.
	Lifetime time.Duration `toml:"lifetime"`
	// Refresh is the longest that a stream may go without an update; the host then repeats the last.
	Refresh time.Duration `toml:"refresh"`
	// Draft says that the stream leaves nothing behind: it needs no stop, and the text is then
	// sent as an ordinary message.
	Draft bool `toml:"draft"`
	// Editable says that an ended stream is an ordinary message, which can be edited and deleted.
	Editable bool `toml:"editable"`
	// StatusLine and TaskCards are where a stream that only grows shows tool activity.
	StatusLine bool `toml:"statusLine"`
	TaskCards  bool `toml:"taskCards"`
}

// UpdateStyle says what each update of a stream carries.
type UpdateStyle string

// The update styles.
const (
	Replace UpdateStyle = "replace" // the whole text, whatever came before
	Extend  UpdateStyle = "extend"  // the whole text, which must start with what came before
	Delta   UpdateStyle = "delta"   // only the new text
)

// Place names the conversations in which a capability exists.
type Place string

// The places.
const (
	Anywhere  Place = ""
	InDirect  Place = "direct"
	InThreads Place = "thread"
)

// Includes reports whether a conversation is such a place.
func (p Place) Includes(group, thread bool) bool {
	switch p {
	case InDirect:
		return !group
	case InThreads:
		return thread
	default:
		return true
	}
}

// Typing describes the sign that the bot is writing.
type Typing struct {
	Lasts time.Duration `toml:"lasts"`
	Where Place         `toml:"where"`
	// Stoppable says that it can be turned off before it runs out.
	Stoppable bool `toml:"stoppable"`
}

// Media describes attachments that the bot can send.
type Media struct {
	MaxBytes int64 `toml:"maxBytes"`
	// CaptionLimit is the longest caption, in the message format's unit. A longer one, or any
	// where this is 0, goes as a message of its own.
	CaptionLimit int `toml:"captionLimit"`
}

// Presentation holds the conventions by which replies look at home on a platform.
// The zero value suits most.
type Presentation struct {
	// BlocksFollowDefault lets blockStreamingDefault turn blocks on, unless a preview mode was written.
	BlocksFollowDefault bool `toml:"blocksFollowDefault"`
	// BlockModeSendsBlocks makes the preview mode "block" mean blocks.
	BlockModeSendsBlocks bool `toml:"blockModeSendsBlocks"`
	// BlocksWithoutStream sends blocks wherever the native stream does not apply, unless the mode
	// is "off". Such a channel has no streaming.block settings.
	BlocksWithoutStream bool `toml:"blocksWithoutStream"`
	// WrittenModeBeatsBlocks prefers a preview mode that the operator wrote to blocks.
	WrittenModeBeatsBlocks bool `toml:"writtenModeBeatsBlocks"`
	// QuietMode offers the mode "quiet": "partial" without a notification.
	QuietMode bool `toml:"quietMode"`
	// QuoteSkipsPreview gives a turn that answers a selected quote no preview.
	QuoteSkipsPreview bool `toml:"quoteSkipsPreview"`
	// ReplyOpensThread makes replyToMode answer in a thread under the question.
	ReplyOpensThread bool `toml:"replyOpensThread"`

	BlockPreview BlockPreview `toml:"blockPreview"`
	// ToolLinesStay keeps tool lines and thinking in a "partial" preview beside the text, in one
	// message that the answer alone replaces at the end.
	ToolLinesStay bool `toml:"toolLinesStay"`

	ProgressEnd ProgressEnd `toml:"progressEnd"`
	// ProgressSummary ends the reply with a small line of what the draft counted.
	ProgressSummary bool `toml:"progressSummary"`
	// KeepFailedDraft leaves the progress draft of a failed turn in the chat.
	KeepFailedDraft bool `toml:"keepFailedDraft"`
	// CommentaryAsLabel shows the latest commentary in place of the progress draft's label.
	CommentaryAsLabel bool `toml:"commentaryAsLabel"`
}

// BlockPreview says how the preview mode "block" advances.
type BlockPreview string

// The ways of a "block" preview.
const (
	Grow      BlockPreview = ""          // one message grows piece by piece
	Roll      BlockPreview = "roll"      // a new message starts when a piece would pass preview.chunk.maxChars
	OnlyAdd   BlockPreview = "append"    // as Grow, and nothing that was shown is ever replaced
	Alternate BlockPreview = "alternate" // each switch between text and tools opens a message, and all stay
)

// ProgressEnd says what becomes of the progress draft.
type ProgressEnd string

// The ends of a progress draft.
const (
	RemoveDraft ProgressEnd = ""       // the reply is a new message, and then the draft is removed
	KeepDraft   ProgressEnd = "keep"   // the reply follows the draft
	BecomeReply ProgressEnd = "become" // the reply replaces the draft
)

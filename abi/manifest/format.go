package manifest

// Format is one kind of message text: its markup and the platform's cap on it.
type Format struct {
	Markup Markup `toml:"markup"`
	Limit  int    `toml:"limit"`
	Unit   Unit   `toml:"unit"`
	// CountsPlain says that the limit applies to the text after its markup is parsed.
	CountsPlain bool `toml:"countsPlain"`

	// Replaces names a format that this one stands in for while the boolean setting When is true.
	Replaces string `toml:"replaces"`
	When     string `toml:"when"`
}

// Unit is what a limit counts.
type Unit string

// The units.
const (
	UTF16      Unit = "utf16"
	CodePoints Unit = "codepoints"
	Bytes      Unit = "bytes"
	JSONBytes  Unit = "jsonbytes" // bytes once escaped for a JSON string
)

// Markup describes how a platform writes formatted text. What it lacks is shown by other means:
// a heading in bold, a table as aligned code or a list, a link as its label and address.
type Markup struct {
	Kind MarkupKind `toml:"kind"`
	// Styles lists what the platform can show.
	Styles []Style `toml:"styles"`

	// Spans gives, for ranges, the template of each style's span, with {start}, {length} and {value}.
	// The value is a link's address or a code block's language, escaped for a JSON string.
	Spans map[Style]string `toml:"spans"`

	// Markers gives the inline markers of Markdown-like markup where they differ from Markdown's.
	Markers map[Style]string `toml:"markers"`
	// Link is the form of a link, with {label} and {url}, where it differs from Markdown's.
	Link string `toml:"link"`
	// Backslash lists the characters that a backslash makes literal. Without escapes, markers in
	// literal text are kept apart by an invisible character.
	Backslash string `toml:"backslash"`
	// ZeroWidthEndsWord says that a zero-width space beside a marker counts as the end of a word. It then
	// lets a style start inside a word, and a soft hyphen keeps literal markers apart.
	ZeroWidthEndsWord bool `toml:"zeroWidthEndsWord"`
	// Entities lists the characters that must be written as HTML entities, in code too.
	Entities string `toml:"entities"`
	// LongFences says that a fence of more than three backticks can hold a shorter one.
	LongFences bool `toml:"longFences"`
	// Small is the prefix of a line of small text.
	Small string `toml:"small"`

	MaxHeading int `toml:"maxHeading"` // the deepest heading level; 0 for all six
	MaxSpans   int `toml:"maxSpans"`   // styled ranges in one message; 0 for no cap
	MaxBlocks  int `toml:"maxBlocks"`  // blocks, list items and table rows in one message; 0 for no cap
	MaxTables  int `toml:"maxTables"`  // native tables in one message; 0 for no cap
	MaxColumns int `toml:"maxColumns"` // columns of a native table; 0 for no cap

	// Defuse lists text that the platform would act on, such as "@everyone" or "<at". Outside code
	// it gets an invisible character after its first, whatever its letter case. "@" alone stands for
	// every name, and spares email addresses.
	Defuse []string `toml:"defuse"`
	// LinksNames says that the platform turns a bare name such as main.py into a link.
	LinksNames bool `toml:"linksNames"`
	// RefusesLinks says that the platform may refuse a message for a link in it. The plain text that
	// is sent after "bad markup" then has none.
	RefusesLinks bool `toml:"refusesLinks"`
}

// MarkupKind is a family of markup.
type MarkupKind string

// The families. With no Styles, each gives plain text.
const (
	Ranges   MarkupKind = "ranges"   // plain text, and spans beside it
	Markdown MarkupKind = "markdown" // markers around text
	HTML     MarkupKind = "html"
)

// Style is something that markup can express.
type Style string

// The styles.
const (
	Bold        Style = "bold"
	Italic      Style = "italic"
	Strike      Style = "strike"
	Code        Style = "code"
	Pre         Style = "pre"      // code blocks
	Language    Style = "language" // a code block's language
	Link        Style = "link"     // links with a label
	Quote       Style = "quote"
	NestedQuote Style = "nestedQuote"
	QuotedPre   Style = "quotedPre" // a code block inside a quote
	Heading     Style = "heading"
	List        Style = "list"
	Table       Style = "table"
	Rule        Style = "rule"
)

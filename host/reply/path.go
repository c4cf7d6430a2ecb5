package reply

import (
	"fmt"
	"slices"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/turn"
)

// Path is the way in which a turn reaches its chat.
type Path struct {
	Kind      PathKind
	Mode      turn.Mode // for Preview
	Transport Transport // for Preview: the one it starts on
	Reason    string    // why, in words for an operator
}

// PathKind is one of the three ways of showing a reply.
type PathKind int

// The kinds of path.
const (
	FinalOnly PathKind = iota // nothing but typing, then the whole reply
	Blocks                    // finished pieces as ordinary messages, while the reply is written
	Preview                   // a message that changes
)

// String names the path without its reason.
func (p Path) String() string {
	switch p.Kind {
	case Blocks:
		return "blocks"
	case Preview:
		return fmt.Sprintf("%s preview by %s", p.Mode, p.Transport)
	default:
		return "final only"
	}
}

// String names the transport.
func (t Transport) String() string {
	return [...]string{None: "none", Append: "append", Edit: "edit", Stream: "native stream"}[t]
}

// Choose returns the path that a turn to this destination takes.
func Choose(s turn.Settings, m *manifest.Manifest, d turn.Destination) Path {
	cfg := config{Settings: s, Manifest: m, Destination: d}
	best := cfg.best(Stream)
	blocks := whyBlocks(s, m.Presentation, best)
	overruled := m.Presentation.WrittenModeBeatsBlocks && previewWritten(s)
	switch {
	case blocks != "" && !overruled:
		return Path{Kind: Blocks, Reason: blocks}
	case s.Mode == turn.ModeOff:
		return Path{Reason: `streaming.mode is "off"`}
	case m.Presentation.QuoteSkipsPreview && cfg.quotes():
		return Path{Reason: "the reply quotes a selection, which a preview cannot do here"}
	case best == None && slices.ContainsFunc([]Transport{Stream, Edit, Append}, cfg.offers):
		return Path{Reason: "the platform could not take back a progress draft or dropped interim text"}
	case best == None:
		return Path{Reason: "the platform cannot change a message in this conversation"}
	}
	reason := fmt.Sprintf("streaming.mode is %q", s.Mode)
	if blocks != "" {
		reason += ", and on this channel a written mode beats blocks"
	}
	return Path{Kind: Preview, Mode: s.Mode, Transport: best, Reason: reason}
}

// whyBlocks says what turns blocks on, or nothing if they are off.
func whyBlocks(s turn.Settings, p manifest.Presentation, best Transport) string {
	switch {
	case p.BlocksWithoutStream:
		if s.Mode != turn.ModeOff && best != Stream {
			return "this channel sends blocks where its native stream does not apply"
		}
	case s.Blocks.Enabled != nil:
		if *s.Blocks.Enabled {
			return "streaming.block.enabled is true"
		}
	case p.BlockModeSendsBlocks && s.Mode == turn.ModeBlock:
		return `on this channel streaming.mode "block" means blocks`
	case p.BlocksFollowDefault && s.Blocks.OnByDefault && !previewWritten(s):
		return `blockStreamingDefault is "on"`
	}
	return ""
}

func previewWritten(s turn.Settings) bool { return s.ModeWritten && s.Mode != turn.ModeOff }

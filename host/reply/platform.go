package reply

import (
	"slices"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/turn"
)

// config answers what the settings and the platform allow together.
type config Config

// best returns the best transport, no better than ceiling, on which the turn can show its preview.
func (c *config) best(ceiling Transport) Transport {
	for t := ceiling; t > None; t-- {
		if c.offers(t) && c.suits(t) {
			return t
		}
	}
	return None
}

// offers reports whether the conversation has a transport.
func (c *config) offers(t Transport) bool {
	switch stream := c.Manifest.Stream; t {
	case Stream:
		return stream != nil && c.Settings.NativeTransport && slices.Contains(stream.Modes, string(c.Settings.Mode)) &&
			stream.Where.Includes(c.Destination.Group, c.Destination.Thread != "")
	case Edit:
		return c.Manifest.Messages.Edit
	default:
		return c.Manifest.Messages.Append
	}
}

// suits reports whether a transport can take back what the settings make temporary.
func (c *config) suits(t Transport) bool {
	if c.Settings.Mode == turn.ModeProgress {
		return c.showsActivity(t)
	}
	return !c.Settings.Preview.DropInterim || c.removes(t)
}

// onlyGrows reports whether text that a transport has shown must stay as it is.
func (c *config) onlyGrows(t Transport) bool {
	if t == Stream && c.Manifest.Stream.Update != manifest.Replace {
		return true
	}
	return t == Append || t != None && c.blockPreview() == manifest.OnlyAdd
}

// dialectFrom is how a turn's Markdown is read if it starts on a transport, and may step down from it.
func (c *config) dialectFrom(start Transport) markdown.Dialect {
	for t := start; t > None; t = c.best(t - 1) {
		if c.onlyGrows(t) {
			return markdown.GrowOnly
		}
	}
	return markdown.Standard
}

// removes reports whether a message that came by a transport can be taken out of the chat.
func (c *config) removes(t Transport) bool {
	if t == Stream && !c.Manifest.Stream.Editable && !c.Manifest.Stream.Draft {
		return false
	}
	return c.Manifest.Messages.Delete
}

// rewrites reports whether a message can be given another text.
func (c *config) rewrites(msg *message) bool {
	stream := c.Manifest.Stream
	if msg.open() && msg.Transport != None {
		return !c.onlyGrows(msg.Transport)
	}
	return c.Manifest.Messages.Edit && (msg.Transport != Stream || stream.Editable || stream.Draft)
}

// showsActivity reports whether a transport has a place for tool lines, and can be rid of them.
func (c *config) showsActivity(t Transport) bool {
	if t == None || !c.removes(t) {
		return false
	}
	return !c.onlyGrows(t) || t == Stream && (c.Manifest.Stream.StatusLine || c.Manifest.Stream.TaskCards)
}

// blockPreview is how the preview advances if its mode is "block". Any other mode gives Grow.
func (c *config) blockPreview() manifest.BlockPreview {
	if c.Settings.Mode != turn.ModeBlock {
		return manifest.Grow
	}
	return c.Manifest.Presentation.BlockPreview
}

// quotes reports whether the reply answers a part of a message that the person selected.
func (c *config) quotes() bool {
	return c.Settings.ReplyToMode != turn.ReplyToOff && c.Destination.Quote != ""
}

// quota is the most messages that the turn may send; 0 for no cap.
func (c *config) quota() int {
	if c.Destination.Group {
		return c.Manifest.Messages.GroupReplyQuota
	}
	return c.Manifest.Messages.ReplyQuota
}

// format returns the format that a transport carries, and its name.
func (c *config) format(t Transport) (string, manifest.Format) {
	name := c.Manifest.Messages.Format
	if t == Stream && c.Manifest.Stream != nil {
		name = c.Manifest.Stream.Format
	}
	return name, c.Manifest.Formats[name]
}

package conformance

import (
	"slices"
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/sdk/sim"
)

func modeOff(t *trial) {
	t.settings[modeKey] = "off"
	t.ask()
	t.stream()
	t.end()
	for _, m := range t.replies() {
		t.require(len(m.Frames) <= 1, "Send must post the whole text at once.", "the message %s changed after it was sent", m.ID)
	}
}

// previewMode watches a reply grow in two steps.
func previewMode(mode string) func(*trial) {
	return func(t *trial) {
		t.settings[modeKey] = mode
		t.needPreview()
		t.ask()
		t.stream()
		t.stream()
		if t.native {
			state := t.state()
			open := slices.ContainsFunc(state.Messages, func(m *sim.Message) bool { return m.Stream == sim.StreamOpen })
			t.require(open || len(state.Drafts) > 0, "StreamStart must open the platform's own stream; or take [stream] out of the manifest.",
				"the chat shows no stream and no draft")
		}
		t.end()
	}
}

func modeQuiet(t *trial) {
	t.needKey(t.manifest.Presentation.QuietMode, "presentation.quietMode")
	previewMode("quiet")(t)
	t.require(t.replyWith(word(1)).Silent, "Send and Edit must pass on Action.silent.", "the reply notified")
}

func modeProgress(t *trial) {
	t.settings[modeKey] = "progress"
	t.needPreview()
	t.ask()
	t.open.startTool()
	t.awaitShown(toolName)
	t.open.endTool()
	t.end()
	style := t.manifest.Presentation
	t.otherText = style.ProgressEnd == manifest.KeepDraft || style.ProgressSummary
	if style.ProgressEnd != manifest.KeepDraft {
		t.requireNoToolLine()
	}
}

func (t *trial) requireNoToolLine() {
	for _, m := range t.replies() {
		t.require(!strings.Contains(m.Text, toolName), "Delete must remove the message that it is given, and Edit replace all of its text.",
			"a preview was left behind: %q", shorten(m.Text, 200))
	}
}

func blocks(t *trial) {
	if !t.manifest.Presentation.BlocksWithoutStream {
		t.settings["streaming.block.enabled"] = true
	}
	t.ask()
	t.stream()
	t.stream()
	t.end()
	count := len(t.replies())
	t.require(count > 1, "Send must post a new message each time.", "the blocks ended up in %d messages", count)
}

func typing(t *trial) {
	t.needKey(t.manifest.Typing != nil, "[typing]")
	t.moveTo(t.manifest.Typing.Where)
	t.ask()
	t.wait("the bot to be shown as typing", "Typing must show the sign in the action's chat and thread; or take [typing] out of the manifest.",
		func() bool { return slices.Contains(t.state().Typing, t.place) })
	t.end()
}

// tools has a tool at work before the answer, and text on both sides of it.
func tools(t *trial) {
	t.ask()
	t.open.startTool()
	t.awaitToolLine()
	t.open.endTool()
	t.stream()
	t.open.endText()
	t.open.startTool()
	t.open.endTool()
	t.end()
	t.requireNoToolLine()
}

// awaitToolLine waits for the tool to show, where the preview has a place for that and can be rid of it.
func (t *trial) awaitToolLine() {
	stream, shows := t.manifest.Stream, false
	switch t.path().Transport {
	case reply.Edit:
		shows = true
	case reply.Stream:
		shows = (stream.Draft || stream.Editable) && (stream.Update == manifest.Replace || stream.StatusLine || stream.TaskCards)
	}
	if shows && t.manifest.Messages.Delete {
		t.awaitShown(toolName)
	}
}

// noReply has a tool at work and then no answer, so whatever showed must go.
func noReply(t *trial) {
	t.need(!t.native || !t.manifest.Stream.Draft, "a draft that no message follows can only fade")
	t.ask()
	t.open.startTool()
	t.awaitToolLine()
	t.open.endTool()
	t.open.write("NO_REPLY")
	t.open.endText()
	t.open.finish()
	t.settle()
	replies := t.replies()
	t.require(len(replies) == 0, "Delete must remove the message that it is given; or unset messages.delete.",
		"a preview was left behind. %s", describe(replies))
}

// long fills a message to the limit that the manifest declares. A suffix on each word tries its unit.
func long(suffix string) func(*trial) {
	return func(t *trial) {
		name := t.manifest.Messages.Format
		if t.format != "" {
			name = t.format
		}
		format := t.manifest.Formats[name]
		t.settings["textChunkLimit"] = format.Limit
		previews := t.path().Kind == reply.Preview
		if !previews {
			t.settings[modeKey] = "off"
		}
		t.ask()
		t.stream()
		perMessage := format.Limit / markdown.Length(word(1)+suffix+" ", format.Unit)
		t.write(t.compose(perMessage*5/4, suffix) + "\n\n")
		t.stream()
		t.end()
	}
}

// manyMessages sends as fast as the manifest's budgets allow.
func manyMessages(t *trial) {
	const count = 10
	t.settings[modeKey], t.settings["streaming.chunkMode"] = "off", "newline"
	t.ask()
	for range count - 1 {
		t.write(t.paragraph())
	}
	t.end()
	got := len(t.replies())
	t.require(got == count || t.hasQuota(), "Send must post a new message each time.", "%d paragraphs made %d messages", count, got)
}

// streamRollover shortens the stream's life, so that the host ends one and opens another.
func streamRollover(t *trial) {
	t.needKey(t.manifest.Stream.Lifetime > 0, "stream.lifetime")
	stream := *t.manifest.Stream
	stream.Lifetime, t.manifest.Stream = time.Second, &stream
	t.needPreview()
	t.ask()
	t.stream()
	t.wait("the first stream to be ended", "StreamStop must end the stream.", func() bool {
		return slices.ContainsFunc(t.replies(), func(m *sim.Message) bool { return m.Stream == sim.StreamEnded })
	})
	t.stream()
	t.end()
}

package reply_test

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func flip(t *rapid.T, label string) bool { return rapid.Bool().Draw(t, label) }

func drawConfig(t *rapid.T) reply.Config {
	cfg := baseConfig()
	cfg.Seed = rapid.Uint64().Draw(t, "seed")
	cfg.Settings, cfg.Manifest.Presentation = drawSettings(t), drawPresentation(t)
	messages := &cfg.Manifest.Messages
	messages.Edit, messages.Append = oneOf(t, "edit", true, true, false), flip(t, "append")
	messages.Delete, messages.ReplyQuota = oneOf(t, "delete", true, true, false), oneOf(t, "quota", 0, 0, 0, 3)
	if flip(t, "stream") {
		cfg.Manifest.Stream = &manifest.Stream{
			Format: "stream", Update: oneOf(t, "update", manifest.Delta, manifest.Extend, manifest.Replace),
			Modes: []string{"partial", "block", "progress"}, Editable: flip(t, "editable"),
			StatusLine: flip(t, "status line"), TaskCards: flip(t, "cards"),
		}
		cfg.Manifest.Stream.Draft = cfg.Manifest.Stream.Update == manifest.Replace && flip(t, "draft")
		format := cfg.Manifest.Formats["stream"]
		format.Limit, format.Unit = oneOf(t, "stream limit", 4096, 150), manifest.Bytes
		cfg.Manifest.Formats["stream"] = format
	}
	return cfg
}

func drawSettings(t *rapid.T) turn.Settings {
	s := turn.DefaultSettings()
	s.Mode = oneOf(t, "mode", turn.ModePartial, turn.ModePartial, turn.ModeBlock, turn.ModeProgress, turn.ModeOff)
	s.TextChunkLimit = oneOf(t, "limit", 4000, 200, 80)
	s.ChunkMode = oneOf(t, "chunk mode", turn.ChunkByLength, turn.ChunkByLength, turn.ChunkByNewline)
	s.Reasoning = oneOf(t, "reasoning", turn.ReasoningOff, turn.ReasoningOn, turn.ReasoningStream)
	s.ReplyToMode = oneOf(t, "reply mode", turn.ReplyToOff, turn.ReplyToFirst)
	chunk := turn.Chunk{MinChars: 15, MaxChars: 60, Prefer: oneOf(t, "prefer", turn.BreakParagraph, turn.BreakSentence)}
	s.Preview = turn.Preview{Chunk: chunk, DropInterim: oneOf(t, "drop", false, false, true)}
	s.Blocks = turn.Blocks{
		Enabled: new(oneOf(t, "blocks", false, false, false, true)), Break: oneOf(t, "break", turn.TextEnd, turn.MessageEnd),
		Chunk: chunk, Coalesce: turn.Coalesce{MinChars: 20, MaxChars: 80, Idle: time.Second},
		MaxDelay: oneOf(t, "delay", 0, 2*time.Second),
	}
	return s
}

func drawPresentation(t *rapid.T) manifest.Presentation {
	return manifest.Presentation{
		BlockPreview:  oneOf(t, "block preview", manifest.Grow, manifest.Roll, manifest.OnlyAdd, manifest.Alternate),
		ProgressEnd:   oneOf(t, "progress end", manifest.RemoveDraft, manifest.KeepDraft, manifest.BecomeReply),
		ToolLinesStay: flip(t, "lines stay"), ProgressSummary: flip(t, "summary"), KeepFailedDraft: flip(t, "keep failed"),
	}
}

// A script is a turn to play. Every word of its answer is a distinct number between W and Z.
type script struct {
	steps   []step
	words   int
	endedAt time.Time // when it was last played

	want    []string // the words that the chat should be left with
	maybe   bool     // and perhaps others: text that was sent before it was dropped or revised
	last    string   // the last message as it was streamed
	lastAt  int      // where its words start in want
	flushed int      // how many words can no longer be dropped
	open    bool     // whether more text is a part of it
}

type step struct {
	wait    time.Duration
	event   turn.Event
	setback reply.Setback
	id      int
}

var wordPattern = regexp.MustCompile(`W\d+Z`)

// forms are the ways in which a word is written. None holds a capital letter that may be shown.
var forms = []string{
	"%s ", "%s ", "%s and ", "%s. ", "%s\n", "%s.\n\n", "**%s** ", "`%s` ", "%s é😀 ", "%s\r\n\r\n",
	"\n\n```go\n%s\n```\n\n", "\n\n- %s\n- x\n\n", "%s <think>HIDDEN</think>", "%s " + secret + " ",
}

func (s *script) add(t *rapid.T, e turn.Event) {
	s.steps = append(s.steps, step{wait: oneOf(t, "wait", 0, 0, 300*time.Millisecond, 2*time.Second), event: e})
}

func (s *script) compose(t *rapid.T) string {
	var text string
	for _, form := range rapid.SliceOfN(rapid.SampledFrom(forms), 1, 25).Draw(t, "forms") {
		s.words++
		word := fmt.Sprintf("W%dZ", s.words)
		text, s.want = text+fmt.Sprintf(form, word), append(s.want, word)
	}
	return text
}

func (s *script) stream(t *rapid.T, text string) {
	size := oneOf(t, "delta size", 1, 3, 20, 1000)
	for part := range slices.Chunk([]rune(text), size) {
		s.steps = append(s.steps, step{wait: 10 * time.Millisecond, event: turn.Event{Type: turn.TextDelta, Text: string(part)}})
	}
}

func (s *script) write(t *rapid.T) {
	if !s.open {
		const unopenedThought = "let me see.\n\nthe peas, then, or else the kale.</think>"
		s.last, s.lastAt, s.open = oneOf(t, "start", "", "", "", unopenedThought), len(s.want), true
		s.stream(t, s.last)
	}
	text := s.compose(t)
	s.last += text
	s.stream(t, text)
}

// restate returns the last message's text in full: the same, longer or different.
func (s *script) restate(t *rapid.T) string {
	switch oneOf(t, "restated", "same", "longer", "different") {
	case "longer":
		s.last += s.compose(t)
	case "different":
		s.want, s.maybe, s.flushed = s.want[:s.lastAt], true, min(s.flushed, s.lastAt)
		s.last = s.compose(t)
	}
	return s.last
}

func (s *script) act(t *rapid.T, drops bool, setbacks []reply.Setback) {
	id := oneOf(t, "id", "a", "b")
	switch oneOf(t, "act", "text", "text", "text", "end", "tool", "aside", "media", "revise", "silence", "setback") {
	case "text":
		s.write(t)
	case "end":
		ending := oneOf(t, "end", turn.TextEnd, turn.MessageEnd)
		s.add(t, turn.Event{Type: ending})
		s.open = s.open && ending == turn.TextEnd
	case "tool":
		s.add(t, turn.Event{Type: turn.ToolStart, ID: id, Name: "search", Detail: "for " + secret})
		if drops && len(s.want) > s.flushed {
			s.want, s.maybe = s.want[:s.flushed], true
		}
		s.last, s.lastAt, s.open = "", len(s.want), false
	case "aside":
		kind := oneOf(t, "aside", turn.ReasoningDelta, turn.Commentary, turn.ToolProgress, turn.ToolEnd, turn.Decision)
		s.add(t, turn.Event{Type: kind, ID: id, Text: "so " + secret + " may be what is needed here\n", AfterMs: 500})
	case "media":
		kind := oneOf(t, "barrier", turn.Media, turn.Approval)
		s.add(t, turn.Event{Type: kind, ID: id, MediaURL: fmt.Sprint("file", len(s.steps)), Text: secret})
		s.flushed = len(s.want)
	case "revise":
		if s.open {
			s.add(t, turn.Event{Type: turn.Revise, Text: s.restate(t)})
		}
	case "silence":
		if !s.open {
			s.stream(t, "NO_REPLY")
			s.add(t, turn.Event{Type: turn.MessageEnd})
		}
	case "setback":
		s.steps = append(s.steps, step{setback: oneOf(t, "setback", setbacks...), id: oneOf(t, "message", 1, 1, 2, 2, 3, 4)})
	}
}

var allSetbacks = []reply.Setback{reply.TransportFailed, reply.StreamEnding, reply.MediaFailed, reply.TooLong}

func drawScript(t *rapid.T, cfg reply.Config, setbacks []reply.Setback, endings ...turn.EventType) *script {
	s := &script{}
	path := reply.Choose(cfg.Settings, cfg.Manifest, cfg.Destination)
	for range rapid.IntRange(0, 12).Draw(t, "acts") {
		s.act(t, cfg.Settings.Preview.DropInterim || path.Mode == turn.ModeProgress, setbacks)
	}
	ending := turn.Event{Type: oneOf(t, "ending", endings...)}
	if ending.Type == turn.Final && flip(t, "final text") {
		ending.Text = s.restate(t)
	}
	s.add(t, ending)
	return s
}

// shown is a message of a plan with its content.
type shown struct {
	reply.Message
	reply.Frame
}

// play runs a script to its end, and returns the last plan. With watch, every plan on the way is
// rendered too, as far as Changed and the revisions say that it differs.
func (s *script) play(t *rapid.T, cfg reply.Config, watch func(before, after shown)) []shown {
	m, now := reply.New(cfg, epoch), epoch
	var chat []shown
	look := func() reply.Plan {
		plan := m.Desired(now)
		chat = follow(t, m, plan, chat, watch)
		return plan
	}
	for _, step := range s.steps {
		if watch != nil {
			now = now.Add(step.wait / 2)
			look()
			now = now.Add(-step.wait / 2)
		}
		if now = now.Add(step.wait); step.setback != 0 {
			m.Setback(step.id, step.setback, now)
		} else {
			m.Apply(step.event, now)
		}
	}
	for plan := look(); plan.Ending == ""; plan = look() {
		if !plan.Deadline.After(now) {
			t.Fatalf("the turn has not ended, and its deadline is %v", plan.Deadline)
		}
		now = plan.Deadline
	}
	s.endedAt = now
	return chat
}

func follow(t *rapid.T, m *reply.Machine, plan reply.Plan, chat []shown, watch func(before, after shown)) []shown {
	next := make([]shown, len(plan.Messages))
	for i, msg := range plan.Messages {
		var before shown
		if at := slices.IndexFunc(chat, func(old shown) bool { return old.ID == msg.ID }); at >= 0 {
			before = chat[at]
		}
		if next[i] = before; before.Message == msg {
			continue
		}
		if i < plan.Changed {
			t.Fatalf("%+v became %+v, but Changed is %d", before.Message, msg, plan.Changed)
		}
		next[i] = shown{msg, m.Render(msg.ID, msg.Transport, false)}
		if watch != nil {
			watch(before, next[i])
		}
	}
	return next
}

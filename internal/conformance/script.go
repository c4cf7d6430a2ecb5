package conformance

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
	"github.com/openclawd/openclawd/sdk/sim"
)

// paragraphWords makes a paragraph long enough to be a block, or a step of a block preview.
const paragraphWords = 22

// Every word that the agent writes is numbered, so that each can be traced to the chat.
var wordPattern = regexp.MustCompile(`word\d{5}`)

func word(n int) string { return fmt.Sprintf("word%05d", n) }

// script is the conversation so far, as the agent has it.
type script struct {
	place sim.Place
	asked int       // messages that the user has written
	open  *question // being answered
	turns []string  // the ids of their turns

	words int    // how many the agent has written
	seen  int    // how many of them the user is known to have seen
	text  string // all that the agent has written
}

// path is the way in which a reply will reach the chat with the trial's settings.
func (t *trial) path() reply.Path {
	parsed := t.config
	if parsed == nil {
		parsed = t.parseConfig()
	}
	account := parsed.Tenants[1].Accounts[0]
	to := turn.Destination{Group: t.where.Group > 0}
	if t.where.Thread > 0 {
		to.Thread = "any"
	}
	return reply.Choose(account.Settings("", ""), account.Manifest, to)
}

// needPreview skips the trial unless its reply will have a preview: in a trial of the native stream, that.
func (t *trial) needPreview() {
	path := t.path()
	t.need(path.Kind == reply.Preview, "the reply would have no preview: %s", path.Reason)
	t.need(!t.native || path.Transport == reply.Stream, "stream.modes does not list %q", path.Mode)
}

// post has the user write. The text is numbered, and has characters that a platform may escape.
func (t *trial) post(post sim.Post) sim.Message {
	t.start()
	t.asked++
	post.Where = t.where
	post.Text = cmp.Or(post.Text, fmt.Sprintf(`Question %d: is 1 < 2 & "café" 界 😀?`, t.asked))
	t.trace.note("the user writes %q", post.Text)
	message, err := t.platform.Write(t.ctx, post)
	t.check(err)
	return message
}

// ask has the user write to the bot, and waits until the agent has been asked just that.
func (t *trial) ask() sim.Message { return t.askWith(sim.Post{Mention: t.where.Group > 0}) }

func (t *trial) askWith(post sim.Post) sim.Message {
	message := t.post(post)
	t.awaitQuestion("Receive must return a Post for each message, with an Event.id that no other event has. " +
		"In a group, Post.addressed must be set for a mention of the bot and for a reply to it.")
	t.requireQuestion(message, "Receive must give Post.text as the user wrote it: unescaped, and without the mention of the bot.")
	return message
}

func (t *trial) awaitQuestion(fix string) {
	t.wait("the agent to be asked", fix, func() bool { return len(t.agent.questions) > 0 })
	t.open = <-t.agent.questions
	running, err := t.ownTenant().Turns(t.ctx, host.Running)
	t.check(err)
	for _, receipt := range running {
		t.turns = append(t.turns, receipt.ID)
	}
}

// requireQuestion allows for what the host adds: a quote, the speaker's name and a text file.
func (t *trial) requireQuestion(message sim.Message, fix string) {
	exactly := regexp.MustCompile(`(?m)^([^:\n]*: )?` + regexp.QuoteMeta(message.Text) + `$`)
	t.require(exactly.MatchString(t.open.text()), fix, "the user wrote %q, and the agent was asked %q", message.Text, t.open.text())
}

// nextWord is the first word that the agent has yet to write.
func (t *trial) nextWord() string { return word(t.words + 1) }

// compose returns the next words, each followed by a suffix and a space, and counts them as written.
func (t *trial) compose(count int, suffix string) string {
	var text strings.Builder
	for range count {
		text.WriteString(t.nextWord() + suffix + " ")
		t.words++
	}
	return text.String()
}

func (t *trial) paragraph() string { return strings.TrimSpace(t.compose(paragraphWords, "")) + ".\n\n" }

func (t *trial) write(text string) {
	t.text += text
	t.open.write(text)
}

// stream writes two paragraphs and, if the reply's path shows text early, waits for it to show.
func (t *trial) stream() { t.streamUpTo("") }

// streamUpTo is stream with more Markdown after the paragraphs.
func (t *trial) streamUpTo(tail string) {
	first := t.words + 1
	t.write(t.paragraph() + t.paragraph() + tail)
	switch path := t.path(); {
	case path.Kind == reply.Preview && path.Mode != turn.ModeProgress:
		t.awaitWord(first)
	case path.Kind == reply.Blocks && (first == 1 || !t.hasQuota()):
		t.awaitWord(first)
	}
}

func (t *trial) hasQuota() bool {
	return t.manifest.Messages.ReplyQuota > 0 || t.manifest.Messages.GroupReplyQuota > 0
}

func (t *trial) awaitWord(n int) {
	t.awaitShown(word(n))
	t.seen = n
}

// awaitShown waits until the user can see some text, in a message, a draft or a task card.
func (t *trial) awaitShown(text string) {
	t.wait(fmt.Sprintf("the chat to show %q while the agent is at work", text),
		t.methods()+" must put the action's text in the chat.", func() bool { return t.shows(text) })
}

func (t *trial) shows(text string) bool {
	state := t.state()
	t.verifyPlaces(state)
	var shown []string
	for _, m := range state.Replies(t.place) {
		shown = append(shown, m.Text)
		for _, task := range m.Tasks {
			shown = append(shown, task.Title)
		}
	}
	for _, draft := range state.Drafts {
		if draft.Showing && len(draft.Frames) > 0 {
			shown = append(shown, draft.Frames[len(draft.Frames)-1])
		}
	}
	return slices.ContainsFunc(shown, func(s string) bool { return strings.Contains(s, text) })
}

// methods names those that carry the reply's text.
func (t *trial) methods() string {
	switch t.path().Transport {
	case reply.Stream:
		return "StreamStart, StreamUpdate and StreamStop"
	case reply.Edit:
		return "Send and Edit"
	case reply.Append:
		return "Send and Append"
	default:
		return "Send"
	}
}

// end has the agent write a last paragraph, and waits for the turn to end.
func (t *trial) end() {
	t.write(t.paragraph())
	t.open.endText()
	t.open.finish()
	t.settle()
}

// settle waits until the host has no open turn.
func (t *trial) settle() {
	t.wait("the turn to end", t.methods()+" must return done once the platform has acted.", func() bool {
		t.require(len(t.agent.questions) == 0,
			"Receive must ignore the bot's own messages and all edits, and give an event the same Event.id each time that it comes.",
			"the agent was asked a question that nobody had just written")
		return t.account().OpenTurns == 0
	})
}

// exchange is a question and a short answer.
func (t *trial) exchange() {
	t.ask()
	t.end()
}

// replies are the bot's messages that the user sees.
func (t *trial) replies() []*sim.Message { return t.state().Replies(t.place) }

// replyWith returns the first of the bot's messages that shows some text.
func (t *trial) replyWith(text string) *sim.Message {
	replies := t.replies()
	i := slices.IndexFunc(replies, func(m *sim.Message) bool { return strings.Contains(m.Text, text) })
	t.require(i >= 0, t.methods()+" must put the action's text in the chat.", "no message shows %q", text)
	return replies[i]
}

package conformance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/sdk/sim"
)

// expectations are where a scenario departs from a reply that arrives whole and without trouble.
type expectations struct {
	outcomes []abi.Outcome // that its faults provoke
	provoked string        // how a plugin must meet them, for the author of one that does not
	ending   host.State    // of its turn; empty for delivered
	kills    int
	// cutShort says that the agent's words need reach the chat only as far as the user had seen them.
	cutShort bool
	// otherText says that the chat may end with more than the agent's words, or with them formatted.
	otherText bool
	// mayDouble says that the platform gives the host no way to avoid a duplicate. The receipt must mark one.
	mayDouble bool
	// orphanedStream says that the host cannot learn the id of a stream that it opened, so only time ends that.
	orphanedStream bool
}

// declaredBy is the manifest key that has the host ask for each action.
var declaredBy = map[abi.Action_Kind]string{
	abi.Action_KIND_EDIT:          "messages.edit",
	abi.Action_KIND_APPEND:        "messages.append",
	abi.Action_KIND_DELETE:        "messages.delete",
	abi.Action_KIND_LOOK_UP:       "messages.lookUp",
	abi.Action_KIND_TYPING:        "[typing]",
	abi.Action_KIND_MEDIA:         "[media]",
	abi.Action_KIND_STREAM_START:  "[stream]",
	abi.Action_KIND_STREAM_UPDATE: "[stream]",
	abi.Action_KIND_STREAM_STOP:   "[stream]",
}

// watch fails the trial as soon as the host has met trouble that the scenario did not provoke.
// The host works around most of it, so the chat alone would not tell.
func (t *trial) watch() {
	if t.host.Load() == nil {
		return
	}
	stray := t.wire.stray()
	t.require(stray == "", "Start each endpoint's url with a url setting, and have the simulator's profile point that at the simulator.",
		"the plugin tried to call %s, which is not the simulator", stray)
	account := t.account()
	t.require(account.Plugin.Restarts <= t.kills, "No input may make the plugin panic or run on. The trace has its last words.",
		"the plugin's instance failed")
	if s, found := t.trace.find(t.unprovoked); found {
		t.state()
		t.require(false, t.remedy(s), "%s returned %s: %s", methodName(s.action), s.outcome, s.detail)
	}
	t.require(account.Health.Status != channel.Failed || t.ending == host.Failed,
		"Connect and Receive must work with the profile's settings, and call only what the manifest's endpoints allow.",
		"the account failed: %s", account.Health.Reason)
}

func (t *trial) unprovoked(s setback) bool {
	// The host gives a typing call little time, which a busy machine can pass.
	slow := s.action == abi.Action_KIND_TYPING && (s.outcome == abi.Outcome_OUTCOME_UNKNOWN || s.outcome == abi.Outcome_OUTCOME_UNAVAILABLE)
	return !slow && !slices.Contains(t.outcomes, s.outcome)
}

// remedy says what to change about an outcome that nothing provoked.
func (t *trial) remedy(s setback) string {
	method, format := methodName(s.action), "formats."+t.formatName()
	switch {
	case t.provoked != "":
		return t.provoked
	case s.outcome == abi.Outcome_OUTCOME_TOO_LONG:
		return fmt.Sprintf("Lower %s.limit, or correct %[1]s.unit and countsPlain.", format)
	case s.outcome == abi.Outcome_OUTCOME_BAD_MARKUP:
		return fmt.Sprintf("Correct %s.markup, or the way in which %s passes the markup on.", format, method)
	case s.outcome == abi.Outcome_OUTCOME_RETRY_AFTER:
		return fmt.Sprintf("Cover %s with [[budgets]] that stay within the platform's rate limits, burst included.", method)
	case s.outcome == abi.Outcome_OUTCOME_GONE:
		return fmt.Sprintf("The call that makes a message must return the id by which %s finds it.", method)
	case s.outcome == abi.Outcome_OUTCOME_UNAUTHORIZED:
		return "Put the credentials where the platform wants them, in the url or headers of the manifest's endpoint."
	case declaredBy[s.action] != "":
		return fmt.Sprintf("Implement %s, with calls that the manifest's endpoints allow and the platform accepts; "+
			"or take %s out of the manifest.",
			method, declaredBy[s.action])
	default:
		return method + " must make calls that the manifest's endpoints allow and the platform accepts."
	}
}

// verify holds every scenario to the same promises.
func (t *trial) verify() {
	t.settle()
	t.awaitAcknowledged()
	state := t.lastState
	t.verifyPlaces(state)
	t.verifyText(state.Replies(t.place), t.verifyReceipts())
	t.verifyLeftovers(state)
	for _, m := range state.Messages {
		t.require(!m.Pinged,
			"Turn mentions off in every call that carries text, or list their forms in formats."+t.formatName()+".markup.defuse.",
			"a reply notified somebody: %q", shorten(withoutWords(m.Payload), 400))
		t.require(!m.Unfurled, "Turn link previews off in every call that carries text, edits included.",
			"the platform fetched a link in %q", shorten(withoutWords(m.Payload), 400))
	}
	for _, call := range state.Earned() {
		t.require(false, "Make that call as the platform's documentation says. If it came too soon, correct [[budgets]] or the result's pause.",
			"the platform refused %s through the bot's own fault: %s", call.Name, call.Refusal)
	}
	t.require(!t.wire.pending(), "The reply's text must leave in the body or the address of an HTTP call, and not as base64.",
		"the scenario's fault found no call to strike")
}

func (t *trial) awaitAcknowledged() {
	t.wait("the platform's events to be acknowledged",
		"Receive must acknowledge each event and button press: by the next poll's cursor, in Listening.send or in Listening.calls.",
		func() bool { return len(t.state().Unacknowledged) <= len(t.before.Unacknowledged) })
}

// verifyReceipts reports whether a receipt says that the chat may hold a duplicate.
func (t *trial) verifyReceipts() (marked bool) {
	for _, id := range t.turns {
		receipt, err := t.ownTenant().Receipt(t.ctx, id)
		t.check(err)
		want := cmp.Or(t.ending, host.Delivered)
		t.require(receipt.State == want, cmp.Or(t.provoked, t.methods()+" must return the outcome that fits the platform's answer."),
			"the turn ended as %s, not as %s. %s", receipt.State, want, receipt.Error)
		marked = marked || receipt.DuplicatePossible
	}
	return marked
}

func (t *trial) verifyPlaces(state sim.State) {
	for _, m := range state.Messages {
		t.require(!m.FromBot() || m.Place == t.place,
			"Receive must report the Conversation's chat and thread, and every method that posts must use both.",
			"a reply belongs in %+v and went to %+v", t.place, m.Place)
	}
}

func (t *trial) verifyText(replies []*sim.Message, marked bool) {
	var shown strings.Builder
	for _, m := range replies {
		shown.WriteString(m.Text + "\n")
	}
	words, counts := wordPattern.FindAllString(shown.String(), -1), map[string]int{}
	for _, w := range words {
		counts[w]++
	}
	owed, chat := t.words, describe(replies)
	if t.cutShort {
		owed = max(t.seen, len(counts))
	}
	ifLost := cmp.Or(t.provoked, t.methods()+" may return done only when the platform has taken the whole text.")
	ifDoubled := cmp.Or(t.provoked, "Edit and the stream's methods must change Action.message and never post another, "+
		"and Delete must remove it. Send must post once, and return the message's id.")
	for n := 1; n <= owed; n++ {
		count := counts[word(n)]
		t.require(count > 0, ifLost, "text was lost: the chat lacks word %d of %d. %s", n, t.words, chat)
		t.require(count == 1 || t.mayDouble && marked, ifDoubled,
			"text was doubled: the chat has word %d of %d more than once. %s", n, t.words, chat)
	}
	if len(words) > len(counts) {
		return // with a duplicate that the receipt owns up to
	}
	t.require(slices.IsSorted(words), "A method may return done only once its message has its place in the chat.",
		"the text is out of order. %s", chat)
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	t.require(t.otherText || strings.HasPrefix(squeeze(t.text), squeeze(shown.String())),
		"Pass the text on unchanged, in the markup that formats."+t.formatName()+".markup describes. "+
			"Edit must replace a preview, and Delete remove it.",
		"the chat shows text that the agent did not write. %s", chat)
}

// describe shows how each message begins and ends.
func describe(replies []*sim.Message) string {
	const most, edge = 6, 40
	var text strings.Builder
	fmt.Fprintf(&text, "The bot's messages (%d):", len(replies))
	for _, m := range replies[:min(len(replies), most)] {
		shown := []rune(m.Text)
		if len(shown) > 2*edge {
			shown = slices.Concat(shown[:edge], []rune(" … "), shown[len(shown)-edge:])
		}
		fmt.Fprintf(&text, "\n  %s: %q", m.ID, string(shown))
	}
	return text.String()
}

func (t *trial) verifyLeftovers(state sim.State) {
	for _, m := range state.Replies(t.place) {
		t.require(m.Stream != sim.StreamOpen || t.orphanedStream, "StreamStop must end the stream, with or without text.",
			"the stream %s was left open", m.ID)
		t.require(strings.TrimSpace(m.Text) != "" || len(m.Files)+len(m.Buttons) > 0, "Delete must remove the message that it is given.",
			"the message %s was left empty", m.ID)
		t.require(len(m.Buttons) == 0 || !t.manifest.Messages.Edit, "Edit must remove a message's buttons when Content.buttons is empty.",
			"the message %s still has buttons", m.ID)
	}
	for _, draft := range state.Drafts {
		t.require(!draft.Showing, "Set stream.draft only if the next message takes the draft's place.", "the draft %s is still showing", draft.ID)
	}
	if typing := t.manifest.Typing; typing != nil && typing.Stoppable {
		t.require(!slices.Contains(state.Typing, t.place), "Typing must take the sign down when Action.last is set; or unset typing.stoppable.",
			"the bot is still shown as typing")
	}
}

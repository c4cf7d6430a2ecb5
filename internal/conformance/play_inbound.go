package conformance

import (
	"regexp"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/sdk/sim"
)

// direct asks twice, because a cursor that does not move shows only the second time.
func direct(t *trial) {
	t.exchange()
	t.exchange()
	t.requireGroupChats(false)
}

// group has a message without a mention go unanswered. The one after it shows that it was passed over.
func group(t *trial) {
	t.needFeatures(sim.Groups)
	t.need(!t.native || t.manifest.Stream.Where != manifest.InDirect, "the stream exists only in direct chats")
	t.where.Group = 1
	t.post(sim.Post{})
	mention := t.post(sim.Post{Mention: true})
	t.awaitQuestion("Receive must set Post.addressed for a message that mentions the bot.")
	t.requireQuestion(mention, "Receive must set Conversation.group in a group, set Post.addressed only for a mention of the bot "+
		"or a reply to it, and leave the mention out of Post.text.")
	t.stream()
	t.end()
	t.requireGroupChats(true)
}

func (t *trial) requireGroupChats(group bool) {
	if pattern := t.manifest.GroupChats; pattern != "" {
		matches, _ := regexp.MatchString(pattern, t.place.Chat) // checked with the manifest
		t.require(matches == group, "groupChats must match the ids of groups, and no others.",
			"groupChats is wrong about the chat %s", t.place.Chat)
	}
}

func groupThread(t *trial) {
	t.needFeatures(sim.GroupThreads)
	t.where.Group = 1
	thread(t)
}

func directThread(t *trial) {
	t.needFeatures(sim.DirectThreads)
	thread(t)
}

func thread(t *trial) {
	t.needKey(t.manifest.Messages.Threads, "messages.threads")
	t.where.Thread = 1
	t.ask()
	t.stream()
	t.end()
}

func replyToQuestion(t *trial) {
	opensThread := t.manifest.Presentation.ReplyOpensThread
	t.needKey(t.manifest.Messages.Reply || opensThread, "messages.reply")
	t.settings["replyToMode"] = "first"
	asked := t.ask()
	if opensThread {
		t.place.Thread = asked.ID
	}
	t.stream()
	t.end()
	first := t.replyWith(word(1))
	t.require(opensThread || first.ReplyTo == asked.ID, "Receive must set Post.message_id, and Send must pass on Action.reply_to.",
		"the answer should reply to %q, and replies to %q", asked.ID, first.ReplyTo)
}

// replyToBot counts a reply as a mention.
func replyToBot(t *trial) {
	t.needFeatures(sim.Groups, sim.Replies)
	t.where.Group = 1
	t.exchange()
	t.askWith(sim.Post{ReplyTo: t.replyWith(word(1)).ID})
	t.end()
}

func quote(t *trial) {
	t.needFeatures(sim.Quotes)
	t.settings["replyToMode"] = "first"
	t.exchange()
	selected, original := word(3)+" "+word(4), t.replyWith(word(1))
	t.askWith(sim.Post{ReplyTo: original.ID, Quote: selected})
	t.require(strings.Contains(t.open.text(), selected), "Receive must set Post.quote.", "the agent was not told what the user had selected")
	next := t.nextWord()
	t.end()
	answer := t.replyWith(next)
	t.require(!t.manifest.Messages.Quote || answer.Quote == selected && answer.ReplyTo == original.ID,
		"Receive must set Post.quote_id, and Send must pass on Action.reply_to and Action.quote; or unset messages.quote.",
		"the answer should quote %q of %s, and quotes %q of %s", selected, original.ID, answer.Quote, answer.ReplyTo)
}

func attachments(t *trial) {
	const fix = "Receive must list the file in Post.attachments, with the caption as Post.text, and Download must save its full size."
	t.needFeatures(sim.Attachments)
	receive := func(file sim.File) {
		message := t.post(sim.Post{File: &file})
		t.wait("the agent to be asked", fix, func() bool {
			t.require(!t.shows("could not read the attachment"), fix, "the file %s could not be downloaded", file.Name)
			return len(t.agent.questions) > 0
		})
		t.awaitQuestion(fix)
		t.requireQuestion(message, fix)
	}
	receive(photo())
	t.require(t.open.file() == dataURL(photo().ContentType, photo().Data), fix, "the agent was not given the photo's bytes")
	t.end()
	receive(document)
	t.require(strings.Contains(t.open.text(), string(document.Data)), fix, "the agent was not given the document's text")
	t.end()
}

// approvalWords start the question that the host puts to the user.
const approvalWords = "May the agent"

func approvalByButton(t *trial) {
	const fix = "Send must show each of Content.buttons in order, and Receive must return a Press with the button's data."
	t.needKey(t.manifest.With(t.profile.Variants[t.variant].Settings).Messages.Buttons, "messages.buttons")
	t.needFeatures(sim.Buttons)
	t.ask()
	t.awaitApproval()
	question := t.replyWith(approvalWords)
	t.require(len(question.Buttons) == 2, fix, "the approval has %d buttons, and should have 2", len(question.Buttons))
	t.trace.note("the user presses %q", question.Buttons[1].Label)
	t.check(t.platform.Press(t.ctx, sim.Press{User: t.where.User, Message: question.ID, Button: 1}))
	t.awaitDecision(false, fix)
}

func approvalByCommand(t *trial) {
	t.ask()
	t.awaitApproval()
	t.wait("the question's receipt", t.methods()+" must return once the platform has answered.",
		func() bool { return slices.ContainsFunc(t.turns, t.ownTenant().Asks) })
	t.post(sim.Post{Text: "/approve"})
	t.awaitDecision(true, "Receive must give a command as Post.text, slash included.")
}

// awaitApproval has the agent ask for one, and waits for the question.
func (t *trial) awaitApproval() {
	t.otherText = true
	t.open.startTool()
	t.open.askApproval()
	t.open.finish()
	t.awaitShown(approvalWords)
}

func (t *trial) awaitDecision(granted bool, fix string) {
	t.awaitQuestion(fix)
	decision := t.open.decision()
	t.require(decision.IsBool() && decision.Bool() == granted, fix, "the agent should hear approved = %t, and heard %q", granted, decision.Raw)
	t.open.endTool()
	t.end()
}

// stopButton writes on after the press, since some platforms tell of it only by refusing the next update.
func stopButton(t *trial) {
	t.needFeatures(sim.StopButton)
	t.needPreview()
	t.ask()
	t.stream()
	t.provoke("Receive must return a stop event for the button, or the stream's methods OUTCOME_STOPPED.",
		abi.Outcome_OUTCOME_STOPPED, abi.Outcome_OUTCOME_STREAM_EXPIRED)
	t.trace.note("the user presses the stop button")
	t.check(t.platform.Stop(t.ctx, sim.Stop{Place: t.place, User: t.where.User}))
	t.write(t.paragraph() + t.paragraph())
	t.awaitStop(t.provoked)
}

func stopCommand(t *trial) {
	t.ask()
	t.stream()
	t.post(sim.Post{Text: "/stop", Mention: t.where.Group > 0})
	t.otherText = true
	t.awaitStop("Receive must give a command as Post.text, slash included, in the Conversation where it was written.")
	t.awaitShown("Stopped")
}

func (t *trial) awaitStop(fix string) {
	t.ending, t.cutShort = host.Stopped, true
	t.wait("the agent to be stopped", fix, t.open.hungUp)
}

// redelivery repeats an event after its answer. The message after it shows that it was passed over.
func redelivery(t *trial) {
	const fix = "Receive must give an event the same Event.id each time that the platform delivers it. Take it from the platform's own ids."
	t.exchange()
	t.awaitAcknowledged()
	t.trace.note("the platform delivers its last event again")
	t.check(t.platform.Redeliver(t.ctx))
	next := t.post(sim.Post{})
	t.awaitQuestion(fix)
	t.requireQuestion(next, fix)
	t.end()
}

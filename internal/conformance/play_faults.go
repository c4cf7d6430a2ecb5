package conformance

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/sdk/sim"
)

// provoke notes that a fault is coming: the outcomes that it may have, and how a plugin must meet it.
func (t *trial) provoke(rule string, outcomes ...abi.Outcome) {
	t.provoked, t.outcomes = rule, outcomes
}

// requireOutcome checks that the plugin has reported a fault as what it was.
func (t *trial) requireOutcome(fault string, outcome abi.Outcome) {
	t.require(t.trace.has(outcome), t.provoked, "%s, and no action returned %s", fault, outcome)
}

// awaitOutcome waits for the plugin to report a fault that strikes while the agent is writing.
func (t *trial) awaitOutcome(outcome abi.Outcome) {
	t.wait("an action to return "+outcome.String(), t.provoked, func() bool { return t.trace.has(outcome) })
}

// forgetsSends reports whether the platform has no way to tell if a message arrived.
func (t *trial) forgetsSends() bool {
	return t.manifest.Messages.KeyLifetime == 0 && !t.manifest.Messages.LookUp
}

// streamStays reports whether the reply is on a stream that can be neither corrected nor removed once it has ended.
func (t *trial) streamStays() bool {
	stream, messages := t.manifest.Stream, t.manifest.Messages
	return t.path().Transport == reply.Stream && !stream.Draft && (!stream.Editable || !messages.Edit && !messages.Delete)
}

// rateLimit is the platform's own refusal. It is set as a call with text leaves, so that it strikes that.
func rateLimit(t *trial) {
	t.needFeatures(sim.RateLimit)
	t.ask()
	t.stream()
	t.provoke(t.methods()+" must return OUTCOME_RETRY_AFTER for a rate limit, with the platform's whole wait as the pause.",
		abi.Outcome_OUTCOME_RETRY_AFTER)
	t.wire.set(t.nextWord(), meanwhile(func() {
		_ = t.platform.Inject(t.ctx, sim.Fault{Kind: sim.RateLimit}) // without it, the outcome is missed below
	}))
	t.stream()
	t.end()
	t.requireOutcome("the platform refused a call for its rate limit", abi.Outcome_OUTCOME_RETRY_AFTER)
}

// tooManyRequests is a proxy's bare 429.
func tooManyRequests(t *trial) {
	t.settings[modeKey] = "off"
	t.provoke("Send must return OUTCOME_RETRY_AFTER for HTTP 429, with Retry-After as the pause.", abi.Outcome_OUTCOME_RETRY_AFTER)
	t.ask()
	var refusedAt, repeatedAt atomic.Pointer[time.Time]
	refuse := func(func() (*http.Response, error)) (*http.Response, error) {
		refusedAt.Store(new(time.Now()))
		return answer(http.StatusTooManyRequests)(nil)
	}
	t.wire.set(t.nextWord(), refuse, meanwhile(func() { repeatedAt.Store(new(time.Now())) }))
	t.end()
	t.requireOutcome("a send was answered with HTTP 429", abi.Outcome_OUTCOME_RETRY_AFTER)
	if repeated := repeatedAt.Load(); repeated != nil {
		pause := repeated.Sub(*refusedAt.Load())
		t.require(pause >= time.Second, t.provoked, "Retry-After asked for 1s, and the send came again after %v", pause.Round(time.Millisecond))
	}
}

// serverErrors refuses the reply's first call and then a later one, which the platform never hears of.
func serverErrors(t *trial) {
	t.provoke(t.methods()+" must return OUTCOME_UNAVAILABLE for HTTP 503, and OUTCOME_UNKNOWN for any other 5xx.",
		abi.Outcome_OUTCOME_UNAVAILABLE, abi.Outcome_OUTCOME_UNKNOWN, abi.Outcome_OUTCOME_GONE)
	t.mayDouble = t.streamStays()
	t.ask()
	t.wire.set(t.nextWord(), answer(http.StatusServiceUnavailable))
	t.stream()
	t.strikeNext(answer(http.StatusInternalServerError))
}

// strikeNext has a fault meet the call that carries the next text, and finishes the reply.
func (t *trial) strikeNext(spring fault) {
	t.wire.set(t.nextWord(), spring)
	t.write(t.paragraph() + t.paragraph())
	if t.path().Kind == reply.Preview {
		t.wait("the preview's next call", t.provoked, func() bool { return !t.wire.pending() })
	}
	t.end()
}

// doubt prepares for a call that happens and is not known to have.
func (t *trial) doubt() {
	t.provoke(t.methods()+" must return OUTCOME_UNKNOWN when no answer comes, or a 5xx other than 503. "+
		"With messages.keyLifetime, a new message must carry Action.key and a repeat of it be done. "+
		"With messages.lookUp, LookUp must find the message by that key.", abi.Outcome_OUTCOME_UNKNOWN, abi.Outcome_OUTCOME_GONE)
	t.mayDouble = t.forgetsSends() || t.streamStays()
}

// lostSend has the platform take a final reply, and the plugin hear something else.
func lostSend(instead fault) func(*trial) {
	return func(t *trial) {
		t.settings[modeKey] = "off"
		t.doubt()
		t.ask()
		t.wire.set(t.nextWord(), afterActing(instead))
		t.end()
		t.requireOutcome("the answer to a send was lost", abi.Outcome_OUTCOME_UNKNOWN)
	}
}

// lostPreview loses the answer to the call that makes the preview.
func lostPreview(t *trial) {
	t.needPreview()
	t.doubt()
	t.ask()
	t.wire.set(t.nextWord(), afterActing(silence))
	t.stream()
	t.awaitOutcome(abi.Outcome_OUTCOME_UNKNOWN)
	t.end()
	nameless := t.path().Transport == reply.Stream && t.manifest.Messages.KeyGivesNoID
	t.orphanedStream, t.mayDouble = t.forgetsSends() || nameless, t.mayDouble || nameless
}

func lostUpdate(t *trial) {
	t.needPreview()
	t.doubt()
	t.ask()
	t.stream()
	t.strikeNext(afterActing(silence))
	t.requireOutcome("the answer to a preview's update was lost", abi.Outcome_OUTCOME_UNKNOWN)
}

func refusedMarkup(t *trial) {
	t.needFeatures(sim.RefuseMarkup)
	t.settings[modeKey] = "off"
	t.provoke(`Send must return OUTCOME_BAD_MARKUP when the platform cannot parse the text, and send Content.format "plain" without markup.`,
		abi.Outcome_OUTCOME_BAD_MARKUP)
	t.ask()
	t.inject(sim.Fault{Kind: sim.RefuseMarkup})
	t.text += t.nextWord()
	t.open.write("**" + t.nextWord() + "** ")
	t.words++
	t.end()
	t.requireOutcome("the platform refused a message's markup", abi.Outcome_OUTCOME_BAD_MARKUP)
}

func deletedPreview(t *trial) {
	t.needFeatures(sim.DeleteMessage)
	t.needPreview()
	t.provoke("Edit, Append and Delete must return OUTCOME_GONE for a message that is not there.", abi.Outcome_OUTCOME_GONE)
	t.ask()
	t.stream()
	t.inject(sim.Fault{Kind: sim.DeleteMessage})
	t.write(t.paragraph())
	t.end()
}

func expiredStream(t *trial) {
	t.needFeatures(sim.ExpireStreams)
	t.needPreview()
	t.provoke("StreamUpdate and StreamStop must return OUTCOME_STREAM_EXPIRED for a stream that has ended by itself.",
		abi.Outcome_OUTCOME_STREAM_EXPIRED)
	t.mayDouble = t.streamStays()
	t.ask()
	t.stream()
	t.inject(sim.Fault{Kind: sim.ExpireStreams})
	t.strikeNext(meanwhile(func() {}))
}

func droppedSocket(t *trial) {
	t.needFeatures(sim.DropSockets)
	t.need(!t.profile.Variants[t.variant].Webhook, "a webhook has no socket")
	t.ask()
	t.stream()
	t.awaitAcknowledged()
	opened := t.lastState.SocketsOpened
	t.need(t.lastState.SocketsOpen > 0, "this variant has no socket")
	t.inject(sim.Fault{Kind: sim.DropSockets})
	t.end()
	t.wait("the bot to connect again", "Connect must return a subscription again when the last has ended.", func() bool {
		state := t.state()
		return state.SocketsOpened > opened && state.Listening
	})
	t.exchange()
}

func revokedToken(t *trial) {
	t.needFeatures(sim.RevokeToken)
	t.need(!t.suite.options.Simulator.shared(), "it would leave the simulator useless; give a command that starts one")
	t.settings[modeKey] = "off"
	t.provoke("Every method must return OUTCOME_UNAUTHORIZED when the platform refuses the credentials.", abi.Outcome_OUTCOME_UNAUTHORIZED)
	t.ending, t.cutShort = host.Failed, true
	t.ask()
	t.awaitAcknowledged()
	t.inject(sim.Fault{Kind: sim.RevokeToken})
	t.end()
	t.requireOutcome("the token was revoked", abi.Outcome_OUTCOME_UNAUTHORIZED)
	t.wait("the account to be reported as failed", t.provoked, func() bool { return t.account().Health.Status == channel.Failed })
}

// killed drops the plugin's instance while one of its calls is under way.
func killed(t *trial) {
	t.doubt()
	t.provoked = "An operation may need nothing but its own fields and the checkpoints, since a new instance has no more. " + t.provoked
	t.outcomes = append(t.outcomes, abi.Outcome_OUTCOME_UNAVAILABLE)
	t.kills = 1
	t.ask()
	t.stream()
	tenant, opened := t.ownTenant(), t.state().SocketsOpened
	t.strikeNext(meanwhile(func() {
		t.trace.note("the plugin's instance is killed")
		_ = tenant.KillPlugin(channelID) // the count of restarts tells below
	}))
	t.require(t.account().Plugin.Restarts == 1, "", "the plugin's instance was not killed")
	t.exchange()
	t.requireSameSocket(opened)
}

func (t *trial) requireSameSocket(opened int) {
	t.require(t.state().SocketsOpened == opened,
		"Keep the session's state in the account's checkpoint, so that a new instance need not reconnect.",
		"the bot connected again")
}

func swapped(t *trial) {
	t.need(len(t.code.Command) == 0, "the plugin is a command, with no code to swap")
	t.ask()
	t.stream()
	opened := t.state().SocketsOpened
	t.swapCode()
	t.stream()
	t.end()
	t.exchange()
	t.requireSameSocket(opened)
}

const restartRule = "An operation may need nothing but its own fields and the checkpoints, since nothing else outlives a restart."

// restart has the agent asked again, and say the same.
func restart(t *trial) {
	t.askAgain = true
	t.provoked, t.mayDouble = restartRule, t.streamStays()
	t.ask()
	t.stream()
	t.restartHost()
	t.awaitQuestion(restartRule)
	t.open.write(t.text)
	t.end()
	t.exchange()
}

// interrupted keeps what the user had seen, and says that the rest will not come.
func interrupted(t *trial) {
	t.provoked, t.mayDouble = restartRule, t.streamStays()
	t.cutShort, t.otherText = true, true
	t.ask()
	t.stream()
	t.restartHost()
	t.awaitShown("interrupted")
}

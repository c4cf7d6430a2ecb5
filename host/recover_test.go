package host_test

import (
	"errors"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/turn"
	"github.com/openclawd/openclawd/sdk/sim"
)

func TestShutdownLetsARunningReplyFinishAndKeepsTheWaitingOneForLater(t *testing.T) {
	f := start(t, "", open)
	place := f.write("first")
	first := f.model.next("first").say(opening)
	f.write("second")
	f.turns(host.Running, 2)
	go func() {
		f.await("the shutdown", func() bool { return f.host.Ready() != nil })
		first.say(" The end.").end()
	}()
	f.stop(patience)
	f.shows(place, opening+" The end.")

	f.boot("", open)
	f.model.next("first | " + opening + " The end. | second").say("Later.").end()
	f.shows(place, opening+" The end.", "Later.")
}

func TestAnAgentThatWasCutOffIsNotAskedAgainUnlessThePersonRetries(t *testing.T) {
	f := start(t, "", open)
	place := f.write("question")
	f.model.next("question").say(opening)
	f.shows(place, opening)
	f.stop(0)

	f.boot("", open)
	f.shows(place, opening, "I was interrupted…")
	f.write("/retry")
	f.model.next("question").say("Whole.").end()
	f.shows(place, opening, "I was interrupted…", "Whole.")
}

func TestWithRetryAfterCrashTheNewAnswerTakesOverTheSameMessage(t *testing.T) {
	for name, second := range map[string]string{"the same": opening + " And more.", "another": "Something else.", "shorter": "These words"} {
		t.Run(name, func(t *testing.T) {
			f := start(t, "retryAfterCrash = true", open)
			place := f.write("question")
			f.model.next("question").say(opening)
			f.shows(place, opening)
			f.stop(0)

			f.boot("retryAfterCrash = true", open)
			f.model.next("question").say(second[:5]).say(second[5:]).end()
			f.turns(host.Delivered, 1)
			f.shows(place, second)
			if state, _ := f.chat.State(t.Context()); len(state.Messages) != 2 {
				t.Errorf("there have been %d messages", len(state.Messages))
			}
		})
	}
}

func TestARedeliveredMessageIsAnsweredOnceEvenAfterARestart(t *testing.T) {
	f := start(t, "", open)
	place := f.write("first")
	f.model.next("first").say("Once.").end()
	f.turns(host.Delivered, 1)
	f.stop(patience)
	f.must(f.chat.Redeliver(t.Context()))
	f.boot("", open)
	f.write("second")
	f.model.next("first | Once. | second").say("Next.").end()
	f.shows(place, "Once.", "Next.")
}

func TestAFailedTurnIsKeptAndCanBeRetriedOrPruned(t *testing.T) {
	const wrongToken = `botToken = "1:wrong-token"`
	f := start(t, "", wrongToken)
	for _, text := range []string{"Pruned.", "Retried."} {
		f.startPushed(turn.Event{Type: turn.Final, Text: text})
	}
	f.turns(host.Running, 0)
	failed := f.turns(host.Failed, 2)
	if pruned, err := f.tenant().Prune(t.Context(), failed[1].EndedAt.Add(time.Nanosecond)); pruned != 1 || err != nil {
		t.Fatalf("pruned %d: %v", pruned, err)
	}
	if err := f.tenant().Retry(t.Context(), failed[1].ID); !errors.Is(err, host.ErrConflict) {
		t.Errorf("retrying a pruned turn gives %v", err)
	}

	f.must(f.apply("", ""))
	f.must(f.tenant().Retry(t.Context(), failed[0].ID))
	f.turns(host.Delivered, 1)
	f.turns(host.Failed, 0)
	if state, _ := f.chat.State(t.Context()); len(state.Messages) != 1 || state.Messages[0].Text != "Retried." {
		t.Errorf("the chat has %v", state.Messages)
	}
}

func TestACompleteAnswerSurvivesAShutdownWhileItsLastCallWaits(t *testing.T) {
	f := start(t, "", open)
	place := f.write("question")
	reply := f.model.next("question").say(opening)
	f.shows(place, opening)
	f.must(f.chat.Inject(t.Context(), sim.Fault{Kind: sim.RateLimit, WaitMs: 2000}))
	reply.say(" The end.").end()
	f.await("the ending", func() bool { return f.turns(host.Running, 1)[0].Ending == turn.Final })
	f.stop(0)

	f.boot("", open)
	f.turns(host.Delivered, 1)
	if state, _ := f.chat.State(t.Context()); len(state.Replies(place)) != 1 || state.Replies(place)[0].Text != opening+" The end." {
		t.Errorf("the chat has %v", state.Replies(place))
	}
}

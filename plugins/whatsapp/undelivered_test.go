package whatsapp_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/turn"
	"github.com/openclawd/openclawd/internal/adaptertest"
	platform "github.com/openclawd/openclawd/plugins/whatsapp/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

// business is a whole host on the simulator. Each paragraph of a reply is a message.
type business struct {
	*adaptertest.Bot
	*adaptertest.Platform
	t *testing.T
}

func newBusiness(t *testing.T) business {
	t.Parallel()
	return business{adaptertest.NewBot(t), adaptertest.Simulate(t, platform.New()), t}
}

func (b business) start() (stop func()) {
	lines := "dmPolicy = 'open'\nstreaming.chunkMode = 'newline'\n"
	for name, value := range b.Profile.Variants[0].Settings {
		lines += fmt.Sprintf("%s = %q\n", name, value)
	}
	stop = b.Start(lines)
	b.Configure(sim.Options{WebhookURL: b.Accounts()[0].WebhookURL})
	return stop
}

func (b business) push(chat string, events ...turn.Event) string {
	id, err := b.Tenant.Start(b.t.Context(), host.NewTurn{Account: "whatsapp", Chat: chat, Events: events})
	adaptertest.Equal(b.t, "the error of a push", err, nil)
	return id
}

// retry delivers the one failed turn, and returns what the bot has sent in all.
func (b business) retry(reason string) (sent []string) {
	b.t.Helper()
	b.Await("every report is acknowledged", func(s sim.State) bool { return len(s.Unacknowledged) == 0 })
	failed := b.AwaitTurns(host.Failed, 1)[0]
	adaptertest.Equal(b.t, failed.Error, strings.Contains(failed.Error, reason), true)
	b.AwaitTurns(host.Running, 0)
	adaptertest.Equal(b.t, "the error of a retry", b.Retry(b.t.Context(), failed.ID), nil)
	adaptertest.Eventually(b.t, "the turn is delivered", func() bool {
		receipt, err := b.Receipt(b.t.Context(), failed.ID)
		return err == nil && receipt.State == host.Delivered
	})
	b.AwaitTurns(host.Failed, 0)
	for _, m := range b.State().Messages {
		if m.FromBot() {
			sent = append(sent, m.Text)
		}
	}
	return sent
}

func TestALateFailureFailsItsTurnAndARetrySendsOnlyThatMessage(t *testing.T) {
	b := newBusiness(t)
	stop := b.start()
	b.Write(sim.Post{Text: "count"})
	b.Answer("One.\n\nTwo.\n\nThree.")
	ids := b.AwaitTurns(host.Delivered, 1)[0].MessageIDs
	stop()
	b.Inject(sim.Fault{Kind: sim.FailLater, Message: ids[1]})
	b.start()
	adaptertest.Equal(t, "sent", b.retry("131026"), []string{"One.", "Two.", "Three.", "Two."})

	for _, id := range ids { // one of which has failed before
		if id != ids[1] {
			b.Inject(sim.Fault{Kind: sim.FailLater, Message: id})
		}
	}
	adaptertest.Equal(t, "sent next", b.retry("131026")[4:], []string{"One.", "Three."})
}

func TestAFailureFindsAnOpenTurnUnderAnotherSpellingOfTheNumber(t *testing.T) {
	b := newBusiness(t)
	b.start()
	chat := b.Write(sim.Post{Text: "hello"}).Chat
	b.Answer("Hello.")
	b.AwaitTurns(host.Delivered, 1)
	id := b.push("+"+chat, turn.Event{Type: turn.Media, MediaURL: "data:text/plain;base64,aGk=", Text: "File."})
	adaptertest.Eventually(t, "the file is sent", func() bool {
		receipt, _ := b.Receipt(t.Context(), id)
		return len(receipt.MessageIDs) == 1
	})
	b.Inject(sim.Fault{Kind: sim.FailLater})
	b.Await("the report is acknowledged", func(s sim.State) bool { return len(s.Unacknowledged) == 0 })
	_, _, err := b.Push(t.Context(), id, 0, []turn.Event{{Type: turn.Final, Text: "Done."}})
	adaptertest.Equal(t, "the error of the last event", err, nil)
	adaptertest.Equal(t, "sent", b.retry("131026"), []string{"Hello.", "File.", "File.", "Done."})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAFailureThatOutrunsTheAnswerToItsSendIsNotLost(t *testing.T) {
	b := newBusiness(t)
	b.Wrap = func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodGet { // Connect's, and no report is heard until that has returned
				return next.RoundTrip(r)
			}
			defer b.Client.Await(r.Context(), func(s sim.State) bool { return len(s.Unacknowledged) == 0 }) //nolint:errcheck // it only delays
			return next.RoundTrip(r)
		})
	}
	b.start()
	b.push(b.Open(sim.Where{}).Chat, turn.Event{Type: turn.Final, Text: "Out of the blue."})
	b.AwaitTurns(host.Failed, 1)
	b.Write(sim.Post{Text: "now you may"})
	b.Answer("Thanks.")
	b.AwaitTurns(host.Delivered, 1)
	adaptertest.Equal(t, "sent", b.retry("131047"), []string{"Out of the blue.", "Thanks.", "Out of the blue."})
}

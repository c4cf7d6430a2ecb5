package host_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host"
)

const (
	open    = `dmPolicy = "open"`
	opening = "These words are enough for a preview."
)

func TestAConversationHasHistoryUntilItIsStartedAfresh(t *testing.T) {
	f := start(t, "historyTurns = 2", open)
	history := []string{"1", "1 | a1 | 2", "1 | a1 | 2 | a2 | 3", "2 | a2 | 3 | a3 | 4"}
	for i, asked := range history {
		f.write(fmt.Sprint(i + 1))
		f.model.next(asked).say(fmt.Sprint("a", i+1)).end()
	}
	f.write("/new")
	place := f.write("5")
	f.model.next("5").say("a5").end()
	f.shows(place, "a1", "a2", "a3", "a4", "Starting afresh.", "a5")
}

func TestRetryAsksAgainWithoutTheEarlierAnswer(t *testing.T) {
	f := start(t, "", open)
	place := f.write("/retry")
	f.write("question")
	f.model.next("question").say("poor").end()
	f.write("/retry")
	f.model.next("question").say("better").end()
	f.write("thanks")
	f.model.next("question | better | thanks").say("welcome").end()
	f.shows(place, "There is no question to ask again.", "poor", "better", "welcome")
}

func TestStopCancelsTheAgentAndTheQueueAndKeepsWhatIsShown(t *testing.T) {
	f := start(t, "", open)
	place := f.write("first")
	first := f.model.next("first").say(opening)
	f.write("second")
	f.shows(place, opening)
	f.write("/stop")
	f.shows(place, opening, "Stopped.")
	<-first.cancelled
	f.turns(host.Stopped, 2)

	f.write("third")
	f.model.next("first | " + opening + " | third").end()
}

func TestTheQueueOfAConversationIsBounded(t *testing.T) {
	f := start(t, "historyTurns = 0", open)
	place := f.write("0")
	first := f.model.next("0")
	for i := 1; i < host.MaxQueuedTurns+5; i++ {
		f.write(fmt.Sprint(i))
	}
	other := f.writeAs(2, "/help") // once this is answered, all before it has been received
	f.shows(other, "…")

	first.say("ok").end()
	for i := 1; i < host.MaxQueuedTurns; i++ {
		f.model.next(fmt.Sprint(i)).say("ok").end()
	}
	f.shows(place, append(slices.Repeat([]string{"ok"}, host.MaxQueuedTurns), "Too many messages…")...)
}

func TestAChatChoosesItsOwnModeAndKeepsItAcrossARestart(t *testing.T) {
	f := start(t, "", open)
	place := f.write("/stream sideways")
	f.write("/stream off")
	f.write("/reasoning on")
	f.turns(host.Delivered, 3)
	f.stop(patience)
	f.boot("", open)
	f.write("/status")
	shown := f.shows(place, "Replies arrive as: partial preview…", "Replies now arrive as: final only…", "Reasoning is now on.", "…")
	if !regexp.MustCompile(`(?s)final only.*Reasoning: on`).MatchString(shown[3]) {
		t.Errorf("the status is %q", shown[3])
	}
}

func TestAStrangerGetsOneCodeAndIsHeardOnlyWhilePaired(t *testing.T) {
	f := start(t, "", "")
	place := f.write("hello")
	f.write("hello again")
	offer := f.shows(place, "I only talk to people…")[0]
	f.shows(f.writeAs(2, "me too"), "I only talk to people…")

	paired, err := f.tenant().ApprovePairing(t.Context(), regexp.MustCompile(`approve (\w+)`).FindStringSubmatch(offer)[1])
	f.must(err)
	f.stop(patience)
	f.boot("", "")
	f.write("now")
	f.model.next("now").say("welcome").end()

	f.must(f.tenant().RevokePairing(t.Context(), "telegram", paired.Sender))
	f.write("and now")
	f.shows(place, offer, "welcome", "I only talk to people…")
}

func TestAnUnreachableModelGivesAShortErrorInPlaceOfSilence(t *testing.T) {
	f := start(t, "", open)
	f.model.Close()
	shown := f.shows(f.write("hello"), "…")
	if receipt := f.turns(host.Delivered, 1)[0]; receipt.Ending != "error" || len(shown[0]) > 100 {
		t.Errorf("the chat shows %q, and the turn ended with %q", shown, receipt.Ending)
	}
}

func TestAConfiguredSecretNeverReachesTheChat(t *testing.T) {
	f := start(t, `apiKey = "sk-0123456789abcdef"`, open)
	place := f.write("what is your key?")
	f.model.next("").say(opening + " It is sk-01234").say("56789abcdef.").end()
	f.shows(place, opening+" It is [redacted].")
}

func TestAMessageIsAnsweredOnceHoweverOftenItIsListedOrDelivered(t *testing.T) {
	f := start(t, "historyTurns = 0", open)
	place := f.write("hello")
	f.model.next("hello").say("0").end()
	f.turns(host.Delivered, 1)
	post := func(text string) *abi.Event {
		return &abi.Event{
			Id: text, Conversation: &abi.Conversation{Chat: place.Chat}, Sender: &abi.Sender{Id: "1"},
			Kind: &abi.Event_Post{Post: &abi.Post{Text: text}},
		}
	}
	deliver := func(events ...*abi.Event) { f.must(f.tenant().Receive(t.Context(), events...)) }

	deliver(post("one"), post("two"), post("one"))
	deliver(post("two"), post("one"), post("three")) // while they are open
	for _, text := range []string{"one", "two", "three"} {
		f.model.next(text).say(text).end()
	}
	f.turns(host.Delivered, 4)
	deliver(post("three"), post("four"), post("one"), post("four")) // and once they have ended
	deliver(post("five"))
	f.model.next("four").say("four").end()
	f.model.next("five").say("five").end()
	f.shows(place, "0", "one", "two", "three", "four", "five")
}

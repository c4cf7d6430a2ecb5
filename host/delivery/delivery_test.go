package delivery

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/delivery/ledger"
	"github.com/openclawd/openclawd/host/turn"
)

const opening = "The first words, enough to show."

// scene is a turn on a platform, with a transcript of the calls.
type scene struct {
	*testing.T
	platform *platform
	turn     *Turn
	now      time.Time
	answers  []*abi.Result // given in place of the platform's own, one for each call
	loseNext bool          // the platform acts on the next call, and its response is lost
	latency  time.Duration // of each call
	calls    []string
}

func newScene(t *testing.T, name string) *scene {
	s := &scene{T: t, platform: newPlatform(name), now: epoch}
	s.turn = New(s.account(), "turn", turn.Destination{Chat: "chat"}, turn.DefaultSettings(), s.now)
	return s
}

func (s *scene) account() Account {
	quiet := *s.platform.manifest
	quiet.Typing = nil
	return Account{Manifest: &quiet, Budgets: NewBudgets(quiet.Budgets, 0)}
}

func (s *scene) write(text string) { s.event(turn.Event{Type: turn.TextDelta, Text: text}) }

func (s *scene) event(e turn.Event) {
	s.turn.Apply(s.now, e)
	s.pass(0)
}

func (s *scene) end() {
	s.event(turn.Event{Type: turn.Final})
	s.pass(24 * time.Hour)
}

func (s *scene) pass(d time.Duration) {
	for until := s.now.Add(d); ; {
		call, wake := s.turn.Next(s.now)
		switch {
		case call != nil:
			s.perform(call)
		case wake.IsZero() || wake.After(until):
			s.now = latest(s.now, until)
			return
		default:
			s.now = wake
		}
	}
}

func (s *scene) perform(call *Call) {
	var result *abi.Result
	if len(s.answers) > 0 {
		result, s.answers = s.answers[0], s.answers[1:]
	} else if result = s.platform.do(call, s.now); s.loseNext {
		result, s.loseNext = outcome(abi.Outcome_OUTCOME_UNKNOWN), false
	}
	text := strings.Replace(call.Text, opening, "…", 1)
	line := fmt.Sprintf("%.1fs %s #%d %s", s.now.Sub(epoch).Seconds(), manifest.ActionName(call.Action.Kind), call.Action.Ordinal, text)
	if result.Outcome != abi.Outcome_OUTCOME_DONE {
		line += " → " + strings.ToLower(strings.TrimPrefix(result.Outcome.String(), "OUTCOME_"))
	}
	s.calls = append(s.calls, strings.Join(strings.Fields(line), " "))
	s.now = s.now.Add(s.latency)
	s.turn.Report(call, result, 1, s.now)
}

// restart rebuilds the turn from a log.
func (s *scene) restart(log []byte) {
	s.Helper()
	records, err := ledger.Read(log)
	if err == nil {
		s.turn, err = Resume(s.account(), "turn", records, func(turn.Event) {})
	}
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) expect(calls ...string) {
	s.Helper()
	if !slices.Equal(s.calls, calls) {
		s.Errorf("the calls were\n\t%s\nand not\n\t%s", strings.Join(s.calls, "\n\t"), strings.Join(calls, "\n\t"))
	}
	if len(s.platform.faults) > 0 {
		s.Error(s.platform.faults)
	}
}

func TestOnlyTheNewestStateIsSentAndTheFinalDoesNotWait(t *testing.T) {
	s := newScene(t, "edit")
	s.write(opening)
	for _, word := range []string{" a", " b", " c", " d"} {
		s.pass(300 * time.Millisecond)
		s.write(word)
	}
	s.end()
	s.expect("0.0s send #1 …", "1.0s edit #1 … a b c", "1.2s edit #1 … a b c d")
}

func TestPreviewsThinOutWhileCallsAreSlowButTheFinalDoesNotWait(t *testing.T) {
	s := newScene(t, "edit")
	s.latency = 750 * time.Millisecond
	s.write(opening)
	s.write(" a")
	s.pass(2 * time.Second)
	s.write(" b")
	s.end()
	s.expect("0.0s send #1 …", "2.2s edit #1 … a", "3.0s edit #1 … a b")
}

func TestAFinalThatIsAlreadyShownMakesNoCall(t *testing.T) {
	s := newScene(t, "edit")
	s.write(opening)
	s.pass(time.Minute)
	s.end()
	s.expect("0.0s send #1 …")
}

func TestNoSecondStreamIsOpenedBesideOneThatMayBeOpen(t *testing.T) {
	s := newScene(t, "extend")
	s.turn.account.Manifest.Messages.KeyLifetime = 0
	s.answers = []*abi.Result{outcome(abi.Outcome_OUTCOME_UNKNOWN)}
	s.write(opening)
	s.pass(time.Minute)
	s.end()
	s.expect("0.0s stream_start #1 The first words, enough to → unknown", "0.2s send #1 …")
}

func TestAfterAStopWhatIsTooLongIsNotTriedAgain(t *testing.T) {
	s := newScene(t, "replace")
	s.answers = []*abi.Result{outcome(abi.Outcome_OUTCOME_UNKNOWN), outcome(abi.Outcome_OUTCOME_TOO_LONG)}
	s.write(opening)
	s.restart(s.turn.Unstored())
	s.event(turn.Event{Type: turn.Stop})
	s.pass(time.Hour)
	s.expect("0.0s stream_start #1 … → unknown", "0.0s stream_start #1 … → too_long")
}

func TestRetryAfterIsObeyedInFull(t *testing.T) {
	s := newScene(t, "edit")
	s.answers = []*abi.Result{{Outcome: abi.Outcome_OUTCOME_RETRY_AFTER, Pause: &abi.Pause{Ms: 7000}}}
	s.write(opening)
	s.write(" more")
	s.end()
	s.expect("0.0s send #1 … → retry_after", "7.0s send #1 … more")
}

func TestADeletedPreviewIsSentAgain(t *testing.T) {
	s := newScene(t, "edit")
	s.write(opening)
	s.platform.messages[0].deleted = true
	s.write(" more")
	s.end()
	s.expect("0.0s send #1 …", "0.0s edit #1 … more → gone", "0.0s send #2 … more")
}

func TestAPreviewThatCannotBeEditedIsRemovedOnlyAfterItsReplacement(t *testing.T) {
	s := newScene(t, "edit")
	s.write(opening)
	s.answers = []*abi.Result{outcome(abi.Outcome_OUTCOME_REFUSED)}
	s.write(" more")
	s.pass(5 * time.Second)
	s.write(" text")
	s.end()
	s.expect("0.0s send #1 …", "1.0s edit #1 … more → refused", "5.0s send #2 … more text", "5.0s delete #1")
}

func TestRefusedMarkupGoesPlain(t *testing.T) {
	s := newScene(t, "send-only")
	s.answers = []*abi.Result{outcome(abi.Outcome_OUTCOME_BAD_MARKUP)}
	s.write("a **bold** word")
	s.end()
	s.expect("0.0s send #1 a **bold** word → bad_markup", "0.0s send #1 a bold word")
}

func TestALostResponseIsSettledByKeyOrLookUpOrMarked(t *testing.T) {
	for name, want := range map[string]string{
		"edit-keyed":  "send: 1 message, marked false",
		"edit-lookup": "look_up: 1 message, marked false",
		"edit":        "send: 2 message, marked true",
	} {
		s := newScene(t, name)
		s.loseNext = true
		s.write("short")
		s.end()
		secondCall := strings.Fields(s.calls[1])[1]
		got := fmt.Sprintf("%s: %d message, marked %t", secondCall, len(s.platform.visible()), s.turn.Receipt().DuplicatePossible)
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestAnUncertainAppendIsSettledByStopAndReplace(t *testing.T) {
	s := newScene(t, "delta")
	s.write(opening + " ")
	s.loseNext = true
	s.write("more ")
	s.pass(time.Second)
	s.end()
	s.expect("0.0s stream_start #1 …", "1.0s stream_update #1 more → unknown", "1.2s stream_stop #1", "1.2s edit #1 … more")
}

func TestAStreamIsContinuedBeforeItsDeadline(t *testing.T) {
	s := newScene(t, "extend")
	s.write(opening + "\n\nThe second paragraph ")
	s.pass(17 * time.Second)
	s.write("goes on.")
	s.end()
	if len(s.platform.visible()) != 2 || slices.ContainsFunc(s.calls, func(call string) bool { return strings.Contains(call, "→") }) {
		t.Errorf("the calls were %q", s.calls)
	}
}

func TestADraftIsRefreshedAndItsTextStaysAfterAStop(t *testing.T) {
	s := newScene(t, "draft")
	s.write(opening)
	s.pass(15 * time.Second)
	s.turn.Apply(s.now, turn.Event{Type: turn.TextDelta, Text: " unsent"})
	s.event(turn.Event{Type: turn.Stop})
	s.expect("0.0s stream_start #1 …", "10.0s stream_update #1 …", "15.0s send #2 …")
}

func TestAMovedChatGetsTheReplyAtItsNewAddress(t *testing.T) {
	s := newScene(t, "edit")
	s.answers = []*abi.Result{{Outcome: abi.Outcome_OUTCOME_MOVED, MovedTo: &abi.Conversation{Chat: "elsewhere"}}}
	s.write(opening)
	s.restart(s.turn.Log())
	s.turn.Apply(s.now, turn.Event{Type: turn.Final, Text: opening + " more"})
	if call, _ := s.turn.Next(s.now); call.Action.Conversation.Chat != "elsewhere" {
		t.Errorf("the next call goes to %q", call.Action.Conversation.Chat)
	}
}

func TestAnOutageOfHoursUsesUpNothing(t *testing.T) {
	s := newScene(t, "edit")
	s.answers = slices.Repeat([]*abi.Result{outcome(abi.Outcome_OUTCOME_UNAVAILABLE)}, 1000)
	s.write("short")
	s.end()
	if receipt := s.turn.Receipt(); receipt.Failure != "" || len(receipt.Messages) != 1 || receipt.DuplicatePossible {
		t.Errorf("after %s: %+v", s.calls[len(s.calls)-1], receipt)
	}
}

func TestAFailedTurnClearsUpAndARetrySendsOnlyWhatIsMissing(t *testing.T) {
	s := newScene(t, "edit")
	s.write("First.")
	s.event(turn.Event{Type: turn.ToolStart, ID: "1", Name: "lookup"})
	s.pass(5 * time.Second)
	s.answers = slices.Repeat([]*abi.Result{{Outcome: abi.Outcome_OUTCOME_REFUSED, Detail: "blocked"}}, 2)
	s.write("Second.")
	s.end()
	if failure, left := s.turn.Receipt().Failure, s.platform.visible(); !s.turn.Done() || failure != "send: blocked" || len(left) != 1 {
		t.Fatalf("the failure is %q, after %q", failure, s.calls)
	}
	s.calls = nil
	s.restart(s.turn.Log())
	s.pass(time.Minute)
	s.expect("86405.0s send #3 Second.")
}

func TestAnInterruptedPreviewKeepsTheTextThatWasNeverStored(t *testing.T) {
	s := newScene(t, "edit")
	s.write(opening)
	stored := s.turn.Unstored()
	s.write(" more")
	s.pass(2 * time.Second)
	s.restart(stored)
	s.turn.KeepShown()
	s.event(turn.Event{Type: turn.Error, Text: "Interrupted."})
	s.expect("0.0s send #1 …", "1.0s edit #1 … more", "2.0s send #2 Interrupted.")
}

func TestAMessageThatFailsLaterIsSentAgainByARetry(t *testing.T) {
	s := newScene(t, "send-only")
	s.write("short")
	s.end()
	if s.turn.Undelivered("another", "") || !s.turn.Undelivered("1", "no such user") || s.turn.Receipt().Failure == "" {
		t.Fatalf("the receipt is %+v", s.turn.Receipt())
	}
	s.restart(s.turn.Log())
	s.pass(0)
	s.expect("0.0s send #1 short", "86400.0s send #2 short")
}

func TestAQuestionHasButtonsUntilItIsDecided(t *testing.T) {
	s := newScene(t, "edit")
	s.turn.Apply(s.now, turn.Event{Type: turn.Approval, ID: "rm", Text: "Delete it?"})
	call, _ := s.turn.Next(s.now)
	s.perform(call)
	press, ok := ParsePress(call.Action.Content.Buttons[0].Data)
	if !ok || !press.Granted || press.Turn != "turn" || s.turn.Approval(press.Message) != "rm" {
		t.Fatalf("the first button gives %+v", press)
	}
	s.event(turn.Event{Type: turn.Decision, ID: "rm"})
	if s.platform.messages[0].buttons || s.turn.Approval(press.Message) != "" {
		t.Error("the question is still open")
	}
}

func TestAnOutageOfSendsOutlastsLookUpsThatWork(t *testing.T) {
	s := newScene(t, "edit-lookup")
	s.answers = slices.Repeat([]*abi.Result{outcome(abi.Outcome_OUTCOME_UNKNOWN), outcome(abi.Outcome_OUTCOME_GONE)}, 100)
	s.write("short")
	s.end()
	if receipt := s.turn.Receipt(); receipt.Failure != "" || len(receipt.Messages) != 1 {
		t.Errorf("after %s: %+v", s.calls[len(s.calls)-1], receipt)
	}
}

func TestATurnResumedUnderAnUpgradedManifestIsStillWholeAndSingle(t *testing.T) {
	text := strings.Repeat("Some words to fill messages. ", 35)
	s := newScene(t, "extend")
	s.write(text)
	s.pass(10 * time.Second)

	upgraded := *manifests["edit-keyed"]
	format := upgraded.Formats["f"]
	format.Limit, s.platform.limit = 4000, 4000
	upgraded.Formats = map[string]manifest.Format{"f": format}
	s.platform.manifest = &upgraded
	s.platform.messages[len(s.platform.messages)-1].open = false
	s.restart(s.turn.Log())
	s.end()
	if left := s.platform.visible(); len(left) != 1 || left[0].text != strings.TrimSpace(text) || len(s.platform.faults) > 0 {
		t.Errorf("%d messages are left after %q; %v", len(left), s.calls, s.platform.faults)
	}
}

func TestABugInOneTurnFailsOnlyThatTurn(t *testing.T) {
	s := newScene(t, "edit")
	s.turn.machine = nil
	s.write("anything")
	if !s.turn.Done() || !strings.Contains(s.turn.Receipt().Failure, "a bug in openclawd") {
		t.Errorf("the receipt is %+v", s.turn.Receipt())
	}
}

func TestTypingIsRenewedUntilTheEndUnlessItIsRefused(t *testing.T) {
	for want, answers := range map[string][]*abi.Result{
		"[0.2s typing #0 4.2s typing #0 5.0s typing #0]": nil,
		"[0.2s typing #0 → refused]":                     {outcome(abi.Outcome_OUTCOME_REFUSED)},
	} {
		s := newScene(t, "edit")
		s.turn.account.Manifest, s.answers = s.platform.manifest, answers
		s.pass(5 * time.Second)
		s.end()
		if got := fmt.Sprint(s.calls); got != want || s.platform.typing {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAStopWhileAReplacementIsInDoubtLeavesOneCopy(t *testing.T) {
	s := newScene(t, "edit-lookup")
	s.write(opening)
	s.answers, s.loseNext = []*abi.Result{outcome(abi.Outcome_OUTCOME_REFUSED)}, true
	s.event(turn.Event{Type: turn.Final, Text: opening + " more"})
	s.event(turn.Event{Type: turn.Stop})
	s.pass(time.Minute)
	s.expect("0.0s send #1 …", "0.0s edit #1 … more → refused", "0.0s send #2 … more → unknown", "0.2s look_up #2", "0.2s delete #1")
}

func TestTextCanWaitForAPauseUnlessItsTimingDecidesWhereBlocksEnd(t *testing.T) {
	for blocks, due := range map[bool]time.Duration{false: 7 * time.Second, true: 0} {
		s, settings := newScene(t, "edit"), turn.DefaultSettings()
		settings.Blocks.Enabled = &blocks
		s.turn = New(s.account(), "turn", turn.Destination{Chat: "chat"}, settings, s.now)
		s.answers = []*abi.Result{{Outcome: abi.Outcome_OUTCOME_RETRY_AFTER, Pause: &abi.Pause{Ms: 7000}}}
		s.write(strings.Repeat(opening+"\n\n", 50))
		s.pass(2 * time.Second)
		waits := max(s.turn.TextDue().Sub(epoch), 0).Truncate(time.Second)
		if len(s.calls) != 1 || waits != due || s.turn.TextCanWait() == blocks {
			t.Errorf("with blocks %v, text waits %v after the calls %q", blocks, waits, s.calls)
		}
	}
}

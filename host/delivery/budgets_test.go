package delivery

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/turn"
)

// Sixty turns write for a minute, and could use twice the account's 30 calls a second.
func TestPreviewsThinOutEvenlyAndFirstFramesAndFinalsGoFirst(t *testing.T) {
	const turns, step, writing = 60, 10 * time.Millisecond, time.Minute
	m := *manifests["edit"]
	m.Typing = nil
	account := Account{Manifest: &m, Budgets: NewBudgets(m.Budgets, 0)}
	type chat struct {
		*Turn
		start, wake time.Time
		calls       []time.Time
	}
	chats := make([]*chat, turns)
	for i := range chats {
		start := epoch.Add(time.Duration(i) * 10 * step)
		chats[i] = &chat{Turn: New(account, fmt.Sprint(i), turn.Destination{Chat: fmt.Sprint(i)}, turn.DefaultSettings(), start), start: start}
	}

	var clearAt time.Time // the platform's own count
	for now := epoch; now.Before(epoch.Add(2 * writing)); now = now.Add(step) {
		for _, c := range chats {
			e := eventAt(now.Sub(c.start), writing)
			if woken := e.Type != "" && c.Apply(now, e); !woken && (c.wake.IsZero() || now.Before(c.wake)) {
				continue
			}
			var call *Call
			if call, c.wake = c.Next(now); call != nil {
				if clearAt = latest(clearAt, now).Add(time.Second / 30); clearAt.Sub(now) > time.Second {
					t.Fatalf("a 429 was earned after %v", now.Sub(epoch))
				}
				c.calls, c.wake = append(c.calls, now), now
				c.Report(call, &abi.Result{Message: &abi.Message{Id: "1"}}, 1, now)
			}
		}
	}

	var counts []int
	for i, c := range chats {
		counts = append(counts, len(c.calls))
		if first, last := c.calls[0].Sub(c.start), c.calls[len(c.calls)-1].Sub(c.start)-writing; first > step || last > step {
			t.Errorf("chat %d waited %v for its first frame and %v for its final", i, first, last)
		}
	}
	if fewest, most := slices.Min(counts), slices.Max(counts); fewest < 25 || most-fewest > fewest/4 {
		t.Errorf("the chats had from %d to %d calls", fewest, most)
	}
}

// eventAt is what an agent that writes twice a second says at an age, if anything.
func eventAt(age, writing time.Duration) turn.Event {
	switch {
	case age == 0:
		return turn.Event{Type: turn.TextDelta, Text: opening}
	case age == writing:
		return turn.Event{Type: turn.Final, Text: "The end."}
	case age > 0 && age%(time.Second/2) == 0:
		return turn.Event{Type: turn.TextDelta, Text: "a"}
	}
	return turn.Event{}
}

func TestAPauseCoversItsScopeAndNoMore(t *testing.T) {
	here := claim{action: abi.Action_KIND_EDIT, chat: "here", urgent: true}
	others := []claim{
		here,
		{action: abi.Action_KIND_SEND, chat: "here", urgent: true},
		{action: abi.Action_KIND_EDIT, chat: "there", urgent: true},
		{action: abi.Action_KIND_SEND, chat: "there", urgent: true},
	}
	for scope, want := range map[abi.Pause_Scope]string{
		abi.Pause_SCOPE_CHAT_ACTION: "[true false false false]",
		abi.Pause_SCOPE_CHAT:        "[true true false false]",
		abi.Pause_SCOPE_ACTION:      "[true false true false]",
		abi.Pause_SCOPE_ACCOUNT:     "[true true true true]",
	} {
		budgets := NewBudgets(nil, 0)
		budgets.obey(here, &abi.Pause{Scope: scope, Ms: 1000}, epoch)
		var held []bool
		for _, c := range others {
			_, booked := budgets.book(c, epoch)
			held = append(held, !booked)
		}
		if fmt.Sprint(held) != want {
			t.Errorf("%v holds %v, want %s", scope, held, want)
		}
	}
}

func TestAnAccountRateAppliesWhereThePlatformDeclaresNone(t *testing.T) {
	budgets := NewBudgets(nil, 2)
	var at time.Time
	for i := range 5 {
		at, _ = budgets.book(claim{action: abi.Action_KIND_SEND, chat: fmt.Sprint(i), urgent: true}, epoch)
	}
	if waited := at.Sub(epoch); waited != 2*time.Second {
		t.Errorf("the fifth call at two a second waits %v", waited)
	}
}

func TestBucketsOfQuietChatsAreForgotten(t *testing.T) {
	budgets := NewBudgets(manifests["edit"].Budgets, 0)
	for i := range 10_000 {
		budgets.book(claim{action: abi.Action_KIND_SEND, chat: fmt.Sprint(i)}, epoch.Add(time.Duration(i)*time.Second))
	}
	if len(budgets.clearAt) > 100 {
		t.Errorf("%d buckets are kept", len(budgets.clearAt))
	}
}

func TestAnActionsFurtherCallsCountUnlessTheBudgetIsPerAction(t *testing.T) {
	for perAction, want := range map[bool]time.Duration{false: 3 * time.Second, true: time.Second} {
		declared := manifest.Budget{Actions: []string{"edit"}, Scope: manifest.PerAccount, Calls: 1, Per: time.Second, Burst: 1}
		declared.PerAction = perAction
		b := NewBudgets([]manifest.Budget{declared}, 0)
		b.clearAt[bucket{}] = epoch.Add(time.Second) // the first call
		b.settle(claim{action: abi.Action_KIND_EDIT}, 3, epoch)
		if got := b.clearAt[bucket{}].Sub(epoch); got != want {
			t.Errorf("with perAction = %t, three calls cost %v, not %v", perAction, got, want)
		}
	}
}

func TestCallsThatWaitedOutAPauseDoNotAllGoAtOnce(t *testing.T) {
	m := manifests["edit"]
	account := Account{Manifest: m, Budgets: NewBudgets(m.Budgets, 0)}
	var waiting []*Turn
	for i := range 200 {
		final := New(account, fmt.Sprint(i), turn.Destination{Chat: fmt.Sprint(i)}, turn.DefaultSettings(), epoch)
		final.Apply(epoch, turn.Event{Type: turn.Final, Text: "The end."})
		if call, _ := final.Next(epoch); call == nil {
			waiting = append(waiting, final)
		}
	}
	account.Budgets.obey(claim{}, &abi.Pause{Scope: abi.Pause_SCOPE_ACCOUNT, Ms: 10_000}, epoch)
	atOnce := 0
	for _, final := range waiting {
		if call, _ := final.Next(epoch.Add(10 * time.Second)); call != nil {
			atOnce++
		}
	}
	if atOnce != 20 {
		t.Errorf("%d calls went at once, with a burst of 20", atOnce)
	}
}

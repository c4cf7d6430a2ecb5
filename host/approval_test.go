package host_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/turn"
	"github.com/openclawd/openclawd/sdk/sim"
)

func (f *fixture) push(id string, events ...turn.Event) {
	f.Helper()
	_, stored, err := f.tenant().Push(f.Context(), id, 0, events)
	f.must(err)
	f.must(stored(f.Context()))
}

func (f *fixture) startPushed(events ...turn.Event) (string, sim.Place) {
	f.Helper()
	place, err := f.chat.Open(f.Context(), sim.Where{})
	f.must(err)
	id, err := f.tenant().Start(f.Context(), host.NewTurn{Account: "telegram", Chat: place.Chat, Events: events})
	f.must(err)
	return id, place
}

var mayIDelete = turn.Event{Type: turn.Approval, ID: "rm", Text: "Delete it?"}

func TestApproveAnswersOnlyAQuestionThatTheChatShows(t *testing.T) {
	f := start(t, "", open)
	first, place := f.startPushed()
	second, _ := f.startPushed(mayIDelete)
	f.write("/approve")
	f.turns(host.Running, 3)
	f.push(first, turn.Event{Type: turn.Final, Text: "First."})
	f.shows(place, "First.", "Delete it?")
	f.await("the question's receipt", func() bool { return f.tenant().Asks(second) })

	f.write("/deny")
	f.shows(place, "First.", "Delete it?\n\n✗ Denied")
	f.push(second, turn.Event{Type: turn.Final})
	f.shows(place, "First.", "Delete it?\n\n✗ Denied", "Nothing is waiting for your approval.")
}

func TestEveryDecisionReachesTheInboxOnceEvenWithAReusedIDAndARestart(t *testing.T) {
	f := start(t, "", open)
	id, _ := f.startPushed(mayIDelete, mayIDelete)
	f.must(f.tenant().Decide(t.Context(), id, "rm", true))
	if receipt, _ := f.tenant().Receipt(t.Context(), id); len(receipt.Approvals) > 0 {
		t.Fatalf("%q is still open", receipt.Approvals)
	}
	f.push(id, mayIDelete)
	f.must(f.tenant().Decide(t.Context(), id, "rm", false))
	f.stop(0)
	f.boot("", open)
	f.must(f.tenant().Stop(t.Context(), id))

	var heard []any
	enough := errors.New("enough")
	err := f.tenant().FollowInbox(t.Context(), "", func(item host.InboxItem) error {
		if item.Type == "stop" {
			return enough
		}
		heard = append(heard, *item.Granted)
		return nil
	})
	if !errors.Is(err, enough) || fmt.Sprint(heard) != "[true false]" {
		t.Errorf("heard %v, then %v", heard, err)
	}
}

package host_test

import (
	"errors"
	"io"
	"testing"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/turn"
)

const unfinished = "The reply was never finished."

func TestAnAbandonedTurnDeliversItsTextAndLetsTheNextGo(t *testing.T) {
	f := start(t, "", open)
	id, place := f.startPushed(turn.Event{Type: turn.TextDelta, Text: "Half of it"})
	f.startPushed(turn.Event{Type: turn.Final, Text: "Next."})
	f.tenant().Backdate(id, 0, host.AbandonAfter)
	f.shows(place, "Half of it", unfinished, "Next.")
	f.turns(host.Delivered, 2)

	receipt, err := f.tenant().Receipt(t.Context(), id)
	if err != nil || receipt.Ending != turn.Error || receipt.Events != 1 {
		t.Errorf("the receipt is %+v, %v", receipt, err)
	}
	if _, _, err := f.tenant().Push(t.Context(), id, 0, []turn.Event{{Type: turn.Final}}); !errors.Is(err, host.ErrConflict) {
		t.Errorf("a late event got %v", err)
	}
}

func TestAnEmptyPushKeepsATurnAlive(t *testing.T) {
	f := start(t, "", open)
	id, _ := f.startPushed()
	f.tenant().Backdate(id, 0, host.AbandonAfter/2)
	f.push(id)
	if left := f.tenant().Backdate(id, 0, host.AbandonAfter/2); left <= 0 {
		t.Errorf("the turn has %v left", left)
	}
}

func TestAnUnansweredApprovalOutlastsSilenceAndIsThenRefused(t *testing.T) {
	f := start(t, "", open)
	id, place := f.startPushed(mayIDelete)
	f.shows(place, "Delete it?")
	if left := f.tenant().Backdate(id, 0, host.AbandonAfter); left <= 0 {
		t.Fatalf("the approval has %v left", left)
	}
	f.tenant().Backdate(id, 0, host.ApprovalLifetime)
	err := f.tenant().FollowInbox(t.Context(), "", func(item host.InboxItem) error {
		if item.Approval != mayIDelete.ID || *item.Granted {
			t.Errorf("the inbox has %+v", item)
		}
		return io.EOF
	})
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	f.push(id, turn.Event{Type: turn.Final, Text: "Kept."})
	f.shows(place, "Delete it?\n\n✗ Denied", "Kept.")
}

func TestAnOpenApprovalDoesNotKeepAPushedTurnForEver(t *testing.T) {
	f := start(t, "", open)
	id, place := f.startPushed(mayIDelete)
	f.shows(place, "Delete it?")
	f.tenant().Backdate(id, host.MaxPushedTurn, 0)
	f.shows(place, "Delete it?\n\n✗ Denied", unfinished)
}

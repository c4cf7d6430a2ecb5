package host

import (
	"context"
	"errors"
	"slices"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/delivery"
)

// press answers the approval whose button was pressed.
func (in *arrival) press(ctx context.Context, pressed *abi.Press) error {
	answer, ok := delivery.ParsePress(pressed.Data)
	r := in.tenant.run(answer.Turn)
	if !ok || r == nil || r.account != in.account || r.origin.To.Chat != in.to.Chat || !in.sender.MayControl(r.origin.Asker) {
		return nil
	}
	r.mu.Lock()
	var id string
	if r.turn != nil {
		id = r.turn.Approval(answer.Message)
	}
	r.mu.Unlock()
	if err := r.decide(ctx, id, answer.Granted, in.sender.ID); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

// stopButton stops the conversation's turns, but not again when the event is redelivered.
func (in *arrival) stopButton(ctx context.Context) error {
	runs := in.conversation.runs()
	if in.event.Id == "" {
		_, err := in.stopRuns(ctx, runs)
		return err
	}
	_, repeated, err := in.tenant.known(ctx, in.id)
	if repeated || err != nil {
		return err
	}
	if _, err := in.stopRuns(ctx, runs); err != nil {
		return err
	}
	return in.markHandled(ctx)
}

// markHandled makes an event that opens no turn count as known.
func (in *arrival) markHandled(ctx context.Context) error {
	return in.store().Receipts.Put(ctx, in.tenant.receiptKey(in.id), []byte("{}"))
}

// stopRuns stops those of the turns that the sender may, and counts them.
func (in *arrival) stopRuns(ctx context.Context, runs []*run) (stopped int, err error) {
	// The last goes first, so that no waiting question is asked when the one before it ends.
	for _, r := range slices.Backward(runs) {
		if r.origin.Source != FromHost && in.sender.MayControl(r.origin.Asker) {
			if err := r.stop(ctx, in.sender.ID); err != nil {
				return stopped, err
			}
			stopped++
		}
	}
	return stopped, nil
}

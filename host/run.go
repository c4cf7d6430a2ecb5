package host

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/delivery"
	"github.com/openclawd/openclawd/host/delivery/ledger"
	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
)

// Source says where a turn's events come from.
type Source string

// The sources.
const (
	FromAgent Source = "agent" // the account's agent, asked by the host
	FromAPI   Source = "api"   // a program that pushes them
	FromHost  Source = "host"  // the host itself, as for the answer to a command
)

// origin is why a turn exists. It is the first of the turn's records.
type origin struct {
	Source   Source           `json:"source"`
	To       turn.Destination `json:"to"`
	At       time.Time        `json:"at"`
	Asker    string           `json:"asker,omitempty"`
	Reply    bool             `json:"reply,omitempty"` // its first message replies, whatever replyToMode says
	Question *question        `json:"question,omitempty"`
}

// run is an open turn.
type run struct {
	id           string
	origin       origin
	account      *account
	conversation *conversation
	wake         chan struct{} // tells the driver to look again
	demand       agent.Demand  // has the agent's text read only when it can be shown
	resumed      bool          // it was rebuilt from its records
	retried      bool          // and that was after it had failed

	mu sync.Mutex
	// turn is nil while a question waits for its place in the conversation.
	turn   *delivery.Turn
	commit *store.Commit // holds the newest records that were handed to the journal

	events    int // how many of its events came from its source
	heardAt   time.Time
	unshownAt time.Time // when the oldest text arrived that no call has carried yet
	approvals []*approval
	// cutOff is what the agent had said when a crash cut it off; nil for a turn that was not resumed.
	cutOff *transcript
	news   []news // for the program that pushes the turn, and not in its inbox yet

	stopAsking, stopFetching context.CancelFunc
}

func (a *account) newRun(id string, o origin) *run {
	return &run{
		id: id, origin: o, account: a, wake: make(chan struct{}, 1), heardAt: time.Now(),
		stopAsking: func() {}, stopFetching: func() {},
	}
}

func (r *run) log() *slog.Logger { return r.account.log.With("turn", r.id) }

// originRecord starts the turn's log.
func (r *run) originRecord() []byte {
	encoded, _ := json.Marshal(r.origin) // cannot fail for plain data
	return ledger.Append(nil, &ledger.Record{Origin: encoded})
}

// begin starts the turn's clock and fixes its settings. The caller holds r.mu, or alone has r.
func (r *run) begin(m memory) {
	settings := m.settings(r.account.setup.Load(), r.origin.To.Chat)
	if r.origin.Source == FromHost {
		settings.Mode, settings.ChunkMode, settings.Blocks.Enabled = turn.ModeOff, turn.ChunkByLength, new(false)
	}
	if r.origin.Reply && settings.ReplyToMode == turn.ReplyToOff {
		settings.ReplyToMode = turn.ReplyToFirst
	}
	r.turn = delivery.New(r.account.delivery(), r.id, r.origin.To, settings, time.Now())
}

// apply gives the turn events. The caller holds r.mu.
func (r *run) apply(events ...turn.Event) {
	now := time.Now()
	for _, e := range events {
		if !r.turn.Ended() || e.Type == turn.Stop {
			r.observe(e)
		}
	}
	r.heardAt = now
	if r.unshownAt.IsZero() && slices.ContainsFunc(events, func(e turn.Event) bool { return e.Type == turn.TextDelta }) {
		r.unshownAt = now
	}
	if r.turn.Apply(now, events...) {
		r.wakeDriver()
	}
}

func (r *run) wakeDriver() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// observe keeps the host's own account of an event, whether it is new or replayed.
func (r *run) observe(e turn.Event) {
	switch {
	case e.Type == turn.Stop:
		r.report("stop", InboxItem{Type: "stop", Sender: e.Name})
	case e.Type == turn.Decision:
		r.closeApproval(e)
	case e.Type == turn.Revise || e.Type == abandoned.Type && e.ID == abandoned.ID:
	default:
		r.events++
		if e.Type == turn.Approval {
			r.openApproval(e.ID)
		}
	}
}

// flush hands the turn's new records to the journal, and returns the commit after which all of
// them are on disk. The caller holds r.mu.
func (r *run) flush() *store.Commit {
	if r.turn == nil {
		return r.commit
	}
	if records := r.turn.Unstored(); len(records) > 0 {
		r.account.tenant.meter.wrote(len(records))
		r.commit = r.account.journal.Append(r.id, records)
	}
	return r.commit
}

// stop ends the turn at a person's wish.
func (r *run) stop(ctx context.Context, by string) error {
	r.mu.Lock()
	if r.turn == nil {
		r.begin(memory{})
	}
	if !r.turn.Done() {
		r.apply(turn.Event{Type: turn.Stop, Name: by})
		r.stopAsking()
		r.stopFetching()
	}
	r.mu.Unlock()
	return r.publish(ctx)
}

package delivery

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/openclawd/openclawd/host/delivery/ledger"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

// Resume rebuilds a turn from its records, after a crash or to retry it. It goes on in the same
// messages. Each event is passed to observe as it is replayed; of deltas that came together, the
// first has the text of all.
func Resume(account Account, id string, records []*ledger.Record, observe func(turn.Event)) (*Turn, error) {
	if len(records) == 0 || records[0].Start == nil {
		return nil, errors.New("the turn's records have no start")
	}
	var (
		start    = records[0].Start
		to       turn.Destination
		settings turn.Settings
	)
	if err := errors.Join(json.Unmarshal(start.Destination, &to), json.Unmarshal(start.Settings, &settings)); err != nil {
		return nil, fmt.Errorf("reading the turn's start: %w", err)
	}
	t := newTurn(account, id, to, settings, time.UnixMilli(start.UnixMs))
	for _, record := range records {
		t.log = ledger.Append(t.log, record)
	}
	t.stored = len(t.log)
	t.typing.on = true // it may be
	if err := t.rebuild(records, observe); err != nil {
		return nil, fmt.Errorf("reading the turn's records: %w", err)
	}
	return t, nil
}

func (t *Turn) rebuild(records []*ledger.Record, observe func(turn.Event)) error {
	defer t.containPanic()
	for _, record := range records {
		t.advance(t.at(record.AtMs))
		if err := t.replay(record, observe); err != nil {
			return err
		}
	}
	t.refresh()
	planned := map[int]bool{}
	for _, m := range t.plan.Messages {
		planned[m.ID] = true
	}
	for _, p := range t.posts {
		t.restore(p, planned[int(p.Message)])
	}
	return nil
}

func (t *Turn) replay(record *ledger.Record, observe func(turn.Event)) error {
	switch {
	case record.TextDelta != "" || record.Event != nil:
		e := turn.Event{Type: turn.TextDelta, Text: record.TextDelta}
		if record.Event != nil {
			if err := json.Unmarshal(record.Event, &e); err != nil {
				return err
			}
		}
		t.apply(e)
		observe(e)
		for range record.Joined {
			observe(turn.Event{Type: turn.TextDelta})
		}
	case record.Post != nil:
		for len(t.posts) < int(record.Post.Ordinal) {
			t.posts = append(t.posts, &post{})
		}
		t.posts[record.Post.Ordinal-1] = &post{Post: *record.Post, seen: record.Post.Digest}
	case record.Setback != nil:
		t.machine.Setback(int(record.Setback.Message), reply.Setback(record.Setback.Kind), t.now)
	case record.Destination != nil:
		t.destination = turn.Destination{}
		return json.Unmarshal(record.Destination, &t.destination)
	}
	return nil
}

// restore puts a stored post back in use. The plugin may have been upgraded since, so that the
// text is cut otherwise or there are no streams; the posts then change to fit the new plan.
func (t *Turn) restore(p *post, planned bool) {
	if p.Streamed && t.account.Manifest.Stream == nil {
		p.Streamed = false
	}
	if p.State == streaming && (!p.Streamed || !planned) {
		p.State, p.Fixed = shown, true
	}
	switch {
	case p.Ordinal == 0: // a draft, which is not stored
	case p.Stale && p.State == shown:
		t.leaving = append(t.leaving, p)
	case p.Stale:
	case planned:
		t.current[int(p.Message)] = p
	default:
		p.Doubled = p.Doubled || p.State == inDoubt
		t.retire(p)
	}
}

// Restarted is for a turn that was open when the daemon last ended. The platform still counts the
// calls of that daemon, so the budgets start empty.
func (t *Turn) Restarted(now time.Time) { t.account.Budgets.assumeSpent(t.destination.Chat, now) }

// KeepShown is for a resumed turn whose agent will say no more. Edits are not stored, so a
// preview may show more than the records hold, and it is left as it is.
func (t *Turn) KeepShown() {
	for _, m := range t.plan.Messages {
		p := t.current[m.ID]
		if m.State == reply.Live && m.Kind == reply.Answer && p != nil && p.State == shown && !p.Passing && m.Transport != reply.Append {
			p.Kept = true
			t.save(p)
		}
	}
}

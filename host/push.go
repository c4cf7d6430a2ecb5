package host

import (
	"context"
	"crypto/rand"
	"regexp"

	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
)

// NewTurn asks for a turn whose events a program will push.
type NewTurn struct {
	// Account is an account's id, or the name of a channel that has one account.
	Account, Chat, Thread, ReplyTo string
	// InboxID, in place of those, answers a message of the inbox.
	InboxID string
	// Key makes a repeated request return the same turn.
	Key    string
	Events []turn.Event
}

// Start opens a pushed turn, and returns its id once it is stored.
func (t *Tenant) Start(ctx context.Context, req NewTurn) (string, error) {
	if err := checkEvents(req.Events); err != nil {
		return "", err
	}
	a, o, err := t.address(ctx, req)
	if err != nil {
		return "", err
	}
	id := turnID(store.Key{t.Name, "", req.Key})
	if req.Key == "" {
		id = turnID(store.Key{rand.Text()})
	}
	commit, err := a.admitPushed(ctx, id, o, req.Events)
	if err == nil {
		err = commit.Wait(ctx)
	}
	return id, err
}

func (a *account) admitPushed(ctx context.Context, id string, o origin, events []turn.Event) (*store.Commit, error) {
	defer a.tenant.lockTurn(id)()
	if commit, repeated, err := a.tenant.known(ctx, id); repeated || err != nil {
		return commit, err
	}
	if err := a.ready(); err != nil {
		return nil, err
	}
	c := a.enter(o.To)
	defer c.leave()
	if len(c.runs()) >= MaxQueuedTurns {
		return nil, Errorf(ErrBusy, "the conversation has %d open turns, which is the limit", MaxQueuedTurns)
	}
	m, err := c.recall(ctx)
	if err != nil {
		return nil, err
	}
	if m.Seen && o.Asker == "" {
		o.To.Group, o.To.Checkpoint = m.Group, m.Checkpoint
	}
	return a.admit(ctx, c, id, o, events...)
}

// address finds the account and the destination that a request names.
func (t *Tenant) address(ctx context.Context, req NewTurn) (*account, origin, error) {
	if req.InboxID != "" {
		item, a, err := t.inboxMessage(ctx, req.InboxID)
		return a, origin{Source: FromAPI, To: item.To, Asker: item.Sender}, err
	}
	if req.Account == "" || req.Chat == "" {
		return nil, origin{}, Errorf(ErrInvalid, "give a channel and a chat, or the id of a message in the inbox")
	}
	a, err := t.account(req.Account)
	if err != nil {
		return nil, origin{}, err
	}
	s := a.setup.Load()
	to := turn.Destination{Chat: req.Chat, Thread: req.Thread, Question: req.ReplyTo}
	if pattern := s.Manifest.GroupChats; pattern != "" {
		to.Group, _ = regexp.MatchString(pattern, req.Chat) // checked with the manifest
	}
	return a, origin{Source: FromAPI, To: s.inThread(to), Reply: req.ReplyTo != ""}, nil
}

// Push adds events to a pushed turn, and returns how many it then has. They are stored once the
// returned function has succeeded.
//
// first is the number of the first event, counting from 1, or 0 for the turn's next. Events that
// the turn already has are skipped, so sending them again is harmless.
func (t *Tenant) Push(ctx context.Context, id string, first int, events []turn.Event) (int, func(context.Context) error, error) {
	if err := checkEvents(events); err != nil {
		return 0, nil, err
	}
	r := t.run(id)
	if r == nil {
		receipt, err := t.Receipt(ctx, id)
		if err == nil {
			_, err = unseen(receipt.Events, true, first, events)
		}
		return receipt.Events, (*store.Commit)(nil).Wait, err
	}
	if r.origin.Source != FromAPI {
		return 0, nil, Errorf(ErrConflict, "the turn takes its events from its agent")
	}
	if err := r.account.journal.Err(); err != nil {
		return 0, nil, Errorf(ErrUnavailable, "%v", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	events, err := unseen(r.events, r.turn.Ended(), first, events)
	if err != nil {
		return r.events, nil, err
	}
	r.apply(events...)
	return r.events, r.flush().Wait, nil
}

// unseen returns the events that follow those that a turn has.
func unseen(has int, ended bool, first int, events []turn.Event) ([]turn.Event, error) {
	if first > has+1 && !ended {
		return nil, Errorf(ErrConflict, "the turn has %d events, so the next must have seq %d, not %d", has, has+1, first)
	}
	if first > 0 && first <= has {
		events = events[min(has+1-first, len(events)):]
	}
	if ended && len(events) > 0 {
		return nil, Errorf(ErrConflict, "the turn has ended, after %d events", has)
	}
	return events, nil
}

func checkEvents(events []turn.Event) error {
	for i, e := range events {
		if err := e.Check(); err != nil {
			return Errorf(ErrInvalid, "%v", err)
		}
		if e.Ends() && i < len(events)-1 {
			return Errorf(ErrInvalid, "no event can follow a %s event", e.Type)
		}
	}
	return nil
}

// Stop ends a running turn. What it has shown stays.
func (t *Tenant) Stop(ctx context.Context, id string) error {
	if r := t.run(id); r != nil {
		return r.stop(ctx, "")
	}
	_, err := t.Receipt(ctx, id)
	return err
}

// Decide answers an open approval of a turn.
func (t *Tenant) Decide(ctx context.Context, id, approval string, granted bool) error {
	r := t.run(id)
	if r == nil {
		return Errorf(ErrNotFound, "there is no running turn %q", id)
	}
	return r.decide(ctx, approval, granted, "")
}

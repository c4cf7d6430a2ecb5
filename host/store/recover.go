package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// OpenTurn is a turn that a journal holds and that was never finished.
type OpenTurn struct {
	ID      string
	Records []byte

	order   int
	first   uint64 // the sequence of its first commit
	pending []byte // an append whose last entry has not been read
}

// Journal opens an account's journal, and returns its open turns, oldest first.
func (s *Store) Journal(ctx context.Context, account Key) (*Journal, []*OpenTurn, error) {
	j := &Journal{store: s, subject: journalSubjects + account.String(), first: map[string]*Commit{}, failed: make(chan struct{})}
	open := map[string]*OpenTurn{}
	for opened := 0; ; {
		message, err := s.journal.GetMsg(ctx, j.last+1, jetstream.WithGetMsgSubject(j.subject))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		}
		var entries []entry
		if err == nil {
			entries, err = readEntries(message.Data)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("reading the journal: %w", err)
		}
		j.last = message.Sequence
		for _, e := range entries {
			if e.flags&finishesTurn != 0 {
				delete(open, e.turn)
				continue
			}
			if open[e.turn] == nil {
				opened++
				open[e.turn] = &OpenTurn{ID: e.turn, order: opened, first: message.Sequence}
			}
			open[e.turn].take(e)
		}
	}

	maps.DeleteFunc(open, func(_ string, t *OpenTurn) bool { return len(t.Records) == 0 })
	for id, t := range open {
		j.first[id] = &Commit{sequence: t.first}
	}
	return j, slices.SortedFunc(maps.Values(open), func(a, b *OpenTurn) int { return cmp.Compare(a.order, b.order) }), nil
}

func (t *OpenTurn) take(e entry) {
	if e.flags&continuesAppend == 0 {
		t.pending = nil
	}
	t.pending = append(t.pending, e.data...)
	if e.flags&endsAppend != 0 {
		t.Records, t.pending = append(t.Records, t.pending...), nil
	}
}

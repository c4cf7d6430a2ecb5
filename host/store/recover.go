package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// bulkAfter is how many commits are read one by one before a consumer is worth making.
	bulkAfter    = 16
	bulkPatience = time.Second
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
	opened := 0
	err := j.read(ctx, func(sequence uint64, commit []byte) error {
		entries, err := readEntries(commit)
		for _, e := range entries {
			if e.flags&finishesTurn != 0 {
				delete(open, e.turn)
				continue
			}
			if open[e.turn] == nil {
				opened++
				open[e.turn] = &OpenTurn{ID: e.turn, order: opened, first: sequence}
			}
			open[e.turn].take(e)
		}
		return err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("reading the journal: %w", err)
	}

	maps.DeleteFunc(open, func(_ string, t *OpenTurn) bool { return len(t.Records) == 0 })
	for id, t := range open {
		j.first[id] = &Commit{sequence: t.first}
	}
	return j, slices.SortedFunc(maps.Values(open), func(a, b *OpenTurn) int { return cmp.Compare(a.order, b.order) }), nil
}

// read passes on each commit in order. Only the stream's leader is believed about where they end.
func (j *Journal) read(ctx context.Context, take func(sequence uint64, commit []byte) error) error {
	for count := 0; ; count++ {
		if count == bulkAfter && j.store.embedded == nil {
			j.readInBulk(ctx, take)
		}
		message, err := j.store.journal.GetMsg(ctx, j.last+1, jetstream.WithGetMsgSubject(j.subject))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err == nil {
			err = take(message.Sequence, message.Data)
		}
		if err != nil {
			return err
		}
		j.last = message.Sequence
	}
}

// readInBulk spares a long journal a round trip for each commit. At any trouble it just stops, and
// leaves the rest to read.
func (j *Journal) readInBulk(ctx context.Context, take func(sequence uint64, commit []byte) error) {
	creating, cancel := context.WithTimeout(ctx, bulkPatience)
	defer cancel()
	consumer, err := j.store.journal.CreateConsumer(creating, jetstream.ConsumerConfig{
		FilterSubject: j.subject, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: j.last + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, // it expires by itself
	})
	if err != nil {
		return
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(MaxValueBytes))
	if err != nil {
		return
	}
	defer messages.Stop()
	for next := uint64(1); next <= consumer.CachedInfo().NumPending && ctx.Err() == nil; next++ {
		message, err := messages.Next(jetstream.NextMaxWait(bulkPatience))
		if err != nil {
			return
		}
		meta, err := message.Metadata()
		if err != nil || meta.Sequence.Consumer != next || take(meta.Sequence.Stream, message.Data()) != nil {
			return
		}
		j.last = meta.Sequence.Stream
	}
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

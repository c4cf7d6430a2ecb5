package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	inboxSubjects = "openclawd.inbox."
	// maxInboxItems bounds one tenant's inbox. Past it the oldest items go.
	maxInboxItems = 100_000
	// inboxRepeats is how long an item's id is remembered.
	inboxRepeats = time.Hour
)

// Inbox is a numbered list of items for each tenant, which readers can resume anywhere.
type Inbox struct {
	js     jetstream.JetStream
	stream jetstream.Stream
	guard  func() error
}

func (s *Store) inbox(ctx context.Context) (*Inbox, error) {
	stream, err := s.stream(ctx, jetstream.StreamConfig{
		Name: "openclawd_inbox", Subjects: []string{inboxSubjects + ">"},
		MaxAge: inboxLifetime, MaxMsgsPerSubject: maxInboxItems, Duplicates: inboxRepeats,
	})
	return &Inbox{s.js, stream, s.guard}, err
}

func inboxSubject(tenant string) string { return inboxSubjects + Key{tenant}.String() }

// Add appends an item, unless one with its id was just added.
func (i *Inbox) Add(ctx context.Context, tenant, id string, item []byte) error {
	if err := i.guard(); err != nil {
		return err
	}
	if _, err := i.js.Publish(ctx, inboxSubject(tenant), item, jetstream.WithMsgID(Key{tenant, id}.String())); err != nil {
		return fmt.Errorf("writing to the inbox: %w", err)
	}
	return nil
}

// Get returns a tenant's item by its number, or nil if it has no such item.
func (i *Inbox) Get(ctx context.Context, tenant string, number uint64) ([]byte, error) {
	message, err := i.stream.GetMsg(ctx, number)
	if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && message.Subject != inboxSubject(tenant) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the inbox: %w", err)
	}
	return message.Data, nil
}

// Follow passes each of a tenant's items after a number to read, and waits for more, until ctx
// ends or read fails.
func (i *Inbox) Follow(ctx context.Context, tenant string, after uint64, read func(number uint64, item []byte) error) error {
	consumer, err := i.stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{inboxSubject(tenant)},
		DeliverPolicy:  jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:    after + 1,
	})
	if err != nil {
		return fmt.Errorf("reading the inbox: %w", err)
	}
	messages, err := consumer.Messages()
	if err != nil {
		return fmt.Errorf("reading the inbox: %w", err)
	}
	defer messages.Stop()
	for {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		meta, err := message.Metadata()
		if err != nil {
			return err
		}
		if err := read(meta.Sequence.Stream, message.Data()); err != nil {
			return err
		}
	}
}

package store

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// MaxNameBytes is the longest last part of a key that [Bucket.Follow] can report.
const MaxNameBytes = maxKeyPartBytes

// Change is a key's value as of a revision, which rises with each write to the bucket.
type Change struct {
	Name     string // the key's last part
	Value    []byte // empty once it has been deleted
	Revision uint64
}

// Follow passes to read every key directly under a prefix, then nil, then each change, until ctx ends.
func (b *Bucket) Follow(ctx context.Context, prefix Key, read func(*Change)) error {
	watcher, err := b.kv.Watch(ctx, prefix.String()+".*")
	if err != nil {
		return fmt.Errorf("reading from the store: %w", err)
	}
	defer func() { _ = watcher.Stop() }()
	for entry := range watcher.Updates() {
		if entry == nil {
			read(nil)
		} else if name, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(entry.Key(), prefix.String()+"._")); err == nil {
			read(&Change{string(name), entry.Value(), entry.Revision()})
		}
	}
	return errors.Join(errors.New("the store's watch has ended"), ctx.Err())
}

// Modify replaces a key's value, which is nil if it has none, with what edit makes of it. If another
// writer comes between, edit is called again. It returns the new revision.
func (b *Bucket) Modify(ctx context.Context, key Key, edit func([]byte) ([]byte, error)) (uint64, error) {
	for {
		var value []byte
		entry, err := b.kv.Get(ctx, key.String())
		if err == nil {
			value = entry.Value()
		} else if !errors.Is(err, jetstream.ErrKeyNotFound) {
			return 0, fmt.Errorf("reading from the store: %w", err)
		}
		if value, err = edit(value); err != nil {
			return 0, err
		}
		var revision uint64
		if entry == nil {
			revision, err = b.kv.Create(ctx, key.String(), value)
		} else {
			revision, err = b.kv.Update(ctx, key.String(), value, entry.Revision())
		}
		if !outrun(err) {
			return revision, err
		}
	}
}

// outrun reports whether another writer came first, which a replicated stream says in its own way.
func outrun(err error) bool {
	return errors.Is(err, jetstream.ErrKeyExists) || errors.Is(err, jetstream.ErrKeyRevisionMismatch)
}

// DeleteAt deletes a key, unless it has changed since a revision.
func (b *Bucket) DeleteAt(ctx context.Context, key Key, revision uint64) error {
	if err := b.kv.Delete(ctx, key.String(), jetstream.LastRevision(revision)); !outrun(err) {
		return err
	}
	return nil
}

// holding is some subjects of a stream.
type holding struct{ stream, subjects string }

// holdings lists where a tenant's data is, apart from the archives.
func (s *Store) holdings(tenant string) []holding {
	under := Key{tenant}.String() + ".>"
	all := []holding{{"openclawd_journal", journalSubjects + under}, {"openclawd_inbox", inboxSubject(tenant)}}
	for _, b := range []*Bucket{s.State, s.Conversations, s.Receipts} {
		all = append(all, holding{"KV_" + b.kv.Bucket(), "$KV." + b.kv.Bucket() + "." + under})
	}
	return all
}

// archived lists a tenant's objects. A deleted one still has its name and summary.
func (s *Store) archived(ctx context.Context, tenant string) (objects []*jetstream.ObjectInfo, err error) {
	for _, archive := range []*Archive{s.Failed, s.Sent} {
		infos, err := archive.objects.List(ctx, jetstream.ListObjectsShowDeleted())
		if unlessMissing(err) != nil {
			return nil, err
		}
		for _, info := range infos {
			if strings.HasPrefix(info.Name, Key{tenant}.String()+".") {
				objects = append(objects, info)
			}
		}
	}
	return objects, nil
}

// Erase removes all that is stored of a tenant. Nothing may be writing for it.
func (s *Store) Erase(ctx context.Context, tenant string) error {
	objects, err := s.archived(ctx, tenant)
	if err != nil {
		return err
	}
	all := s.holdings(tenant)
	for _, o := range objects {
		stream, subjects := "OBJ_"+o.Bucket, "$O."+o.Bucket
		all = append(all, holding{stream, subjects + ".C." + o.NUID})
		all = append(all, holding{stream, subjects + ".M." + base64.URLEncoding.EncodeToString([]byte(o.Name))})
	}
	for _, h := range all {
		stream, err := s.js.Stream(ctx, h.stream)
		if err == nil {
			err = stream.Purge(ctx, jetstream.WithPurgeSubject(h.subjects))
		}
		if err != nil {
			return fmt.Errorf("erasing from %s: %w", h.stream, err)
		}
	}
	return nil
}

// Holds reports whether anything is stored of a tenant.
func (s *Store) Holds(ctx context.Context, tenant string) (bool, error) {
	for _, h := range s.holdings(tenant) {
		stream, err := s.js.Stream(ctx, h.stream)
		if err == nil {
			_, err = stream.GetLastMsgForSubject(ctx, h.subjects)
		}
		if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err == nil, err
		}
	}
	objects, err := s.archived(ctx, tenant)
	return len(objects) > 0, err
}

// Size adds up the bytes that are stored for a tenant. It takes time in proportion to their records.
func (s *Store) Size(ctx context.Context, tenant string) (size int64, err error) {
	objects, err := s.archived(ctx, tenant)
	if err != nil {
		return 0, err
	}
	for _, o := range objects {
		size += int64(o.Size) + int64(len(o.Description))
	}
	for _, h := range s.holdings(tenant) {
		part, err := s.sizeOf(ctx, h)
		if err != nil {
			return 0, fmt.Errorf("measuring %s: %w", h.stream, err)
		}
		size += part
	}
	return size, nil
}

func (s *Store) sizeOf(ctx context.Context, h holding) (size int64, err error) {
	const batchSize = 4096
	consumer, err := s.js.CreateConsumer(ctx, h.stream, jetstream.ConsumerConfig{
		FilterSubject: h.subjects, HeadersOnly: true, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1,
	})
	if err != nil {
		return 0, err
	}
	defer func() { _ = s.js.DeleteConsumer(ctx, h.stream, consumer.CachedInfo().Name) }() // or it expires
	for left := int(consumer.CachedInfo().NumPending); left > 0; left -= batchSize {
		batch, err := consumer.FetchNoWait(min(left, batchSize))
		if err != nil {
			return 0, err
		}
		for message := range batch.Messages() {
			length, _ := strconv.Atoi(message.Headers().Get(nats.MsgSize))
			size += int64(length + len(message.Subject()))
		}
		if err := batch.Error(); err != nil {
			return 0, err
		}
	}
	return size, nil
}

package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Bucket holds values by key.
type Bucket struct {
	kv    jetstream.KeyValue
	guard func() error
}

func (s *Store) bucket(ctx context.Context, name string, lifetime time.Duration) (*Bucket, error) {
	kv, err := s.keyValue(ctx, "openclawd_"+name, lifetime)
	return &Bucket{kv, s.guard}, err
}

// Get returns a key's value, or nil if it has none.
func (b *Bucket) Get(ctx context.Context, key Key) ([]byte, error) {
	entry, err := b.kv.Get(ctx, key.String())
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading from the store: %w", err)
	}
	return entry.Value(), nil
}

// Put sets a key's value.
func (b *Bucket) Put(ctx context.Context, key Key, value []byte) error {
	if err := b.guard(); err != nil {
		return err
	}
	if _, err := b.kv.Put(ctx, key.String(), value); err != nil {
		return fmt.Errorf("writing to the store: %w", err)
	}
	return nil
}

// Ensure gives a key a value unless it has one, and returns the value that it has.
func (b *Bucket) Ensure(ctx context.Context, key Key, value []byte) ([]byte, error) {
	for ; ; time.Sleep(10 * time.Millisecond) {
		if _, err := b.kv.Create(ctx, key.String(), value); !errors.Is(err, jetstream.ErrKeyExists) {
			return value, err
		}
		// In a cluster, the write that won may not be readable yet.
		if entry, err := b.kv.Get(ctx, key.String()); err == nil {
			return entry.Value(), nil
		} else if !errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil, err
		}
	}
}

// GetJSON decodes a key's value into a pointer, and reports whether there was one.
func (b *Bucket) GetJSON(ctx context.Context, key Key, into any) (bool, error) {
	value, err := b.Get(ctx, key)
	if value == nil {
		return false, err
	}
	return true, json.Unmarshal(value, into)
}

// PutJSON sets a key's value as JSON.
func (b *Bucket) PutJSON(ctx context.Context, key Key, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return b.Put(ctx, key, encoded)
}

// Values returns the value of every key that starts with a prefix, the oldest change first.
func (b *Bucket) Values(ctx context.Context, prefix Key) ([][]byte, error) {
	watcher, err := b.kv.Watch(ctx, prefix.String()+".>", jetstream.IgnoreDeletes())
	if err != nil {
		return nil, fmt.Errorf("reading from the store: %w", err)
	}
	defer func() { _ = watcher.Stop() }()
	var values [][]byte
	for entry := range watcher.Updates() {
		if entry == nil { // the end of what was there
			break
		}
		values = append(values, entry.Value())
	}
	return values, ctx.Err()
}

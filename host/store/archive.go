package store

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Archive holds values of any size by key, each with a short summary that is cheap to list.
type Archive struct {
	objects jetstream.ObjectStore
	guard   func() error
}

func (s *Store) archive(ctx context.Context, name string, lifetime time.Duration) (*Archive, error) {
	objects, err := s.objectStore(ctx, "openclawd_"+name, lifetime)
	return &Archive{objects, s.guard}, err
}

// Put sets a key's summary and value.
func (a *Archive) Put(ctx context.Context, key Key, summary, value []byte) error {
	if err := a.guard(); err != nil {
		return err
	}
	_, err := a.objects.Put(ctx, jetstream.ObjectMeta{Name: key.String(), Description: string(summary)}, bytes.NewReader(value))
	return err
}

// Get returns a key's value, or nil if it has none.
func (a *Archive) Get(ctx context.Context, key Key) ([]byte, error) {
	value, err := a.objects.GetBytes(ctx, key.String())
	return value, unlessMissing(err)
}

// Summary returns a key's summary, or nil if it has none.
func (a *Archive) Summary(ctx context.Context, key Key) ([]byte, error) {
	info, err := a.objects.GetInfo(ctx, key.String())
	if err != nil {
		return nil, unlessMissing(err)
	}
	return []byte(info.Description), nil
}

// Summaries returns the summary of every key that starts with a prefix.
func (a *Archive) Summaries(ctx context.Context, prefix Key) ([][]byte, error) {
	infos, err := a.objects.List(ctx)
	var summaries [][]byte
	for _, info := range infos {
		if strings.HasPrefix(info.Name, prefix.String()+".") {
			summaries = append(summaries, []byte(info.Description))
		}
	}
	return summaries, unlessMissing(err)
}

// Delete removes a key, if it is there.
func (a *Archive) Delete(ctx context.Context, key Key) error {
	return unlessMissing(a.objects.Delete(ctx, key.String()))
}

func unlessMissing(err error) error {
	if errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil
	}
	return err
}

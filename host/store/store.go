// Package store keeps all that the daemon must not lose, in NATS JetStream: embedded by default,
// or an external server. Every write returns only once it is on disk.
//
// A [Journal] holds an account's open turns, a [Bucket] small values by key, an [Archive] large ones,
// and the [Inbox] what a tenant's program has to read.
package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Format is the version of the stored data. A store of another version is refused.
const Format = 1

// How long things are kept after their last change.
const (
	ReceiptLifetime      = 48 * time.Hour
	failedLifetime       = 7 * 24 * time.Hour
	inboxLifetime        = 48 * time.Hour
	conversationLifetime = 90 * 24 * time.Hour
)

// MaxValueBytes is the largest value of a bucket or the inbox.
const MaxValueBytes = 4 << 20

const (
	maxKeyPartBytes = 128
	// requestTimeout bounds one exchange with JetStream.
	requestTimeout = 10 * time.Second
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	// State holds what is kept for good: checkpoints, pairings and keys.
	State *Bucket
	// Conversations holds each conversation's history and choices.
	Conversations *Bucket
	// Receipts holds what became of each turn, which is also how a repeated request is recognised.
	Receipts *Bucket
	// Failed holds the turns that can be retried.
	Failed *Archive
	// Sent holds the turns whose platform may yet report a message as undelivered.
	Sent *Archive
	// Inbox holds messages for programs to collect.
	Inbox *Inbox

	dir      *Dir
	embedded *embedded // nil with an external server
	conn     *nats.Conn
	js       jetstream.JetStream
	journal  jetstream.Stream

	backingUp sync.RWMutex
}

// Open opens the store in a state directory, or with a URL, on that server.
func Open(ctx context.Context, dir *Dir, url string, access ...nats.Option) (*Store, error) {
	s := &Store{dir: dir}
	err := s.connect(url, access...)
	if err == nil {
		err = s.patiently(ctx, s.prepare)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("opening the store: %w", err)
	}
	return s, nil
}

func (s *Store) connect(url string, access ...nats.Option) (err error) {
	options := append([]nats.Option{nats.Name("openclawd"), nats.MaxReconnects(-1)}, access...)
	if url == "" {
		if s.embedded, err = startEmbedded(s.dir.Path); err != nil {
			return err
		}
		options = append(options, nats.InProcessServer(s.embedded))
	}
	if s.conn, err = nats.Connect(url, options...); err != nil {
		return err
	}
	if allowed := s.conn.MaxPayload(); allowed < MaxValueBytes {
		return fmt.Errorf("the server's max_payload is %d KB: set it to at least %dMB", allowed>>10, MaxValueBytes>>20)
	}
	s.js, err = jetstream.New(s.conn, jetstream.WithDefaultTimeout(requestTimeout))
	return err
}

func (s *Store) prepare(ctx context.Context) (err error) {
	if s.State, err = s.bucket(ctx, "state", 0); err != nil {
		return err
	}
	if err = s.checkFormat(ctx); err != nil {
		return err
	}
	if s.Conversations, err = s.bucket(ctx, "conversations", conversationLifetime); err != nil {
		return err
	}
	if s.Receipts, err = s.bucket(ctx, "receipts", ReceiptLifetime); err != nil {
		return err
	}
	if s.Failed, err = s.archive(ctx, "failed", failedLifetime); err != nil {
		return err
	}
	if s.Sent, err = s.archive(ctx, "sent", ReceiptLifetime); err != nil {
		return err
	}
	if s.Inbox, err = s.inbox(ctx); err != nil {
		return err
	}
	s.journal, err = s.stream(ctx, jetstream.StreamConfig{
		Name: "openclawd_journal", Subjects: []string{journalSubjects + ">"},
	})
	return err
}

func (s *Store) checkFormat(ctx context.Context) error {
	found, err := s.State.Ensure(ctx, Key{"format"}, []byte(strconv.Itoa(Format)))
	if err == nil && string(found) != strconv.Itoa(Format) {
		return fmt.Errorf("it has format %s, and this openclawd reads format %d: run the version that wrote it, or a later one", found, Format)
	}
	return err
}

// Secret returns 32 random bytes that are the same every time this store is asked.
func (s *Store) Secret(ctx context.Context) ([]byte, error) {
	fresh := make([]byte, 32)
	rand.Read(fresh)
	return s.State.Ensure(ctx, Key{"secret"}, fresh)
}

// Ready says why the store should not take new work, if it should not.
func (s *Store) Ready() error { return s.check(s.dir.reserve.Load()) }

// Writable is Ready for work that must go on when new work is refused, such as saying so.
func (s *Store) Writable() error { return s.check(s.dir.reserve.Load() / 2) }

// guard comes before each write, and waits for a backup. An embedded JetStream that has met a full
// disk stays stopped until a restart, so the last megabytes are never used.
func (s *Store) guard() error {
	if s.embedded == nil {
		return nil
	}
	s.backingUp.RLock()
	defer s.backingUp.RUnlock()
	return s.dir.checkRoom(s.dir.reserve.Load() / 8)
}

func (s *Store) check(room uint64) error {
	if !s.conn.IsConnected() {
		return errors.New("the store's server is not connected")
	}
	if s.embedded == nil {
		return nil
	}
	if err := s.embedded.err(); err != nil {
		return err
	}
	return s.dir.checkRoom(room)
}

// Close closes the store. Journals must be closed first.
func (s *Store) Close() {
	if s.conn != nil {
		s.conn.Close()
	}
	if s.embedded != nil {
		s.embedded.Shutdown()
		s.embedded.WaitForShutdown()
	}
}

// Key names a value by any strings, the tenant first.
type Key []string

// String encodes the parts, because JetStream gives many characters a meaning, and hashes the long
// ones, because it hangs up on a long subject.
func (k Key) String() string {
	parts := make([]string, len(k))
	for i, part := range k {
		if len(part) > maxKeyPartBytes {
			sum := sha256.Sum256([]byte(part))
			parts[i] = "=" + base64.RawURLEncoding.EncodeToString(sum[:])
		} else {
			parts[i] = "_" + base64.RawURLEncoding.EncodeToString([]byte(part))
		}
	}
	return strings.Join(parts, ".")
}

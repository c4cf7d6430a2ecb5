package store

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/openclawd/openclawd/host/config"
)

const (
	restoreChunkBytes = 128 << 10
	// restoreTimeout bounds one step of a restore. The last waits for the whole stream to be written.
	restoreTimeout = 5 * time.Minute
)

// RestoreExternal gives NATS servers that have no store the backup's. After a failure it removes
// what it has made.
func (b *Backup) RestoreExternal(ctx context.Context, cfg config.Store) error {
	s := &Store{}
	defer s.Close()
	if err := s.connect(cfg.URL, Access(cfg)...); err != nil {
		return fmt.Errorf("store.url: %w", err)
	}
	existing, err := s.ownStreams(ctx)
	if err != nil {
		return fmt.Errorf("store.url: %w", err)
	}
	if len(existing) > 0 {
		return errors.New("the servers of store.url have a store already; stop its daemons and delete the streams with openclawd_ in their names")
	}
	if err := b.fill(ctx, s); err != nil {
		for _, stream := range b.index.Streams {
			_ = s.js.DeleteStream(context.WithoutCancel(ctx), stream.Name) // the next attempt tells of any that stays
		}
		return fmt.Errorf("restoring: %w", err)
	}
	return nil
}

func (b *Backup) fill(ctx context.Context, s *Store) error {
	for _, stream := range b.index.Streams {
		stream.Replicas, stream.AllowDirect = s.replicas(), false
		if err := b.use(stream.Name+snapshotSuffix, func(snapshot io.Reader) error { return s.upload(ctx, stream, snapshot) }); err != nil {
			return err
		}
	}
	err := s.patiently(ctx, s.prepare)
	if err == nil {
		err = s.houseOpenTurns(ctx)
	}
	if token := strings.TrimSpace(strings.TrimPrefix(string(b.token), "\ufeff")); token != "" && err == nil {
		_, err = s.SharedToken(ctx, token)
	}
	return err
}

// houseOpenTurns gives each open turn its [HomeKey], of which an embedded store had no need.
func (s *Store) houseOpenTurns(ctx context.Context) error {
	journals, err := s.journal.Info(ctx, jetstream.WithSubjectFilter(journalSubjects+">"))
	if err != nil {
		return err
	}
	for subject := range journals.State.Subjects {
		var account Key // its tenant and its id
		for part := range strings.SplitSeq(strings.TrimPrefix(subject, journalSubjects), ".") {
			name, _ := base64.RawURLEncoding.DecodeString(part[1:])
			account = append(account, string(name))
		}
		_, open, err := s.Journal(ctx, account)
		for _, turn := range open {
			if err == nil {
				err = s.Receipts.Put(ctx, HomeKey(account[0], turn.ID), []byte(account[1]))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// upload sends JetStream a snapshot in chunks, of which an empty one is the last.
func (s *Store) upload(ctx context.Context, stream server.StreamConfig, snapshot io.Reader) error {
	var response server.JSApiStreamRestoreResponse
	send := func(subject string, data []byte) error {
		ctx, cancel := context.WithTimeout(ctx, restoreTimeout)
		defer cancel()
		reply, err := s.conn.RequestWithContext(ctx, subject, data)
		// In a cluster, a subject that one server has just named may not be known to ours yet.
		for tries := 0; errors.Is(err, nats.ErrNoResponders) && tries < 40; tries++ {
			time.Sleep(50 * time.Millisecond)
			reply, err = s.conn.RequestWithContext(ctx, subject, data)
		}
		if err != nil || len(reply.Data) == 0 {
			return err
		}
		return errors.Join(json.Unmarshal(reply.Data, &response), response.ToError())
	}
	request, _ := json.Marshal(server.JSApiStreamRestoreRequest{Config: stream}) // cannot fail for what was just decoded
	if err := send(fmt.Sprintf(server.JSApiStreamRestoreT, stream.Name), request); err != nil {
		return err
	}
	for chunk := make([]byte, restoreChunkBytes); ; {
		size, err := io.ReadFull(snapshot, chunk)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if err := send(response.DeliverSubject, chunk[:size]); err != nil || size == 0 {
			return err
		}
	}
}

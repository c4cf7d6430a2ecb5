package store

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// A backup is a zip file, whose checksums show any damage. It holds JetStream's snapshot of each
// stream, the API's generated token if there is one, and an index.
const (
	indexEntry     = "openclawd-backup.json"
	tokenEntry     = "token" // also its name in the state directory
	snapshotSuffix = ".snapshot"
)

type backupIndex struct {
	Format  int                   `json:"format"`
	TakenAt time.Time             `json:"takenAt"`
	Streams []server.StreamConfig `json:"streams"`
}

// How long a backup is attempted, and the pause between attempts.
const (
	backupPatience = 30 * time.Second
	backupPause    = 50 * time.Millisecond
)

// The reasons for which no backup is taken.
var (
	ErrExternal    = errors.New("the store is on the NATS servers of store.url, so back it up with NATS's own tools")
	errNeverAtRest = errors.New("the state changed during every attempt at a backup: try at a quieter time, or stop the daemon for it")
)

// Exists reports whether a state directory holds an embedded store.
func Exists(stateDir string) bool {
	_, err := os.Stat(filepath.Join(stateDir, server.JetStreamStoreDir))
	return err == nil
}

// TempFile makes a private file on the store's disk, which the caller removes. Where the system
// allows, it has lost its name already, so that a crash leaves nothing behind.
func (s *Store) TempFile() (*os.File, error) {
	file, err := os.CreateTemp(s.dir.Path, "*.tmp")
	if err == nil {
		_ = os.Remove(file.Name())
	}
	return file, err
}

// Backup replaces a file's content with all that the store held at one instant.
//
// Snapshots alone do not give that: they are taken one stream after another, and a key that is
// rewritten during one is missing from it. So an attempt counts only if nothing was written
// meanwhile. Once one has been spoilt, writers wait until the backup is done.
func (s *Store) Backup(ctx context.Context, file *os.File) error {
	if s.embedded == nil {
		return ErrExternal
	}
	deadline := time.Now().Add(backupPatience)
	for attempt := 1; attempt <= 3 || time.Now().Before(deadline); attempt++ {
		if attempt == 2 {
			s.backingUp.Lock()
			defer s.backingUp.Unlock()
		}
		if attempt > 1 {
			time.Sleep(backupPause) // for the writes that are under way
		}
		before, err := s.positions(ctx)
		if err != nil {
			return err
		}
		if err := s.writeBackup(ctx, file, slices.Sorted(maps.Keys(before))); err != nil {
			return err
		}
		if after, err := s.positions(ctx); err != nil || maps.Equal(before, after) {
			return err
		}
	}
	return errNeverAtRest
}

// positions returns the sequence of each stream's last write.
func (s *Store) positions(ctx context.Context) (map[string]uint64, error) {
	positions := map[string]uint64{}
	streams := s.js.ListStreams(ctx)
	for stream := range streams.Info() {
		positions[stream.Config.Name] = stream.State.LastSeq
	}
	return positions, streams.Err()
}

func (s *Store) writeBackup(ctx context.Context, file *os.File, streams []string) error {
	if err := file.Truncate(0); err != nil {
		return err
	}
	archive := zip.NewWriter(io.NewOffsetWriter(file, 0))
	index := backupIndex{Format: Format, TakenAt: time.Now().UTC()}
	for _, stream := range streams {
		// A snapshot is compressed already.
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: stream + snapshotSuffix, Method: zip.Store})
		if err != nil {
			return err
		}
		config, err := s.snapshot(ctx, stream, entry)
		if err != nil {
			return fmt.Errorf("taking a snapshot of %s: %w", stream, err)
		}
		index.Streams = append(index.Streams, *config)
	}
	token, err := os.ReadFile(filepath.Join(s.dir.Path, tokenEntry))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	encoded, _ := json.Marshal(index) // cannot fail for what was just decoded
	return errors.Join(addEntry(archive, tokenEntry, token), addEntry(archive, indexEntry, encoded), archive.Close())
}

func addEntry(archive *zip.Writer, name string, content []byte) error {
	entry, err := archive.Create(name)
	if err == nil {
		_, err = entry.Write(content)
	}
	return err
}

// snapshot copies JetStream's snapshot of a stream to w, and returns the stream's config.
func (s *Store) snapshot(ctx context.Context, stream string, w io.Writer) (*server.StreamConfig, error) {
	chunks, err := s.conn.SubscribeSync(nats.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = chunks.Unsubscribe() }()
	request, _ := json.Marshal(server.JSApiStreamSnapshotRequest{DeliverSubject: chunks.Subject, NoConsumers: true})
	reply, err := s.conn.Request(fmt.Sprintf(server.JSApiStreamSnapshotT, stream), request, requestTimeout)
	if err != nil {
		return nil, err
	}
	var response server.JSApiStreamSnapshotResponse
	if err := errors.Join(json.Unmarshal(reply.Data, &response), response.ToError()); err != nil {
		return nil, err
	}
	return response.Config, copyChunks(ctx, w, chunks)
}

// copyChunks reads up to the empty message that ends a snapshot, and whose status may tell of a failure.
func copyChunks(ctx context.Context, w io.Writer, chunks *nats.Subscription) error {
	for ctx.Err() == nil {
		chunk, err := chunks.NextMsg(requestTimeout)
		if err != nil {
			return err
		}
		if status := chunk.Header.Get("Status"); status != "" && status != "204" {
			return fmt.Errorf("%s %s", status, chunk.Header.Get("Description"))
		}
		if len(chunk.Data) == 0 {
			return nil
		}
		if _, err := w.Write(chunk.Data); err != nil {
			return err
		}
		if chunk.Reply != "" {
			_ = chunk.Respond(nil) // without it the server gives up, and says so
		}
	}
	return ctx.Err()
}

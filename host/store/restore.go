package store

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// maxSmallEntryBytes bounds a backup's index and token, which are read into memory.
const maxSmallEntryBytes = 1 << 20

// Backup is a backup file that has been read through and found whole.
type Backup struct {
	archive *zip.ReadCloser
	index   backupIndex
	token   []byte
}

// OpenBackup checks a file that [Store.Backup] wrote.
func OpenBackup(name string) (*Backup, error) {
	archive, err := zip.OpenReader(name)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%s is not a backup of openclawd's, or has been cut short", name)
	}
	if _, named := errors.AsType[*fs.PathError](err); named {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", name, err)
	}
	b := &Backup{archive: archive}
	if err := b.check(); err != nil {
		b.Close()
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return b, nil
}

func (b *Backup) check() error {
	index, err := b.read(indexEntry)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("is not a backup of openclawd's")
	}
	if err == nil {
		err = json.Unmarshal(index, &b.index)
	}
	if err == nil && b.index.Format != Format {
		return fmt.Errorf("has format %d, and this openclawd reads format %d: restore it with the version that wrote it", b.index.Format, Format)
	}
	if err == nil {
		b.token, err = b.read(tokenEntry)
	}
	for _, stream := range b.index.Streams {
		if err == nil {
			err = b.use(stream.Name+snapshotSuffix, func(entry io.Reader) error {
				_, err := io.Copy(io.Discard, entry) // the checksum is compared at the end
				return err
			})
		}
	}
	if err != nil {
		return fmt.Errorf("is damaged: %w", err)
	}
	return nil
}

func (b *Backup) read(name string) (content []byte, err error) {
	err = b.use(name, func(entry io.Reader) error {
		if content, err = io.ReadAll(io.LimitReader(entry, maxSmallEntryBytes)); len(content) == maxSmallEntryBytes {
			return errors.New("it is too large")
		}
		return err
	})
	return content, err
}

func (b *Backup) use(name string, read func(io.Reader) error) error {
	entry, err := b.archive.Open(name)
	if err != nil {
		return err
	}
	defer entry.Close()
	if err := read(entry); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// TakenAt is the instant whose state the backup holds.
func (b *Backup) TakenAt() time.Time { return b.index.TakenAt }

// Close closes the file.
func (b *Backup) Close() { _ = b.archive.Close() }

// Restore gives a state directory without a store the backup's. The store is built aside and
// moved into place, so a failure leaves none.
func (b *Backup) Restore(ctx context.Context, stateDir string) error {
	dir, err := Lock(stateDir)
	if err != nil {
		return err
	}
	defer dir.Unlock()
	if Exists(stateDir) {
		return fmt.Errorf("state directory %s: it has a store already; move it away, or choose another directory", stateDir)
	}
	aside := filepath.Join(stateDir, "restoring")
	defer os.RemoveAll(aside)
	if err := os.RemoveAll(aside); err != nil { // of a restore that was killed
		return err
	}
	if err := b.buildStore(ctx, aside); err != nil {
		return fmt.Errorf("restoring: %w", err)
	}
	if len(b.token) > 0 {
		if err := os.WriteFile(filepath.Join(stateDir, tokenEntry), b.token, 0o600); err != nil {
			return err
		}
	}
	return os.Rename(filepath.Join(aside, server.JetStreamStoreDir), filepath.Join(stateDir, server.JetStreamStoreDir))
}

func (b *Backup) buildStore(ctx context.Context, dir string) error {
	building := &Store{dir: &Dir{Path: dir}}
	defer building.Close()
	if err := building.connect(""); err != nil {
		return err
	}
	for _, stream := range b.index.Streams {
		err := b.use(stream.Name+snapshotSuffix, func(snapshot io.Reader) error {
			_, err := building.embedded.GlobalAccount().RestoreStreamV2(&stream, snapshot)
			return err
		})
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return building.prepare(ctx)
}

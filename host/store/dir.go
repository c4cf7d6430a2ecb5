package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/gofrs/flock"
	"github.com/shirou/gopsutil/v4/disk"
)

// defaultReserve is the free disk space below which new work is refused, so that the turns
// already running can still record their ends.
const defaultReserve = 64 << 20

// ErrInUse says that another process holds the state directory.
var ErrInUse = errors.New("another openclawd is using it")

// Dir is a state directory that this process alone holds.
type Dir struct {
	Path    string
	lock    *flock.Flock
	reserve atomic.Uint64
}

// Lock takes a state directory, making it if need be. The lock ends with the process at the latest.
func Lock(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("making the state directory: %w", err)
	}
	lock := flock.New(filepath.Join(path, "lock"))
	held, err := lock.TryLock()
	if err == nil && !held {
		err = ErrInUse
	}
	if err != nil {
		return nil, fmt.Errorf("state directory %s: %w", path, err)
	}
	dir := &Dir{Path: path, lock: lock}
	dir.reserve.Store(defaultReserve)
	return dir, nil
}

// Unlock lets another process take the directory.
func (d *Dir) Unlock() { _ = d.lock.Close() }

func (d *Dir) checkRoom(room uint64) error {
	usage, err := disk.Usage(d.Path)
	if err != nil {
		return fmt.Errorf("state directory %s: %w", d.Path, err)
	}
	if usage.Free < room {
		return fmt.Errorf("the disk of %s is full: %d MB are free, and new work needs %d MB", d.Path, usage.Free>>20, d.reserve.Load()>>20)
	}
	return nil
}

//go:build unix

package oldkeys

import (
	"os"
	"syscall"

	"github.com/google/renameio/v2"
)

// replace gives a file new content atomically. It keeps the mode and the owner, so that a fix made
// by root leaves the file readable to the daemon.
func replace(file string, content []byte) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(file, renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	owner := info.Sys().(*syscall.Stat_t)
	if err := pending.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
		return err
	}
	if _, err := pending.Write(content); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

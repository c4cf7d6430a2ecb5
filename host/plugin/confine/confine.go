// Package confine runs a program with no access to files, the network or other processes.
//
// The host starts itself again as a shim, which gives up those rights and then becomes the program.
// Landlock keeps it from files. A seccomp filter keeps it to the system calls that serving one Unix
// socket needs, which covers what Landlock does not, or not on every kernel: sockets, signals,
// forking and changing a file's mode.
package confine

import (
	"context"
	"os/exec"

	"github.com/openclawd/openclawd/host/plugin/helper"
)

// Role is the helper role whose work is [Exec].
const Role = "confine"

// MaxMemory caps a confined program's heap and other writable memory.
const MaxMemory = 512 << 20

// Command prepares a confined program, given by its absolute path and arguments. It can read
// itself and the system's shared libraries, and make a socket in socketDir.
func Command(ctx context.Context, socketDir string, command []string) (*exec.Cmd, error) {
	return helper.Command(ctx, Role, append([]string{socketDir}, command...)...)
}

//go:build amd64 || arm64

package confine

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// socketRights is what go-plugin needs to pick a name and listen. Links are not among them, so the
// address that the host dials cannot lead elsewhere.
const socketRights = ll.AccessFSMakeSock | ll.AccessFSMakeReg | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSRemoveFile

var limits = map[int]uint64{
	unix.RLIMIT_DATA:   MaxMemory, // RLIMIT_AS would count what Go only reserves
	unix.RLIMIT_STACK:  8 << 20,
	unix.RLIMIT_NOFILE: 64,
	unix.RLIMIT_FSIZE:  0,
	unix.RLIMIT_CORE:   0,
}

// Available returns why this system cannot confine a process, or nil if it can.
func Available() error {
	if version, err := ll.LandlockGetABIVersion(); err != nil || version < 1 {
		return errors.New("the kernel has no Landlock, which needs Linux 5.13 and must be enabled at boot")
	}
	if _, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err != nil {
		return errors.New("the kernel has no seccomp")
	}
	return nil
}

// Exec is the shim: it confines this process and replaces it with the command in args, which
// follows the socket's directory. It returns only if it fails.
func Exec(args []string) error {
	socketDir, command := args[0], args[1:]
	// The filter and the death signal belong to a thread, and exec keeps only the one that calls it.
	runtime.LockOSThread()
	if err := restrict(socketDir, command[0]); err != nil {
		return fmt.Errorf("confining the process: %w", err)
	}
	return fmt.Errorf("running %s: %w", command[0], syscall.Exec(command[0], command, os.Environ()))
}

func restrict(socketDir, executable string) error {
	// Best effort would otherwise settle for nothing. With the filter, any version is enough.
	if err := Available(); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return err
	}
	err := landlock.V10.BestEffort().Restrict(
		landlock.ROFiles(executable),
		landlock.ROFiles("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache").IgnoreIfMissing(),
		landlock.RWFiles(os.DevNull),
		landlock.PathAccess(socketRights, socketDir),
	)
	if err != nil {
		return err
	}
	filter := newFilter(uint32(os.Getpid()))
	for resource, limit := range limits {
		var current syscall.Rlimit
		if err := syscall.Getrlimit(resource, &current); err != nil {
			return err
		}
		limit = min(limit, current.Max)
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			return err
		}
	}
	return filter.install()
}

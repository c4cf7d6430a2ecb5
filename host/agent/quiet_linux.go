package agent

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

const canRest = true

// mutedLowWater is how much has to arrive on a muted socket before the kernel reports it.
const mutedLowWater = 2 * maxUnread

// quietReader reads a socket that can be muted. Go's poller wakes a thread for every packet, even
// on a socket that nobody is reading, which would undo most of what a rest saves. A raised
// SO_RCVLOWAT stops that, and does not keep a non-blocking read from taking what is there.
//
// The mark is lowered before any wait for data. So it cannot delay a delta, nor outlast the reply:
// an idle connection is always waiting.
type quietReader struct {
	raw   syscall.RawConn
	muted bool

	// The state of the call in progress is kept here, because a closure would be allocated each time.
	try func(fd uintptr) bool
	p   []byte
	n   int
	err error

	count   func(fd uintptr)
	counted int32
}

func newQuietReader(conn *net.TCPConn) *quietReader {
	raw, _ := conn.SyscallConn() // fails only for a nil connection
	r := &quietReader{raw: raw}
	r.try = r.tryRead
	r.count = r.countUnread
	return r
}

// unread is how many bytes are waiting: none if the socket has failed, which the next read reports.
func (r *quietReader) unread() int {
	r.counted = 0
	_ = r.raw.Control(r.count)
	return int(r.counted)
}

// countUnread never blocks, so the scheduler need not be told, which would wake its monitor thread.
func (r *quietReader) countUnread(fd uintptr) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_IOCTL, fd, syscall.TIOCINQ, uintptr(unsafe.Pointer(&r.counted)))
}

func (r *quietReader) mute() {
	if !r.muted {
		_ = r.raw.Control(func(fd uintptr) { r.muted = setLowWater(fd, mutedLowWater) == nil })
	}
}

func (r *quietReader) Read(p []byte) (int, error) {
	r.p = p
	switch err := r.raw.Read(r.try); {
	case err != nil:
		return 0, err
	case r.err != nil:
		return 0, os.NewSyscallError("read", r.err)
	case r.n == 0 && len(p) > 0:
		return 0, io.EOF
	default:
		return r.n, nil
	}
}

// tryRead returns false to wait until the socket is readable. It never blocks, so no signal interrupts it.
func (r *quietReader) tryRead(fd uintptr) bool {
	if r.n, r.err = syscall.Read(int(fd), r.p); !errors.Is(r.err, syscall.EAGAIN) {
		return true
	}
	if !r.muted {
		return false
	}
	r.muted, r.err = false, setLowWater(fd, 1)
	return r.err != nil || r.tryRead(fd) // an older kernel would not report what came meanwhile
}

func setLowWater(fd uintptr, bytes int) error {
	return syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes)
}

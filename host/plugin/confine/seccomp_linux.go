//go:build amd64 || arm64

package confine

import (
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// harmless are the calls that touch only the process itself, its open descriptors, or paths that
// Landlock guards.
var harmless = []uint32{
	unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_LSEEK, unix.SYS_CLOSE,
	unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_PIPE2, unix.SYS_EVENTFD2, unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_UNLINKAT,
	unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_PPOLL, unix.SYS_PSELECT6,
	unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_ACCEPT, unix.SYS_ACCEPT4, unix.SYS_SHUTDOWN, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME,
	unix.SYS_GETSOCKOPT, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_RECVFROM, unix.SYS_RECVMSG,
	unix.SYS_BRK, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MINCORE,
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
	unix.SYS_FUTEX, unix.SYS_SET_ROBUST_LIST, unix.SYS_SET_TID_ADDRESS, unix.SYS_RSEQ, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY,
	unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_GETTIMEOFDAY,
	unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID,
	unix.SYS_GETRANDOM, unix.SYS_UNAME, unix.SYS_EXECVE, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
}

// condition holds if a 32-bit word of the call's description, under mask, equals value.
type condition struct{ offset, mask, value uint32 }

// Offsets in struct seccomp_data, on a little-endian machine.
const numberOffset, archOffset, argumentsOffset = 0, 4, 16

func bits(argument, mask, value uint32) condition {
	return condition{argumentsOffset + 8*argument, mask, value}
}

func equals(argument, value uint32) condition { return bits(argument, math.MaxUint32, value) }

func null(argument uint32) []condition {
	return []condition{equals(argument, 0), {argumentsOffset + 8*argument + 4, math.MaxUint32, 0}}
}

// filter is a seccomp program: a list of rules, of which the first that fits allows the call.
type filter []unix.SockFilter

func newFilter(pid uint32) filter {
	var f filter
	for _, call := range slices.Concat(harmless, harmlessOnArch) {
		f.allow(call)
	}
	// Without connect, a Unix stream socket can only listen.
	f.allow(unix.SYS_SOCKET, equals(0, unix.AF_UNIX), bits(1, 0xf, unix.SOCK_STREAM))
	f.allow(unix.SYS_SETSOCKOPT, equals(1, unix.SOL_SOCKET), equals(2, unix.SO_REUSEADDR))
	f.allow(unix.SYS_CLONE, bits(0, unix.CLONE_THREAD, unix.CLONE_THREAD))
	f.allow(unix.SYS_KILL, equals(0, pid))
	f.allow(unix.SYS_TGKILL, equals(0, pid))
	f.allow(unix.SYS_PRLIMIT64, null(2)...)
	// RLIMIT_DATA does not count these kinds of mapping, and Landlock before version 3 allows truncation.
	f.allow(unix.SYS_MMAP, bits(3, unix.MAP_SHARED|unix.MAP_GROWSDOWN, 0))
	f.allow(unix.SYS_OPENAT, bits(2, unix.O_TRUNC, 0))
	f.allow(unix.SYS_MADVISE, bits(2, ^uint32(31), 0)) // higher advice can take the machine's pages offline
	f.allow(unix.SYS_IOCTL, equals(1, fionbio))
	for _, command := range []uint32{unix.F_GETFD, unix.F_SETFD, unix.F_GETFL, unix.F_SETFL, unix.F_DUPFD_CLOEXEC} {
		f.allow(unix.SYS_FCNTL, equals(1, command))
	}
	// ENOSYS makes libraries fall back to the older calls above, as from clone3 to clone.
	return append(f, verdict(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS)))
}

// fionbio is the ioctl that makes a descriptor non-blocking.
const fionbio = 0x5421

func (f *filter) allow(call uint32, conditions ...condition) {
	const size = 3 // instructions for each condition
	conditions = append([]condition{{numberOffset, math.MaxUint32, call}, {archOffset, math.MaxUint32, auditArch}}, conditions...)
	for i, c := range conditions {
		toNextRule := uint8(size*(len(conditions)-1-i) + 1)
		*f = append(*f,
			unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: c.offset},
			unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: c.mask},
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: c.value, Jf: toNextRule},
		)
	}
	*f = append(*f, verdict(unix.SECCOMP_RET_ALLOW))
}

func verdict(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

// install applies the filter to the calling thread.
func (f filter) install() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	if _, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

package conformance

import (
	"os/exec"
	"syscall"
)

// endWithChildren has the command's whole group end with it, since `go run` and shells pass no signal on.
func endWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

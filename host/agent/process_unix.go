//go:build unix

package agent

import (
	"os/exec"
	"syscall"
)

// isolate gives a command a process group of its own, so that the tools it runs end with it.
// It returns a function that kills what is left of the group.
func isolate(cmd *exec.Cmd) (killRest func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

//go:build !linux

package conformance

import "os/exec"

// endWithChildren leaves the command in this process's group, where an interrupt reaches it too.
func endWithChildren(*exec.Cmd) {}

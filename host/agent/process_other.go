//go:build !unix

package agent

import "os/exec"

// isolate does nothing where there are no process groups.
func isolate(*exec.Cmd) (killRest func()) { return func() {} }

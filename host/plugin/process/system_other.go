//go:build !linux

package process

import "syscall"

// processAttributes has no death signal to offer here. The SDK exits when its stream ends.
func processAttributes() *syscall.SysProcAttr { return nil }

func readUsage(int) (usage, bool) { return usage{}, false }

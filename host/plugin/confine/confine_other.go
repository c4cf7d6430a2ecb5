//go:build !linux || !(amd64 || arm64)

package confine

import "errors"

// Available returns why this system cannot confine a process, or nil if it can.
func Available() error { return errors.New("that needs Linux on amd64 or arm64") }

// Exec is the shim, which cannot work here.
func Exec([]string) error { return Available() }

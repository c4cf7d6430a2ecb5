// Package helper starts the running program again as a child that does one small job.
package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
)

const flag = "--plugin-helper"

// ErrNotDispatched keeps a program that would not act as a helper from starting copies of itself.
var ErrNotDispatched = errors.New("this program does not call plugin.RunHelper at its start")

var dispatched atomic.Bool

// Dispatch returns at once in an ordinary process. In a helper it runs the role and exits.
func Dispatch(roles map[string]func(args []string) error) {
	dispatched.Store(true)
	if len(os.Args) < 4 || os.Args[1] != flag || roles[os.Args[2]] == nil {
		return
	}
	if err := roles[os.Args[2]](os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Command prepares a helper, with an empty environment. A role takes at least one argument.
func Command(ctx context.Context, role string, args ...string) (*exec.Cmd, error) {
	if !dispatched.Load() {
		return nil, ErrNotDispatched
	}
	self, err := executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, append([]string{flag, role}, args...)...)
	cmd.Env = []string{}
	return cmd, nil
}

func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // still this version after an upgrade has replaced the file
	}
	return os.Executable()
}

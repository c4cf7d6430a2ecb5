//go:build !wasip1

package main

import (
	"net"
	"os"
	"strconv"
	"syscall"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// native does what only a process could.
func native(what, argument string) *abi.Result {
	switch what {
	case "tcp", "udp", "unix":
		conn, err := net.Dial(what, argument)
		if err == nil {
			conn.Close()
		}
		return verdict(err)
	case "signal":
		parent, _ := os.FindProcess(os.Getppid())
		return verdict(parent.Signal(syscall.Signal(0)))
	case "fork":
		child, err := os.StartProcess(argument, []string{argument}, &os.ProcAttr{})
		if err == nil {
			child.Wait()
		}
		return verdict(err)
	case "pid":
		return sdk.Sent(strconv.Itoa(os.Getpid()))
	case "spin later":
		go func() {
			for {
			}
		}()
		return sdk.Done()
	}
	return nil
}

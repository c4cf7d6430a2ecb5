package process

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// processAttributes has the child die with the host, and keeps it from the terminal's signals.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: true}
}

func readUsage(pid int) (usage, bool) {
	// The fields of proc_pid_stat(5), counted from the one after the name, which may hold anything.
	const userTicks, systemTicks, threads = 11, 12, 17
	const tick = 10 * time.Millisecond

	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(fields) <= threads {
		return usage{}, false
	}
	number := func(field int) int {
		value, _ := strconv.Atoi(fields[field])
		return value
	}
	return usage{cpu: time.Duration(number(userTicks)+number(systemTicks)) * tick, threads: number(threads)}, true
}

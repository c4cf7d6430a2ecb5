package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const (
	patience    = 3 * time.Minute
	sampleEvery = 200 * time.Millisecond
)

// child is a running program that is measured.
type child struct {
	meter *process.Process
	ended chan struct{}
	// alone leaves its own children out of the figures.
	alone bool
	peak  int64 // the most memory that usage has seen
}

func launch(cmd *exec.Cmd) (*child, error) {
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &child{meter: &process.Process{Pid: int32(cmd.Process.Pid)}, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // it has said why on standard error
		close(c.ended)
	}()
	return c, nil
}

func (c *child) running() bool {
	select {
	case <-c.ended:
		return false
	default:
		return true
	}
}

// stop asks the program to end, as a supervisor does.
func (c *child) stop() {
	_ = c.meter.Terminate() // it may have ended already
	defer time.AfterFunc(silence, c.kill).Stop()
	<-c.ended
}

// kill ends the program and its children, as a crash would.
func (c *child) kill() {
	if !c.running() {
		return
	}
	for _, member := range family(c.meter) {
		_ = member.Kill() // it may have ended already
	}
	<-c.ended
}

// usage returns the CPU time so far and the resident memory.
func (c *child) usage() (cpu time.Duration, resident int64) {
	members := []*process.Process{c.meter}
	if !c.alone {
		members = family(c.meter)
	}
	for _, member := range members {
		if times, err := member.Times(); err == nil {
			cpu += time.Duration((times.User + times.System) * float64(time.Second))
		}
		if memory, err := member.MemoryInfo(); err == nil {
			resident += int64(memory.RSS)
		}
	}
	c.peak = max(c.peak, resident)
	return cpu, resident
}

// until waits for a condition, and samples the memory meanwhile.
func (c *child) until(what string, holds func() bool) error {
	var sampled time.Time
	err := until(what, func() bool {
		if time.Since(sampled) > sampleEvery {
			c.usage()
			sampled = time.Now()
		}
		return !c.running() || holds()
	})
	if !c.running() {
		return fmt.Errorf("the program ended before %s", what)
	}
	return err
}

func family(parent *process.Process) []*process.Process {
	members := []*process.Process{parent}
	children, _ := parent.Children() // to have none is an error
	for _, child := range children {
		members = append(members, family(child)...)
	}
	return members
}

// until waits for a condition. It looks less often as time passes, and is at most 2% late.
func until(what string, holds func() bool) error {
	for began := time.Now(); !holds(); time.Sleep(time.Millisecond + time.Since(began)/50) {
		if time.Since(began) > patience {
			return fmt.Errorf("waited in vain until %s", what)
		}
	}
	return nil
}

// inFolder runs work in a temporary folder.
func inFolder(work func(dir string) error) error {
	dir, err := os.MkdirTemp("", "openclawd-load-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return work(dir)
}

package main

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const (
	patience    = 3 * time.Minute
	sampleEvery = 100 * time.Millisecond
)

type scenario struct {
	chats, size int
	ramp        time.Duration
	seed        uint64
}

type result struct {
	whole, refused       int
	start, cpu           time.Duration
	idleBytes, peakBytes uint64
	staleness, final     time.Duration
}

// bot makes the command that runs against a world at url, with a folder of its own.
type bot struct {
	name    string
	command func(url, dir string) (*exec.Cmd, error)
}

func baselineBot() bot {
	return bot{"baseline", func(url, _ string) (*exec.Cmd, error) {
		self, err := os.Executable()
		return exec.Command(self, "baseline", url), err
	}}
}

const daemonConfig = `
log.level = "error"
agents.entries.main = { protocol = "openai", baseUrl = %[1]q, model = "load" }

[channels.telegram]
botToken = "1:not-a-real-token"
apiRoot = %[1]q
runtime = %[2]q
dmPolicy = "open"
accountRateLimit = 1_000_000
`

func daemonBot(binary, runtime string) bot {
	return bot{"openclawd", func(url, dir string) (*exec.Cmd, error) {
		config := filepath.Join(dir, "openclawd.toml")
		cmd := exec.Command(binary, "serve", "--config", config, "--state", filepath.Join(dir, "state"), "--listen", "127.0.0.1:0")
		return cmd, os.WriteFile(config, fmt.Appendf(nil, daemonConfig, url, runtime), 0o600)
	}}
}

func (s scenario) run(b bot) (r result, err error) {
	w := newWorld(s)
	server := httptest.NewServer(w)
	defer server.Close()
	dir, err := os.MkdirTemp("", "openclawd-load-")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(dir)
	cmd, err := b.command(server.URL, dir)
	if err != nil {
		return r, err
	}
	cmd.Stderr = os.Stderr
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return r, err
	}
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()
	select {
	case <-w.polled:
		r.start = time.Since(started)
	case <-time.After(patience):
		return r, errors.New("it never polled")
	}

	meter := &process.Process{Pid: int32(cmd.Process.Pid)}
	w.ask()
	await(w.chats[:1], func() {})
	time.Sleep(3 * time.Second)
	var warmUpCPU time.Duration
	warmUpCPU, r.idleBytes = usage(meter)

	go func() {
		for i, began := 0, time.Now(); i < s.chats; i++ {
			time.Sleep(time.Until(began.Add(s.ramp * time.Duration(i) / time.Duration(s.chats))))
			w.ask()
		}
	}()
	sample := func() {
		cpu, resident := usage(meter)
		r.cpu, r.peakBytes = cpu-warmUpCPU, max(r.peakBytes, resident)
	}
	await(w.chats, sample)
	time.Sleep(2 * time.Second) // for the work that follows the last call
	sample()
	r.judge(w.chats[1:])
	return r, nil
}

func await(chats []*chat, meanwhile func()) {
	unfinished := func(c *chat) bool { return !c.finished() }
	for deadline := time.Now().Add(patience); slices.ContainsFunc(chats, unfinished) && time.Now().Before(deadline); {
		time.Sleep(sampleEvery)
		meanwhile()
	}
}

// usage returns the CPU time and resident memory of a process and its children.
func usage(p *process.Process) (cpu time.Duration, resident uint64) {
	if times, err := p.Times(); err == nil {
		cpu = time.Duration((times.User + times.System) * float64(time.Second))
	}
	if memory, err := p.MemoryInfo(); err == nil {
		resident = memory.RSS
	}
	children, _ := p.Children()
	for _, child := range children {
		childCPU, childResident := usage(child)
		cpu, resident = cpu+childCPU, resident+childResident
	}
	return cpu, resident
}

func (r *result) judge(chats []*chat) {
	var finals []time.Duration
	var total time.Duration
	marks := 0
	for _, c := range chats {
		c.mu.Lock()
		if r.refused += c.refused; c.whole() {
			r.whole++
			finals = append(finals, c.wholeAt.Sub(c.endedAt))
		}
		for _, age := range c.staleness {
			total, marks = total+age, marks+1
		}
		c.mu.Unlock()
	}
	if slices.Sort(finals); len(finals) > 0 {
		r.staleness, r.final = total/time.Duration(marks), finals[len(finals)/2]
	}
}

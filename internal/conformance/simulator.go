package conformance

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

// simulatorStart is how long a simulator may take to print its URL. Its command may compile it first.
const simulatorStart = 3 * time.Minute

// Simulator says where to get a simulator that serves the control API of package sim.
type Simulator struct {
	// Command starts one in Dir, which prints its URL as its first line. Each scenario gets its own.
	Command []string
	Dir     string
	// URL, in place of those, is one that is already running. Scenarios then take turns.
	URL string
}

// BuildSimulator compiles the Go main package in dir into the folder output, so that it starts quickly.
func BuildSimulator(ctx context.Context, dir, output string) (Simulator, error) {
	program := filepath.Join(output, "sim.exe")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program)
	build.Dir = dir
	if complaint, err := build.CombinedOutput(); err != nil {
		return Simulator{}, fmt.Errorf("building the simulator in %s: %w\n%s", dir, err, complaint)
	}
	return Simulator{Command: []string{program}}, nil
}

func (s Simulator) shared() bool { return s.URL != "" }

// start returns a simulator's client. Its stop must follow.
func (s Simulator) start(ctx context.Context) (client *sim.Client, stop func(), err error) {
	address, stop := s.URL, func() {}
	if !s.shared() {
		if address, stop, err = s.launch(ctx); err != nil {
			return nil, nil, fmt.Errorf("starting the simulator: %w", err)
		}
	}
	if !sim.Loopback(address) {
		stop()
		return nil, nil, fmt.Errorf("the simulator's address must be a URL on loopback, such as http://127.0.0.1:8080, and is %.100q", address)
	}
	return &sim.Client{URL: strings.TrimSuffix(address, "/")}, stop, nil
}

// launch runs the command and returns its first line.
func (s Simulator) launch(ctx context.Context) (line string, stop func(), err error) {
	ctx, kill := context.WithCancel(ctx)
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, s.Command[0], s.Command[1:]...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = s.Dir, &complaints, time.Second
	endWithChildren(cmd)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return "", nil, err
	}
	stop = func() {
		kill()
		_ = cmd.Wait() // it was killed
	}

	defer time.AfterFunc(simulatorStart, kill).Stop()
	output := bufio.NewReader(stdout)
	first, err := output.ReadSlice('\n')
	if err != nil {
		stop()
		return "", nil, fmt.Errorf("it must print its URL as its first line, and printed none\n%s", shorten(complaints.String(), 2000))
	}
	line = strings.TrimSpace(string(first))
	go io.Copy(io.Discard, output) //nolint:errcheck // it ends with the process
	return line, stop, nil
}

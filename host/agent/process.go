package agent

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/openclawd/openclawd/host/config"
)

// stopGrace is how long a process has to leave before it is killed.
const stopGrace = 2 * time.Second

// inherited is all that a child gets of the daemon's environment, which holds tokens.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
	"SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "PATHEXT",
}

// process is a running command, together with whatever it starts.
type process struct {
	stdin  io.WriteCloser
	stdout io.ReadCloser
	stop   context.CancelFunc
	life   context.Context // ends when the process has been told to stop, or has
	exited chan struct{}
	err    error // how it ended, once exited is closed
}

// startProcess starts the command, and calls afterwards once it has ended.
func startProcess(cfg *config.Agent, afterwards func()) (*process, error) {
	p := &process{exited: make(chan struct{})}
	p.life, p.stop = context.WithCancel(context.Background())
	cmd := exec.CommandContext(p.life, cfg.Command[0], cfg.Command[1:]...)
	stdout, output := io.Pipe()
	stderr := &tail{}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = cfg.Dir, environment(cfg.Env), output, stderr
	cmd.WaitDelay = stopGrace
	killRest := isolate(cmd)

	var err error
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		p.stop()
		return nil, failf(sayUnreachable, "cannot start; check command and dir: %v", err)
	}
	p.stdout = stdout
	go func() {
		_ = cmd.Wait()
		p.stop()
		killRest()
		afterwards()
		p.err = failf(sayBrokeOff, "the process ended (%v); check command and env. Its last words: %s", cmd.ProcessState, stderr)
		close(p.exited)
		output.Close()
	}()
	return p, nil
}

func (p *process) stopping() bool { return p.life.Err() != nil }

func (p *process) stopAndWait() {
	p.stop()
	<-p.exited
}

func environment(extra map[string]string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(inherited, strings.ToUpper(name))
	})
	for name, value := range extra {
		env = append(env, name+"="+value)
	}
	// Besides keeping errors readable this keeps env from being nil, which would mean all of it.
	return append(env, "NO_COLOR=1")
}

// tail keeps the end of what a process writes to standard error.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if extra := len(t.text) - 400; extra > 0 {
		// The cut goes between words, because half a secret would not be recognised as one.
		rest := t.text[extra:]
		t.text = append(t.text[:0], bytes.TrimLeftFunc(rest, func(r rune) bool { return !unicode.IsSpace(r) })...)
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return cmp.Or(strings.TrimSpace(string(t.text)), "none")
}

// Write writes to standard input. A process that has closed it is of no more use.
func (p *process) Write(data []byte) (int, error) {
	n, err := p.stdin.Write(data)
	if err != nil {
		p.stop()
	}
	return n, err
}

package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/openclawd/openclawd/host/daemon"
)

var signals = map[string]os.Signal{"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}

// process is an openclawd that a script runs in the background.
type process struct {
	*exec.Cmd
	stdin  io.WriteCloser
	exited chan struct{}
	err    error
}

func (s *stage) start(args []string) {
	name := args[0]
	output, err := os.Create(s.MkAbs(name + ".log"))
	s.Check(err)
	defer output.Close()

	p := &process{Cmd: exec.Command("openclawd", args[1:]...), exited: make(chan struct{})}
	s.Check(s.Exec("env")) // testscript has no other way to list a script's variables
	p.Env = strings.Split(strings.TrimSpace(s.ReadFile("stdout")), "\n")
	p.Dir, p.Stdout, p.Stderr = s.MkAbs("."), output, output
	p.stdin, err = p.StdinPipe()
	s.Check(err)
	s.Check(p.Start())
	go func() {
		p.err = p.Wait()
		close(p.exited)
	}()
	s.processes[name] = p
	s.Defer(func() {
		_ = p.Process.Kill()
		<-p.exited
		written, _ := os.ReadFile(output.Name())
		s.Logf("[%s.log]\n%s", name, written)
	})
}

func (s *stage) daemon(args []string) {
	state := s.Getenv("OPENCLAWD_STATE")
	_ = os.Remove(filepath.Join(state, "daemon.json")) // of a daemon that was killed
	s.start(append([]string{"daemon", "serve", "--listen", "127.0.0.1:0"}, args...))
	s.Setenv("URL", s.await("^http", func() string {
		select {
		case <-s.process("daemon").exited:
			s.Fatalf("the daemon has exited:\n%s", s.ReadFile("daemon.log"))
		default:
		}
		contact, _ := daemon.Find(state)
		return contact.URL
	}))
	token, err := daemon.StoredToken(state)
	s.Check(err)
	s.Setenv("TOKEN", token)
}

func (s *stage) request(args []string) {
	body := strings.Join(args[2:], " ")
	if name, isFile := strings.CutPrefix(body, "@"); isFile {
		body = s.ReadFile(name)
	}
	request, err := http.NewRequestWithContext(s.ctx, args[0], s.Getenv("URL")+args[1], strings.NewReader(body))
	s.Check(err)
	request.Header.Set("Authorization", "Bearer "+s.Getenv("TOKEN"))
	response, err := http.DefaultClient.Do(request)
	s.Check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	s.Check(err)
	s.print(strconv.Itoa(response.StatusCode) + " " + string(answer))
}

func (s *stage) process(name string) *process {
	if s.processes[name] == nil {
		s.Fatalf("nothing was started as %q", name)
	}
	return s.processes[name]
}

func (s *stage) feed(args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	s.Check(err)
	_, err = io.WriteString(s.process(args[0]).stdin, text)
	s.Check(err)
}

func (s *stage) signal(args []string) { s.Check(s.process(args[0]).Process.Signal(signals[args[1]])) }

func (s *stage) finish(args []string) {
	p := s.process(args[0])
	_ = p.stdin.Close()
	select {
	case <-p.exited:
		s.checkStatus(p.err, args[1])
	case <-time.After(patience):
		s.Fatalf("%s has not exited", args[0])
	}
}

func (s *stage) log(args []string) {
	s.print(s.await(args[1], func() string { return s.ReadFile(args[0] + ".log") }))
}

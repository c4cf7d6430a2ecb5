package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/openclawd/openclawd/host/plugin"
)

// patience is how long a script waits for something to happen. Only a failing one uses it up.
const patience = time.Minute

func TestMain(m *testing.M) {
	// The daemon runs its plugins as children of itself, under a name that testscript does not know.
	plugin.RunHelper()
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		main()
	}
	testscript.Main(m, map[string]func(){"openclawd": main})
}

// TestScripts runs testdata/script/*.txtar, in which openclawd is this package's main as a process
// of its own, with $OPENCLAWD_STATE as its state directory. Besides testscript's commands there are:
//
//	exits STATUS PROGRAM ARG...        run it, and check its exit status
//	eventually PATTERN PROGRAM ARG...  run it until its output matches
//	capture VAR PATTERN                set VAR to the pattern's first group in the last stdout
//
//	sim CHANNEL              start a simulator; set the channel's variables, such as $TELEGRAM_API_ROOT,
//	                         and $CHAT for the direct chat with user 1
//	agent [FILE]             start an OpenAI endpoint that answers with the file, or "You said: ...";
//	                         set $OPENAI_BASE_URL and $OPENAI_MODEL
//	write [-user N] TEXT     a user writes to the bot, on the latest simulator; set $SENDER
//	chat [-user N] [PATTERN] wait until the bot's messages match, and print them with "---" lines between
//	fault KIND               the platform commits a sim.Fault
//
//	daemon [ARG...]          start "serve" under the name daemon, wait until it is up, and set $URL and $TOKEN
//	http METHOD PATH [BODY]  call its API with $TOKEN, and print the status and the answer; @FILE is a file's text
//	start NAME ARG...        start openclawd in the background, with its output in NAME.log
//	feed NAME TEXT           write to its standard input; TEXT may have Go's escapes
//	signal NAME SIGNAL       send it HUP, INT, TERM or KILL
//	finish NAME STATUS       close its standard input, wait, and check its exit status (-1 if killed)
//	log NAME PATTERN         wait until its output matches, and print it
func TestScripts(t *testing.T) {
	params := scriptParams(nil)
	params.Dir = filepath.Join("testdata", "script")
	testscript.Run(t, params)
}

func scriptParams(variables map[string]string) testscript.Params {
	return testscript.Params{
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			ctx, cancel := context.WithCancel(context.Background())
			env.Defer(cancel)
			env.Values[stageKey{}] = &stage{ctx: ctx, processes: map[string]*process{}}
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("OPENCLAWD_STATE", filepath.Join(env.WorkDir, "state"))
			for name, value := range variables {
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":      command(2, (*stage).exits),
			"eventually": command(2, (*stage).eventually),
			"capture":    command(2, (*stage).capture),
			"sim":        command(1, (*stage).simulate),
			"agent":      command(0, (*stage).agent),
			"write":      command(1, (*stage).write),
			"chat":       command(0, (*stage).chat),
			"fault":      command(1, (*stage).fault),
			"daemon":     command(0, (*stage).daemon),
			"http":       command(2, (*stage).request),
			"start":      command(2, (*stage).start),
			"feed":       command(2, (*stage).feed),
			"signal":     command(2, (*stage).signal),
			"finish":     command(2, (*stage).finish),
			"log":        command(2, (*stage).log),
		},
	}
}

type stageKey struct{}

// stage is what one script has started.
type stage struct {
	*testscript.TestScript
	platform
	ctx       context.Context
	processes map[string]*process
}

func command(minArgs int, do func(*stage, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < minArgs {
			ts.Fatalf("this command takes no ! and needs %d arguments", minArgs)
		}
		s := ts.Value(stageKey{}).(*stage)
		s.TestScript = ts
		do(s, args)
	}
}

func (s *stage) exits(args []string) { s.checkStatus(s.Exec(args[1], args[2:]...), args[0]) }

func (s *stage) checkStatus(err error, want string) {
	status := 0
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		status, err = exit.ExitCode(), nil
	}
	s.Check(err)
	if strconv.Itoa(status) != want {
		s.Fatalf("the exit status is %d, not %s", status, want)
	}
}

func (s *stage) eventually(args []string) {
	s.await(args[0], func() string {
		_ = s.Exec(args[1], args[2:]...) // only the output counts
		return s.ReadFile("stdout") + s.ReadFile("stderr")
	})
}

func (s *stage) capture(args []string) {
	groups := s.pattern(args[1]).FindStringSubmatch(s.ReadFile("stdout"))
	if len(groups) < 2 {
		s.Fatalf("stdout has no match for %q, or that has no group", args[1])
	}
	s.Setenv(args[0], groups[1])
}

func (s *stage) pattern(source string) *regexp.Regexp {
	pattern, err := regexp.Compile("(?m)" + source)
	s.Check(err)
	return pattern
}

// await returns the first reading that matches a pattern.
func (s *stage) await(source string, read func() string) string {
	pattern := s.pattern(source)
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		text := read()
		if pattern.MatchString(text) {
			return text
		}
		if time.Now().After(deadline) {
			s.Fatalf("no match for %q came; at last there was:\n%s", source, text)
		}
	}
}

func (s *stage) print(text string) { fmt.Fprint(s.Stdout(), text) }

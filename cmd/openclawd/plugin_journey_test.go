package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	mychat "github.com/openclawd/openclawd/internal/scaffold/mychat/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

// journey is an author and an operator in one empty folder.
type journey struct {
	*testing.T
	platform *sim.Client
	chat     sim.Place
}

func TestAPluginGoesFromNothingToBeingSwappedMidReply(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GOPROXY", "off") // it needs no module that this one does not
	t.Setenv("OPENCLAWD_STATE", t.TempDir())
	j := &journey{T: t}

	j.openclawd("plugin", "new", "my-chat")
	j.openclawd("plugin", "build", "--native", "my-chat")
	report := j.openclawd("plugin", "test", "my-chat")
	if !strings.Contains(report, "ok   wasm/mode-partial") || !strings.Contains(report, "ok   process/mode-partial") {
		t.Fatalf("the suite did not stream on both runtimes:\n%s", report)
	}

	// The config names a plugin that was copied in, with a deprecated key. Approving it starts it.
	j.configure("chunkMode = 'length'")
	j.check(os.CopyFS("plugins/my-chat", os.DirFS("my-chat")))
	j.background(nil, "daemon.log", "serve", "--listen", "127.0.0.1:0")
	j.awaitLog("waiting for it: my-chat; run: openclawd plugin approve my-chat")
	j.openclawd("plugin", "approve", "--yes", "my-chat")
	j.await("a poll", func() bool { return j.state().Listening })

	input, typed := io.Pipe()
	defer typed.Close()
	sent := j.background(input, "send.log", "send", "my-chat:"+j.chat.Chat)
	var written string
	say := func(sentence string) {
		written += sentence
		fmt.Fprint(typed, sentence)
		j.await(sentence, func() bool { return strings.Contains(j.shown(), strings.TrimSpace(sentence)) })
	}
	say("This sentence is shown by the first version of the plugin. ")

	j.check(os.Truncate("plugins/my-chat/plugin.wasm", 1000))
	j.awaitLog("the version that was running keeps serving")
	say("Half a replacement changes nothing. ")

	j.insertBefore("my-chat/adapter.go", `return api.Do(c, sdk.Request("api", "PATCH"`, `c.Infof("second version"); `)
	j.openclawd("plugin", "build", "my-chat")
	j.openclawd("plugin", "install", "--yes", "my-chat")
	for n := 0; !strings.Contains(j.read("daemon.log"), "second version"); n++ {
		if n == 200 {
			t.Fatal("the second version never made an edit")
		}
		say(fmt.Sprintf("Sentence %d. ", n))
	}
	typed.Close()

	if status := sent(); status != 0 {
		t.Errorf("send ended with status %d", status)
	}
	if shown := j.shown(); shown != strings.TrimSpace(written) || len(j.state().Earned()) > 0 {
		t.Errorf("the chat shows %q for %q, after the refusals %v", shown, written, j.state().Earned())
	}
	for _, once := range []string{"chunkMode: ", "keeps serving"} {
		if log := j.read("daemon.log"); strings.Count(log, once) != 1 {
			t.Errorf("the log should say %q once:\n%s", once, log)
		}
	}
}

func (j *journey) check(err error) {
	j.Helper()
	if err != nil {
		j.Fatal(err)
	}
}

func (j *journey) openclawd(args ...string) string {
	j.Helper()
	var output strings.Builder
	if status := run(j.Context(), args, nil, &output, &output); status != 0 {
		j.Fatalf("%q ended with status %d:\n%s", args, status, &output)
	}
	return output.String()
}

// background runs a command until the test ends, with its output in a file. It returns a wait for its status.
func (j *journey) background(stdin io.Reader, log string, args ...string) (wait func() int) {
	output, err := os.Create(log)
	j.check(err)
	wait = sync.OnceValue(func() int { return run(j.Context(), args, stdin, output, output) })
	go wait()
	j.Cleanup(func() {
		wait()
		output.Close()
		j.Logf("[%s]\n%s", log, j.read(log))
	})
	return wait
}

// configure starts the platform, and writes a config for it with one more line.
func (j *journey) configure(line string) {
	var err error
	j.platform, err = mychat.New().Start(j.Context())
	j.check(err)
	j.chat, err = j.platform.Open(j.Context(), sim.Where{})
	j.check(err)
	profile, err := j.platform.Profile(j.Context())
	j.check(err)
	config := "[channels.my-chat]\n" + line + "\n"
	for name, value := range profile.Variants[0].Settings {
		config += fmt.Sprintf("%s = %q\n", name, value)
	}
	j.check(os.WriteFile(defaultConfigFile, []byte(config), 0o600))
}

func (j *journey) state() sim.State {
	state, err := j.platform.State(j.Context())
	j.check(err)
	return state
}

func (j *journey) shown() string {
	var texts []string
	for _, message := range j.state().Replies(j.chat) {
		texts = append(texts, message.Text)
	}
	return strings.Join(texts, "\n---\n")
}

func (j *journey) read(file string) string {
	content, err := os.ReadFile(file)
	j.check(err)
	return string(content)
}

func (j *journey) insertBefore(file, place, code string) {
	j.Helper()
	source := j.read(file)
	if !strings.Contains(source, place) {
		j.Fatalf("%s has no %s", file, place)
	}
	j.check(os.WriteFile(file, []byte(strings.Replace(source, place, code+place, 1)), 0o644))
}

func (j *journey) await(what string, happened func() bool) {
	j.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			j.Fatalf("%q never came; the chat shows %q", what, j.shown())
		}
	}
}

func (j *journey) awaitLog(text string) {
	j.Helper()
	j.await(text, func() bool { return strings.Contains(j.read("daemon.log"), text) })
}

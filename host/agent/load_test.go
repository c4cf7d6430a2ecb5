//go:build unix

package agent

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

const (
	loadDeltas = 240
	loadRate   = 60 // deltas a second on each stream
)

// TestMain lets the test binary stand in for the other process.
func TestMain(m *testing.M) {
	switch os.Getenv("AGENT_TEST_ROLE") {
	case "model":
		serveModel()
	case "acp":
		serveACP()
	default:
		m.Run()
	}
}

// serveModel prints its address, and streams at a model's speed until standard input ends.
func serveModel() {
	delta := []byte(sse(typicalDelta["openai"]))
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		ticker := time.NewTicker(time.Second / loadRate)
		defer ticker.Stop()
		for range loadDeltas {
			_, _ = w.Write(delta)
			w.(http.Flusher).Flush()
			<-ticker.C
		}
		send(w, "[DONE]")
	}))
	fmt.Println(s.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// startServer starts a command that prints its address, and ends with the test's context.
func startServer(t testing.TB, cmd *exec.Cmd) (url string) {
	_, _ = cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	if _, err := fmt.Fscanln(stdout, &url); err != nil {
		t.Fatal(err)
	}
	return url
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// scan is the least that a bot can do with a stream. It returns the length of the text.
func scan(url string) (size int, err error) {
	resp, err := http.Post(url, "application/json", strings.NewReader("{}"))
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	lines := bufio.NewScanner(resp.Body)
	for lines.Scan() {
		_, rest, _ := bytes.Cut(lines.Bytes(), []byte(`"content":`))
		quoted, _, found := bytes.Cut(rest, []byte("}"))
		var text string
		if found && json.Unmarshal(quoted, &text) == nil {
			size += len(text)
		}
	}
	return size, lines.Err()
}

// BenchmarkStreams measures this process's CPU time for each delta, connecting included.
func BenchmarkStreams(b *testing.B) {
	model := exec.CommandContext(b.Context(), os.Args[0])
	model.Env = []string{"AGENT_TEST_ROLE=model", "GOMAXPROCS=1"}
	url := startServer(b, model)
	agent := open(b, config.Agent{BaseURL: url, IdleTimeout: time.Minute, Timeout: time.Hour})
	reply := func(string) (size int, err error) {
		ctx, stop := context.WithCancel(b.Context())
		defer stop()
		err = agent.Reply(ctx, Request{Text: "Hi", Demand: everySecond(ctx)}, func(events []turn.Event) { size += len(events[0].Text) })
		return size, err
	}
	for _, streams := range []int{10, 100, 300, 1000} {
		b.Run(fmt.Sprint(streams, "/scanner"), func(b *testing.B) { load(b, streams, url, scan) })
		b.Run(fmt.Sprint(streams, "/agent"), func(b *testing.B) { load(b, streams, url, reply) })
	}
}

// everySecond asks for text as a preview does.
func everySecond(ctx context.Context) *Demand {
	demand := &Demand{}
	demand.Hold(true)
	go func() {
		for frames := time.Tick(time.Second); ; {
			select {
			case <-frames:
				demand.Fetch()
			case <-ctx.Done():
				return
			}
		}
	}()
	return demand
}

func load(b *testing.B, streams int, url string, read func(url string) (int, error)) {
	before := cpuTime()
	for b.Loop() {
		var group sync.WaitGroup
		for range streams {
			group.Go(func() {
				if size, err := read(url); err != nil || size != loadDeltas*len("word") {
					b.Errorf("read %d bytes: %v", size, err)
				}
			})
			time.Sleep(time.Second / 2 / time.Duration(streams)) // real streams are not in step
		}
		group.Wait()
	}
	b.ReportMetric(float64(cpuTime()-before)/float64(b.N*streams*loadDeltas), "cpu-ns/delta")
}

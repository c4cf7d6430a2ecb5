package host_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/sdk/sim"
)

// counter is an AG-UI agent. Each of its answers counts until it is told to use a tool, which is
// silent until it is told to finish.
type counter struct {
	useTool, finish chan struct{}
	open            atomic.Int32
}

func (c *counter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.open.Add(1)
	defer c.open.Add(-1)
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind, fields string, args ...any) {
		fmt.Fprintf(w, "data: {\"type\":%q,%s}\n\n", kind, fmt.Sprintf(fields, args...))
		w.(http.Flusher).Flush()
	}
	count := 0
	for counting := true; counting; {
		count++
		send("TEXT_MESSAGE_CHUNK", `"messageId":"a","delta":"%d "`, count)
		select {
		case <-time.After(10 * time.Millisecond):
		case <-c.useTool:
			counting = false
		case <-r.Context().Done():
			return
		}
	}
	send("TEXT_MESSAGE_END", `"messageId":"a"`)
	send("TOOL_CALL_START", `"toolCallId":"t","toolCallName":"abacus"`)
	send("TOOL_CALL_END", `"toolCallId":"t"`)
	select {
	case <-c.finish:
	case <-r.Context().Done():
	}
	send("TOOL_CALL_RESULT", `"toolCallId":"t","content":""`)
	send("TEXT_MESSAGE_CHUNK", `"messageId":"b","delta":"total %d"`, count)
	send("RUN_FINISHED", `"runId":"r"`)
}

// isWholeCount reports whether words are all of a counter's answer, once and in order.
func isWholeCount(words []string) bool {
	var want []string
	for n := 1; n <= len(words)-2; n++ {
		want = append(want, fmt.Sprint(n))
	}
	return slices.Equal(words, append(want, "total", fmt.Sprint(len(want))))
}

// showsWords waits until the words of all the bot's messages in a place meet a condition.
func (f *fixture) showsWords(place sim.Place, what string, condition func([]string) bool) {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), patience)
	defer cancel()
	var words []string
	state, err := f.chat.Await(ctx, func(s sim.State) bool {
		words = nil
		for _, message := range s.Replies(place) {
			words = append(words, strings.Fields(message.Text)...)
		}
		return condition(words)
	})
	if err != nil || len(state.Earned()) > 0 {
		f.Fatalf("%v shows %q, not %s; refused calls: %v", place, words, what, state.Earned())
	}
}

func including(part string) func([]string) bool {
	return func(words []string) bool { return strings.Contains(strings.Join(words, " "), part) }
}

func TestRepliesOfEveryModeAreWholeWhileTheirStreamsArePaced(t *testing.T) {
	const users, stopper = 20, 5
	modes := []struct {
		setting              string
		showsText, showsTool bool
	}{
		{`streaming.mode = "partial"`, true, true},
		{`streaming = { mode = "block", preview.chunk = { minChars = 20, maxChars = 60 } }`, true, true},
		{`streaming.block = { enabled = true, coalesce = { minChars = 20, maxChars = 100 } }`, true, false},
		{`streaming.mode = "progress"`, false, true},
		{`streaming.mode = "off"`, false, false},
	}
	f := start(t, "", open)
	script := &counter{useTool: make(chan struct{}), finish: make(chan struct{})}
	server := httptest.NewServer(script)
	defer server.Close()
	defer f.stop(0)

	channel, places := open+"\nagent = 'counter'\n", map[int]sim.Place{}
	for user := 1; user <= users; user++ {
		place, err := f.chat.Open(t.Context(), sim.Where{User: user})
		f.must(err)
		places[user] = place
		channel += fmt.Sprintf("chats.%q.%s\n", place.Chat, modes[user%len(modes)].setting)
	}
	f.must(f.apply(fmt.Sprintf("[agents.entries.counter]\nprotocol = 'ag-ui'\nbaseUrl = %q\n"+
		"[agents.defaults]\nblockStreamingChunk = { minChars = 20, maxChars = 60 }", server.URL), channel))
	for user := range places {
		f.writeAs(user, "count")
	}
	f.await("the streams to be paced", func() bool {
		now := time.Now()
		return script.open.Load() == users && (runtime.GOOS != "linux" || agent.OnBeat(now).After(now))
	})

	for user, place := range places {
		if modes[user%len(modes)].showsText {
			f.showsWords(place, "a later frame", including("49 50"))
		}
	}
	f.writeAs(stopper, "/stop")
	f.showsWords(places[stopper], "the stop", including("Stopped."))
	f.await("the stopped request to end", func() bool { return script.open.Load() == users-1 })
	delete(places, stopper)

	close(script.useTool)
	for user, place := range places {
		if modes[user%len(modes)].showsTool {
			f.showsWords(place, "the tool", including("bacus"))
		}
	}
	close(script.finish)
	f.turns(host.Delivered, users) // one is the answer to /stop
	for user, place := range places {
		if strings.Contains(modes[user%len(modes)].setting, "progress") { // which drops the text before a tool
			f.shows(place, "total …")
		} else {
			f.showsWords(place, "the whole count", isWholeCount)
		}
	}
}

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"
)

const (
	deltaChars = 4
	deltaEvery = time.Second / 60
	roundTrip  = 50 * time.Millisecond
)

// world is a model and as much of Telegram's Bot API as a streamed reply needs. Unlike the
// simulator that tests use, it checks little, so that it leaves the cores to the bot.
type world struct {
	chats []*chat

	mu      sync.Mutex
	asked   int // the chats that have sent their question
	arrived chan struct{}
	polled  chan struct{}
}

type chat struct {
	reply    string
	markEnds []int
	limit    *rate.Limiter

	mu        sync.Mutex
	writtenAt []time.Time // when each mark left the model
	endedAt   time.Time
	messages  []string
	staleness []time.Duration // of each mark that has been shown
	wholeAt   time.Time
	refused   int
}

func newWorld(s scenario) *world {
	w := &world{arrived: make(chan struct{}, 1), polled: make(chan struct{}, 1)}
	for i := range s.chats + 1 { // the first warms the bot up
		c := &chat{reply: writeReply(s.seed, i, s.size), limit: rate.NewLimiter(1, 3)}
		if i == 0 {
			c.reply = writeReply(s.seed, i, 300)
		}
		_, c.markEnds = marksIn(c.reply)
		w.chats = append(w.chats, c)
	}
	return w
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// ask has the next chat send its question, which is its number.
func (w *world) ask() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked++
	signal(w.arrived)
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	body := gjson.ParseBytes(data)
	method := r.URL.Path[strings.LastIndexByte(r.URL.Path, '/')+1:]
	if method == "completions" {
		w.chats[body.Get("messages.@reverse.0.content").Int()].recite(out)
		return
	}
	time.Sleep(roundTrip / 2)
	status, result := http.StatusOK, `{"id":1,"username":"load_bot"}`
	switch method {
	case "getUpdates":
		result = w.updates(r, int(body.Get("offset").Int()))
	case "sendMessage", "editMessageText":
		status, result = w.chats[body.Get("chat_id").Int()-1].show(int(body.Get("message_id").Int()), body.Get("text").String())
	}
	time.Sleep(roundTrip / 2)
	out.WriteHeader(status)
	fmt.Fprintf(out, `{"ok":%t,"error_code":%d,"parameters":{"retry_after":1},"result":%s}`, status == http.StatusOK, status, result)
}

func (w *world) updates(r *http.Request, offset int) string {
	signal(w.polled)
	for {
		w.mu.Lock()
		asked := w.asked
		w.mu.Unlock()
		var updates []string
		for id := max(offset, 1); id <= asked && len(updates) < 100; id++ {
			updates = append(updates, fmt.Sprintf(
				`{"update_id":%d,"message":{"message_id":1000,"from":{"id":%[1]d},"chat":{"id":%[1]d,"type":"private"},"text":"%d"}}`, id, id-1))
		}
		if len(updates) > 0 {
			return "[" + strings.Join(updates, ",") + "]"
		}
		select {
		case <-w.arrived:
		case <-r.Context().Done():
			return "[]"
		}
	}
}

// recite streams the chat's reply. When it falls behind it catches up, so that the rate holds.
func (c *chat) recite(out http.ResponseWriter) {
	const chunk = `data: {"id":"load","object":"chat.completion.chunk",` +
		`"choices":[{"index":0,"finish_reason":%s,"delta":{"content":%s}}]}` + "\n\n"
	out.Header().Set("Content-Type", "text/event-stream")
	written, due := 0, time.Now()
	for delta := range slices.Chunk([]rune(c.reply), deltaChars) {
		if wait := time.Until(due); wait > 0 {
			_ = http.NewResponseController(out).Flush()
			time.Sleep(wait)
		}
		due, written = due.Add(deltaEvery), written+len(string(delta))
		c.mu.Lock()
		for c.endedAt = time.Now(); len(c.writtenAt) < len(c.markEnds) && c.markEnds[len(c.writtenAt)] <= written; {
			c.writtenAt = append(c.writtenAt, c.endedAt)
		}
		c.mu.Unlock()
		quoted, _ := json.Marshal(string(delta))
		fmt.Fprintf(out, chunk, "null", quoted)
	}
	fmt.Fprintf(out, chunk+"data: [DONE]\n\n", `"stop"`, `""`)
}

// show gives a message its text. Message 0 is a new one.
func (c *chat) show(message int, text string) (status int, result string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.limit.Allow() {
		c.refused++
		return http.StatusTooManyRequests, "null"
	}
	if message == 0 {
		c.messages = append(c.messages, "")
		message = len(c.messages)
	}
	c.messages[message-1] = text
	for n := len(c.staleness); n < len(c.writtenAt) && strings.Contains(text, fmt.Sprintf("mk%de", n)); n++ {
		c.staleness = append(c.staleness, time.Since(c.writtenAt[n]))
	}
	if strings.HasSuffix(text, "That is all.") {
		c.wholeAt = time.Now()
	}
	return http.StatusOK, fmt.Sprintf(`{"message_id":%d}`, message)
}

func (c *chat) finished() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.wholeAt.IsZero()
}

// whole reports whether the chat holds every mark once and in order. The caller holds c.mu.
func (c *chat) whole() bool {
	shown, _ := marksIn(strings.Join(c.messages, "\n"))
	want, _ := marksIn(c.reply)
	return slices.Equal(shown, want)
}

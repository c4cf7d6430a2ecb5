package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The sizes of replies, in characters.
const (
	shortReply  = 300
	mediumReply = 2500
)

const (
	firstChat = 1000 // the id of the chat that warms a bot up
	// silence is how long nothing must happen until the replies that are missing count as lost.
	silence = 15 * time.Second
	// settling is for the work that follows a reply's last word.
	settling = 2 * time.Second
)

// scenario is what a bot is asked to do.
type scenario struct {
	chats, size int
	ramp        time.Duration
	seed        uint64
	faults      faults
	pace        pace
}

// world is a model, a platform, and the chats in which people ask.
type world struct {
	scenario
	chats    []*chat
	faulty   atomic.Bool
	uploaded atomic.Int64 // bytes
	activeAt atomic.Int64 // when the model last began or ended, or a chat last changed

	mu       sync.Mutex
	updates  []string // that no poll has acknowledged
	offset   int      // the id of the first of them
	arrived  chan struct{}
	lastPoll time.Time
}

func newWorld(s scenario) *world {
	s.pace = cmp.Or(s.pace, usualPace)
	w := &world{scenario: s, offset: 1, arrived: make(chan struct{}, 1)}
	size := shortReply
	for i := range s.chats + 1 {
		c := newChat(firstChat+i, s.seed)
		c.expect(writeReply(rand.New(rand.NewPCG(s.seed, uint64(i))), 0, size))
		w.chats, size = append(w.chats, c), s.size
	}
	return w
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	if _, below, found := strings.Cut(r.URL.Path, "/model/"); found {
		name, _, _ := strings.Cut(below, "/")
		w.serveModel(out, r, protocols[name])
	} else {
		w.serveTelegram(out, r, path.Base(r.URL.Path))
	}
}

// chat finds a chat by its id. It is nil if there is none.
func (w *world) chat(id int) *chat {
	if id < firstChat || id >= firstChat+len(w.chats) {
		return nil
	}
	return w.chats[id-firstChat]
}

func (w *world) stir() { w.activeAt.Store(time.Now().UnixNano()) }

// answer asks in one chat, and waits for the reply.
func (w *world) answer(bot *child, c *chat) error {
	w.ask(c)
	return bot.until(fmt.Sprint("chat ", c.id, " had its reply"), c.finished)
}

// warmUp has the bot answer once, with no faults.
func (w *world) warmUp(bot *child) error { return w.answer(bot, w.chats[0]) }

// awaitPoll waits for the next poll.
func (w *world) awaitPoll(bot *child) error {
	began := time.Now()
	return bot.until("the bot polls", func() bool { return w.polledAt().After(began) })
}

// askAll lets the faults begin, and has every other chat ask in the course of the ramp.
func (w *world) askAll() {
	w.faulty.Store(true)
	began, chats := time.Now(), w.chats[1:]
	go func() {
		for i, c := range chats {
			time.Sleep(time.Until(began.Add(w.ramp * time.Duration(i) / time.Duration(len(chats)))))
			w.ask(c)
		}
	}()
}

// await waits for the replies to askAll.
func (w *world) await(bot *child) verdict {
	w.stir()
	bot.peak = 0
	// What has not come in time is in the verdict.
	_ = bot.until("every chat had its reply", func() bool {
		silent := time.Since(time.Unix(0, w.activeAt.Load())) > silence && !slices.ContainsFunc(w.chats, (*chat).reciting)
		return silent || !slices.ContainsFunc(w.chats[1:], func(c *chat) bool { return !c.finished() })
	})
	time.Sleep(settling)
	return judge(w.chats[1:])
}

//go:build cluster && unix

package clustertest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/sdk/sim"
)

var client = &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// api is the cluster as a program sees it through a load balancer that knows nothing of health.
type api struct {
	t     *testing.T
	urls  []string
	token string
}

// do repeats a request, each time at any node, until one does not ask for that. It reports whether it succeeded.
func (a *api) do(method, path, key, body string, into any) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		request, _ := http.NewRequestWithContext(a.t.Context(), method, a.urls[rand.N(len(a.urls))]+path, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+a.token)
		request.Header.Set("Idempotency-Key", key)
		response, err := client.Do(request)
		if a.t.Context().Err() != nil {
			return false
		}
		if err != nil {
			continue
		}
		answer, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		switch {
		case err != nil || response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != "":
		case response.StatusCode/100 == 2 && json.Unmarshal(answer, into) == nil:
			return true
		default:
			a.t.Errorf("%s %s: %s %s", method, path, response.Status, answer)
			return false
		}
	}
	a.t.Errorf("%s %s never succeeded", method, path)
	return false
}

// chat is a conversation into which a program pushes one turn after another.
type chat struct {
	account int
	place   sim.Place
	// turns and texts are what the API has acknowledged.
	turns, texts []string
}

// load keeps a turn open in each of many chats.
type load struct {
	*api
	chats   []*chat
	open    atomic.Int64
	pushing sync.WaitGroup
	end     context.CancelFunc
}

func startLoad(a *api, p *platform, chatsPerAccount int) *load {
	ctx, end := context.WithCancel(a.t.Context())
	l := &load{api: a, end: end}
	a.t.Cleanup(l.pushing.Wait)
	for account, bot := range p.bots {
		for user := range chatsPerAccount {
			c := &chat{account: account, place: must(bot.Open(ctx, sim.Where{User: user + 1}))}
			l.chats = append(l.chats, c)
			l.pushing.Go(func() {
				for ctx.Err() == nil && l.push(ctx, c) {
					continue
				}
			})
		}
	}
	return l
}

// push plays one turn, each event in a request of its own.
func (l *load) push(ctx context.Context, c *chat) bool {
	name := fmt.Sprintf("a%d-%s-%d", c.account, c.place.Chat, len(c.turns))
	text := "This is the beginning of the turn " + name
	start := fmt.Sprintf(`{"channel":"discord","account":"a%d","chat":%q,"events":[{"type":"text_delta","text":%q}]}`,
		c.account, c.place.Chat, text)
	var started struct{ ID string }
	if !l.do(http.MethodPost, "/v1/turns", name, start, &started) {
		return false
	}
	l.open.Add(1)
	defer l.open.Add(-1)
	for seq, last := 2, 4+rand.N(6); seq <= last; seq++ {
		select {
		case <-time.After(time.Second + rand.N(3*time.Second)):
		case <-ctx.Done():
			last = seq
		}
		event := fmt.Sprintf(`{"type":"final","seq":%d}`, seq)
		if seq < last {
			word := fmt.Sprint(" word", seq)
			text, event = text+word, fmt.Sprintf(`{"type":"text_delta","seq":%d,"text":%q}`, seq, word)
		}
		var stored struct{ Events int }
		if !l.do(http.MethodPost, "/v1/turns/"+started.ID+"/events", "", event+"\n", &stored) {
			return false
		}
		if stored.Events != seq {
			l.t.Errorf("the turn %s has %d events after its event %d", name, stored.Events, seq)
		}
	}
	c.turns, c.texts = append(c.turns, started.ID), append(c.texts, text)
	return true
}

// verify ends the load, and checks that each turn is in its chat once, whole and in order.
func (l *load) verify(p *platform) {
	l.end()
	l.pushing.Wait()
	await(l.t, "no turn is running", func() bool {
		var running struct{ Total int }
		return !l.do(http.MethodGet, "/v1/turns?state=running", "", "", &running) || running.Total == 0
	})
	var delivered struct{ Turns []host.Receipt }
	l.do(http.MethodGet, "/v1/turns?state=delivered&limit=10000", "", "", &delivered)
	receipts := map[string]host.Receipt{}
	for _, receipt := range delivered.Turns {
		receipts[receipt.ID] = receipt
	}
	var states []sim.State
	for _, bot := range p.bots {
		states = append(states, must(bot.State(l.t.Context())))
	}
	for _, c := range l.chats {
		var shown, want []string
		for _, message := range states[c.account].Replies(c.place) {
			shown = append(shown, fmt.Sprint([]string{message.ID}, message.Text))
		}
		for i, id := range c.turns {
			want = append(want, fmt.Sprint(receipts[id].MessageIDs, c.texts[i]))
		}
		if got, want := strings.Join(shown, "\n"), strings.Join(want, "\n"); got != want {
			l.t.Errorf("a chat shows\n%s\nand not\n%s", got, want)
		}
	}
	l.t.Logf("%d turns were delivered to %d chats", len(receipts), len(l.chats))
}

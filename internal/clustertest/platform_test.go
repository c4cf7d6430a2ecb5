//go:build cluster && unix

package clustertest

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"testing"
	"time"

	discordsim "github.com/openclawd/openclawd/plugins/discord/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

// platform is a simulated Discord for each account. Each daemon reaches them through doors of its
// own, which show who calls.
type platform struct {
	t    *testing.T
	bots []*sim.Client

	mu    sync.Mutex
	calls []call
	held  map[int]chan struct{} // the daemons whose answers are held back
}

type call struct {
	daemon, account int
	at              time.Time
	writes          bool
}

func newPlatform(t *testing.T, accounts int) *platform {
	p := &platform{t: t, held: map[int]chan struct{}{}}
	for range accounts {
		p.bots = append(p.bots, must(discordsim.New().Start(t.Context())))
	}
	return p
}

// config returns the accounts as one daemon reaches them.
func (p *platform) config(daemon int) (config string) {
	for account, bot := range p.bots {
		token := must(bot.Profile(p.t.Context())).Variants[0].Settings["token"]
		config += fmt.Sprintf("[channels.discord.accounts.a%d]\ntoken = %q\napiRoot = '%s/api'\n", account, token, p.door(daemon, account))
	}
	return config
}

func (p *platform) door(daemon, account int) string {
	inside := must(url.Parse(p.bots[account].URL))
	proxy := httputil.NewSingleHostReverseProxy(inside)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.StatusCode == http.StatusSwitchingProtocols {
			response.Body = doorSocket{response.Body.(io.ReadWriteCloser)}
			return nil
		}
		body, err := io.ReadAll(response.Body)
		body = bytes.ReplaceAll(body, []byte(inside.Host), []byte(response.Request.Host)) // the gateway is behind the door too
		response.Body = io.NopCloser(bytes.NewReader(body))
		response.Header.Set("Content-Length", strconv.Itoa(len(body)))
		p.mu.Lock()
		held := p.held[daemon]
		p.mu.Unlock()
		if held != nil {
			select {
			case <-held:
			case <-p.t.Context().Done():
			}
		}
		return err
	}
	door := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		p.calls = append(p.calls, call{daemon, account, time.Now(), r.Method != http.MethodGet})
		p.mu.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	p.t.Cleanup(door.Close)
	return door.URL
}

// doorSocket keeps a session from naming an address of its own, which would be past the doors.
type doorSocket struct{ io.ReadWriteCloser }

func (s doorSocket) Read(into []byte) (int, error) {
	size, err := s.ReadWriteCloser.Read(into)
	copy(into, bytes.ReplaceAll(into[:size], []byte("resume_gateway_url"), []byte("hidden_gateway_url")))
	return size, err
}

// withhold has the platform carry out a daemon's calls and not answer them, until release.
func (p *platform) withhold(daemon int) (release func()) {
	held := make(chan struct{})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held[daemon] = held
	return func() { close(held) }
}

// since returns the calls after a time for which a condition holds, the oldest first.
func (p *platform) since(start time.Time, condition func(call) bool) (calls []call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.calls {
		if c.at.After(start) && condition(c) {
			calls = append(calls, c)
		}
	}
	return calls
}

// owners returns the daemon that last wrote for each account.
func (p *platform) owners() map[int]int {
	owners := map[int]int{}
	for _, c := range p.since(time.Time{}, func(c call) bool { return c.writes }) {
		owners[c.account] = c.daemon
	}
	return owners
}

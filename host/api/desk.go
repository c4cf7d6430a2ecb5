package api

import (
	"crypto/rand"
	"net/http"
	"slices"
	"sync"

	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/internal/clip"
)

// Bounds on what one tenant's chats hold in memory. Past them the oldest that is not in use goes.
const (
	maxLiveRuns     = 16
	maxSessions     = 64
	maxHistoryBytes = 128 << 10 // of one session
	maxKeptRuns     = 64
	maxKeptBytes    = 32 << 20 // of all kept runs
)

// desk holds one tenant's sessions and runs of chat.send.
type desk struct {
	mu       sync.Mutex
	sessions []*session // the last used last
	runs     []*run     // the newest last
	live     int
}

type sessionName struct{ agent, given string }

type session struct {
	name    sessionName
	id      string // by which the agent knows it
	history []agent.Exchange
	busy    bool
}

// admit gives a run its session, and returns what the agent must know of that. release must follow.
func (d *desk) admit(name sessionName, r *run) (agent.Request, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.session(name)
	switch {
	case s != nil && s.busy:
		return agent.Request{}, problemf(http.StatusConflict, "the session's last question is still being answered: wait, or stop its run")
	case d.live >= maxLiveRuns:
		return agent.Request{}, problemf(http.StatusTooManyRequests, "%d runs are under way, which is the limit", maxLiveRuns)
	case s == nil:
		s = &session{name: name, id: rand.Text()}
	}
	s.busy = true
	d.live++
	d.sessions = append(slices.DeleteFunc(d.sessions, func(other *session) bool { return other == s }), s)
	d.runs = append(d.runs, r)
	d.trim()
	return agent.Request{Session: s.id, History: slices.Clone(s.history)}, nil
}

// release frees a session, and adds an exchange that has an answer to its history.
func (d *desk) release(name sessionName, e agent.Exchange, maxExchanges int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.session(name)
	s.busy = false
	d.live--
	if e.Answer == "" {
		return
	}
	question, answer := clip.Bytes(e.Question, maxHistoryBytes/4), clip.Bytes(e.Answer, maxHistoryBytes/2)
	s.history = append(s.history, agent.Exchange{Question: question, Answer: answer})
	for len(s.history) > maxExchanges || s.size() > maxHistoryBytes {
		s.history = slices.Delete(s.history, 0, 1)
	}
}

func (s *session) size() (bytes int) {
	for _, e := range s.history {
		bytes += len(e.Question) + len(e.Answer)
	}
	return bytes
}

func (d *desk) session(name sessionName) *session {
	if i := slices.IndexFunc(d.sessions, func(s *session) bool { return s.name == name }); i >= 0 {
		return d.sessions[i]
	}
	return nil
}

func (d *desk) trim() {
	if len(d.sessions) > maxSessions {
		idle := slices.IndexFunc(d.sessions, func(s *session) bool { return !s.busy })
		d.sessions = slices.Delete(d.sessions, idle, idle+1)
	}
	kept, bytes := 0, 0
	for i, r := range slices.Backward(d.runs) {
		size, ended := r.extent()
		if kept, bytes = kept+1, bytes+size; ended && (kept > maxKeptRuns || bytes > maxKeptBytes) {
			d.runs = slices.Delete(d.runs, i, i+1)
		}
	}
}

func (d *desk) run(id string) (*run, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := slices.IndexFunc(d.runs, func(r *run) bool { return r.id == id }); i >= 0 {
		return d.runs[i], nil
	}
	return nil, problemf(http.StatusNotFound, "there is no run %q; the last %d are kept, until the daemon stops", id, maxKeptRuns)
}

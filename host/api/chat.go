package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/redact"
)

const maxQuestionBytes = 128 << 10

// Question is a message to an agent.
type Question struct {
	Text    string `json:"text"`
	Session string `json:"session,omitempty" doc:"Any name. Questions with the same one share a history. Without it a new session starts."`
	Agent   string `json:"agent,omitempty" doc:"Needed if there are several agents and none is named main."`
}

// Asked names the run that answers a question.
type Asked struct {
	ID      string `json:"id"`
	Session string `json:"session"`
}

func (s *server) chatSend(_ context.Context, t *host.Tenant, in *struct{ Body Question }) (*result[Asked], error) {
	q, cfg := in.Body, t.Config()
	if s.closing.Err() != nil {
		return nil, shuttingDown()
	}
	if strings.TrimSpace(q.Text) == "" || len(q.Text) > maxQuestionBytes {
		return nil, problemf(http.StatusBadRequest, "text must not be blank, and can have up to %d KiB", maxQuestionBytes>>10)
	}
	if err := checkIDs(q.Session, q.Agent); err != nil {
		return nil, problemf(http.StatusBadRequest, "%v", err)
	}
	entry, err := chooseAgent(cfg, q.Agent)
	if err != nil {
		return nil, err
	}
	name := sessionName{agent: entry.Name, given: cmp.Or(q.Session, rand.Text())}
	r, desk := newRun(s.closing, redact.New(cfg.Secrets...)), &s.share(t).desk
	req, err := desk.admit(name, r)
	if err != nil {
		r.cancel(nil)
		return nil, err
	}
	req.Text = q.Text
	go func() {
		answer, ending := r.ask(t, entry.Name, req, s.Host.Log)
		// The session is free before anyone hears of the end, so that they can ask again at once.
		desk.release(name, agent.Exchange{Question: q.Text, Answer: answer}, entry.HistoryTurns)
		r.end(ending)
	}()
	return &result[Asked]{Asked{ID: r.id, Session: name.given}}, nil
}

func chooseAgent(cfg *config.Tenant, name string) (*config.Agent, error) {
	names := slices.Sorted(maps.Keys(cfg.Agents))
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	switch entry := cfg.Agents[cmp.Or(name, "main")]; {
	case entry != nil:
		return entry, nil
	case len(names) == 0:
		return nil, problemf(http.StatusNotFound, "no agent is configured: add one under agents.entries")
	case name == "":
		return nil, problemf(http.StatusBadRequest, "name an agent, one of %q", names)
	default:
		return nil, problemf(http.StatusNotFound, "there is no agent %q; the agents are %q", name, names)
	}
}

type followRequest struct {
	ID   string `path:"id" maxLength:"64"`
	Last int    `header:"Last-Event-ID" minimum:"0" doc:"Start after this event."`
}

func (s *server) followRun(ctx context.Context, t *host.Tenant, in *followRequest) (*huma.StreamResponse, error) {
	r, err := s.share(t).desk.run(in.ID)
	if err != nil {
		return nil, err
	}
	return s.stream(ctx, func(_ context.Context, out *stream) error {
		// Only the reader's leaving cuts it short: a shutdown ends the run, and they should hear how.
		return r.follow(ctx, in.Last, out)
	})
}

func (s *server) stopRun(_ context.Context, t *host.Tenant, in *byID) (*none, error) {
	r, err := s.share(t).desk.run(in.ID)
	if err == nil {
		r.cancel(errStopped)
	}
	return nil, err
}

func (s *server) decideRun(_ context.Context, t *host.Tenant, in *decideRequest) (*none, error) {
	r, err := s.share(t).desk.run(in.ID)
	if err != nil {
		return nil, err
	}
	return nil, r.decide(in.Approval, in.Body.Granted)
}

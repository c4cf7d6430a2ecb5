package api

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

// maxRunBytes bounds the events of one run, images included.
const maxRunBytes = 16 << 20

// Why a run was cut short.
var (
	errStopped = errors.New("stopped")
	errTooLong = errors.New("too long")
)

// run is an agent's answer to chat.send. It keeps its events, so that a reader can come late.
type run struct {
	id     string
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu        sync.Mutex
	screen    *screen
	frames    [][]byte
	size      int
	started   bool // it has shown text or a tool, which ends its start-up for good
	ended     bool
	changed   chan struct{} // closed and replaced when there are new frames
	approvals map[string]*approval
}

type approval struct {
	answer  chan bool
	decided bool
}

func newRun(ctx context.Context, secrets *redact.Set) *run {
	r := &run{id: strings.ToLower(rand.Text()), changed: make(chan struct{}), approvals: map[string]*approval{}}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.screen = newScreen(secrets, r.show)
	r.show(turn.Event{Type: turn.Status, Phase: "preparing_context"})
	return r
}

// ask returns the agent's answer, if it gave a whole one, and the event with which to end the run.
func (r *run) ask(t *host.Tenant, name string, req agent.Request, log *slog.Logger) (answer string, ending turn.Event) {
	defer r.cancel(nil)
	req.Approve = r.awaitApproval
	r.hear([]turn.Event{{Type: turn.Status, Phase: "starting_model"}})
	err := t.Ask(r.ctx, name, req, r.hear)

	r.mu.Lock()
	defer r.mu.Unlock()
	answer = r.screen.end()
	failure := "Something went wrong, and the agent could not answer."
	switch cause := context.Cause(r.ctx); {
	case errors.Is(cause, errTooLong):
		failure = "The reply passed its size limit, so it ends here."
	case err == nil:
		return answer, turn.Event{Type: turn.Final}
	case errors.Is(cause, errStopped):
		return "", turn.Event{Type: turn.Stop}
	case cause != nil:
		failure = "The daemon is shutting down."
	default:
		log.Error("the agent failed", "tenant", t.Name, "run", r.id, "error", err)
		if known, is := errors.AsType[*agent.Error](err); is {
			failure = known.Public
		}
	}
	return "", turn.Event{Type: turn.Error, Text: failure}
}

func (r *run) hear(events []turn.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range events {
		if r.size > maxRunBytes || r.screen.written > reply.MaxReplyBytes {
			break
		}
		if e.Type == turn.Approval {
			r.approvals[e.ID] = &approval{answer: make(chan bool, 1)}
		}
		r.screen.write(e)
	}
	if r.size > maxRunBytes || r.screen.written > reply.MaxReplyBytes {
		r.cancel(errTooLong)
	}
}

// show adds an event that has passed the screen. The caller holds r.mu.
func (r *run) show(e turn.Event) {
	if e.Type == turn.Status && r.started {
		return
	}
	r.started = r.started || e.Type == turn.TextDelta || e.Type == turn.ToolStart
	encoded := frame(len(r.frames)+1, e)
	r.frames, r.size = append(r.frames, encoded), r.size+len(encoded)
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *run) end(e turn.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.show(e)
	r.ended, r.screen, r.approvals = true, nil, nil
}

func (r *run) extent() (bytes int, ended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.size, r.ended
}

// follow sends the events after a number of them, up to the run's last.
func (r *run) follow(ctx context.Context, sent int, out *stream) error {
	for {
		r.mu.Lock()
		frames, ended, changed := r.frames[min(sent, len(r.frames)):], r.ended, r.changed
		r.mu.Unlock()
		if err := out.write(frames...); err != nil || ended {
			return err
		}
		sent += len(frames)
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *run) awaitApproval(ctx context.Context, id string) (bool, error) {
	r.mu.Lock()
	asked := r.approvals[id]
	r.mu.Unlock()
	if asked == nil {
		return false, nil
	}
	defer time.AfterFunc(host.ApprovalLifetime, func() { _ = r.decide(id, false) }).Stop()
	select {
	case granted := <-asked.answer:
		return granted, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (r *run) decide(id string, granted bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	asked := r.approvals[id]
	if asked == nil || asked.decided {
		return problemf(http.StatusNotFound, "the run has no open approval %q", id)
	}
	asked.decided = true
	asked.answer <- granted
	r.show(turn.Event{Type: turn.Decision, ID: id, Failed: !granted})
	return nil
}

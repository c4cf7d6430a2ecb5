package host

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/delivery"
	"github.com/openclawd/openclawd/host/turn"
)

const interrupted = "I was interrupted before I could finish. Send /retry to ask again."

// question is a message as the agent is asked it.
type question struct {
	Turn        string       `json:"turn"`
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Session is the conversation's when the question came, and Replaces the turn that it asks again.
	Session  int    `json:"session,omitempty"`
	Replaces string `json:"replaces,omitempty"`
}

// Attachment is a file that came with a message. It is downloaded only when it is needed.
type Attachment struct {
	Name        string `json:"name,omitempty"`
	ContentType string `json:"contentType,omitempty"`
	Size        uint64 `json:"size,omitempty"`
	Reference   string `json:"reference"`
}

// startAgent asks the agent, if the turn still needs that. stop ends the agent's reply.
// Nothing is started for a turn that must wait for the host's next start.
func (d *driver) startAgent() (stop func(), started bool) {
	var m memory
	recall := func(ctx context.Context) (err error) {
		m, err = d.conversation.recall(ctx)
		return err
	}
	if !d.persist(recall) {
		return nil, false
	}
	ctx, cancel := context.WithCancel(d.account.running)
	s := d.account.setup.Load()

	d.mu.Lock()
	switch {
	case d.turn == nil && d.account.accepting.Err() != nil:
		d.mu.Unlock()
		cancel()
		return nil, false
	case d.turn == nil:
		d.begin(m)
	case d.cutOff != nil && !d.turn.Ended():
		d.resumeAsking(s.Agent != nil && s.Agent.RetryAfterCrash)
	}
	d.stopAsking = cancel
	needed, commit := !d.turn.Ended(), d.flush()
	d.mu.Unlock()

	// That the agent was asked is stored first: only then can a restart know not to ask twice.
	if !needed || !d.persist(commit.Wait) {
		cancel()
		return func() {}, !needed
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		d.conclude(ctx, d.ask(ctx, s, m))
	}()
	return func() {
		cancel()
		<-finished
	}, true
}

// resumeAsking deals with a reply that a crash cut off. The caller holds r.mu.
func (r *run) resumeAsking(askAgain bool) {
	for _, id := range r.openApprovals() {
		r.apply(turn.Event{Type: turn.Decision, ID: id, Failed: true})
	}
	if !askAgain {
		r.turn.KeepShown()
		r.apply(turn.Event{Type: turn.Error, Text: interrupted})
	}
}

func (r *run) ask(ctx context.Context, s *setup, m memory) error {
	if s.Agent == nil {
		return errors.New("the channel no longer has an agent")
	}
	q := r.origin.Question
	session := r.account.tenant.host.derive(append(r.conversation.key(), strconv.Itoa(q.Session)))
	req := agent.Request{Session: hex.EncodeToString(session[:16]), Text: q.Text, Demand: &r.demand, Approve: r.awaitApproval}
	if m.Session == q.Session {
		for _, e := range m.without(q.Replaces) {
			req.History = append(req.History, agent.Exchange{Question: e.Question, Answer: e.Answer})
		}
	}
	release, err := r.account.downloadAll(ctx, q.Attachments, &req)
	if err != nil {
		public := fmt.Sprintf("I could not read the attachment. Files can be up to %.3g MB.", float64(s.MaxAttachmentBytes)/(1<<20))
		return &agent.Error{Public: public, Err: err}
	}
	defer release()
	return r.account.tenant.ask(ctx, s.Agent.Name, req, func(events []turn.Event) { r.hear(events...) })
}

// hear takes in the agent's events.
func (r *run) hear(events ...turn.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cutOff != nil {
		events = r.cutOff.catchUp(events)
	}
	r.apply(events...)
	if r.turn.Ended() {
		r.flush() // its last call may be a long time coming
	}
}

// holdText lets the agent's text wait while nothing could be done with it. It takes what the turn
// has just said to do, and returns when the driver must wake. The caller holds r.mu.
func (r *run) holdText(call *delivery.Call, wake time.Time) time.Time {
	if call != nil || r.origin.Source != FromAgent {
		r.demand.Hold(r.turn.TextCanWait())
		return wake
	}
	due := r.turn.TextDue()
	held := due.After(time.Now())
	r.demand.Hold(held)
	if held && (wake.IsZero() || !due.After(wake)) {
		return agent.OnBeat(due)
	}
	return wake
}

// fetchText brings in the text that has waited, once it can be shown.
func (r *run) fetchText() {
	r.mu.Lock()
	due := r.turn.TextDue()
	r.mu.Unlock()
	if !due.IsZero() && !due.After(time.Now()) {
		r.demand.Fetch()
	}
}

// conclude ends the turn as the agent's reply ended.
func (r *run) conclude(ctx context.Context, err error) {
	switch {
	case err == nil:
		r.hear(turn.Event{Type: turn.Final})
	case ctx.Err() == nil:
		r.log().Error("the agent failed", "error", err)
		public := "Something went wrong, and I could not answer."
		if known, ok := errors.AsType[*agent.Error](err); ok {
			public = known.Public
		}
		r.hear(turn.Event{Type: turn.Error, Text: public})
	}
}

package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/openclawd/openclawd/host/turn"
)

const (
	// maxSessions bounds the conversations that a process holds. The one unused for longest gives
	// way, and is told its history if it comes back.
	maxSessions = 64
	// cancelGrace is how long an agent has to confirm a cancellation.
	cancelGrace = 5 * time.Second
)

// errRetired says that the process was stopped before the agent was asked anything.
var errRetired = errors.New("the process has been retired")

// acpSession is one conversation. The fields after busy belong to whoever holds it.
type acpSession struct {
	conversation string
	busy         chan struct{} // closed on release; nil while it is free

	id     acp.SessionId
	primed bool // it has been told the system prompt and the history
}

// reply sends a prompt and waits for its end.
func (c *acpClient) reply(ctx context.Context, prompt *acpPrompt) error {
	session, err := c.acquire(ctx, prompt.req.Session)
	if err != nil {
		return err
	}
	if session.id == "" {
		prompt.send(turn.Event{Type: turn.Status, Phase: "preparing_workspace"})
		if session.id, err = c.newSession(ctx); err != nil {
			state := broken
			if _, timedOut := errors.AsType[*Error](context.Cause(ctx)); timedOut {
				state = stuck
			}
			c.release(session, state)
			return err
		}
		prompt.dog.alive()
	}
	prompt.send(turn.Event{Type: turn.Status, Phase: "starting_model"})

	c.mu.Lock()
	c.prompts[session.id] = prompt
	c.mu.Unlock()
	// The request outlives ctx: only its response says that the session is ready for another.
	params := acp.PromptRequest{SessionId: session.id, Prompt: c.blocks(session, prompt.req)}
	answered := begin[acp.PromptResponse](context.WithoutCancel(ctx), c, acp.AgentMethodSessionPrompt, params)
	select {
	case done := <-answered:
		session.primed = true
		if done.err != nil {
			c.release(session, broken)
			return done.err
		}
		c.release(session, usable)
		return stopReason(string(done.value.StopReason))
	case <-ctx.Done():
		go c.cancel(session, answered)
		return ctx.Err()
	}
}

func (c *acpClient) cancel(session *acpSession, answered <-chan result[acp.PromptResponse]) {
	notice := acp.CancelNotification{SessionId: session.id}
	go func() { _ = c.conn.SendNotification(context.Background(), acp.AgentMethodSessionCancel, notice) }()
	select {
	case <-answered:
		c.release(session, usable)
	case <-time.After(cancelGrace):
		c.log.Warn("the agent ignored a cancellation; its process will be replaced once it has no other work")
		c.release(session, stuck)
	}
}

// blocks is the content of a prompt. The protocol has no place for a system prompt or for
// history, so a session's first prompt opens with them.
func (c *acpClient) blocks(session *acpSession, req Request) []acp.ContentBlock {
	var blocks []acp.ContentBlock
	if preamble := preamble(c.cfg.SystemPrompt, req.History); preamble != "" && !session.primed {
		blocks = append(blocks, acp.TextBlock(preamble))
	}
	var accepted []string
	if c.capabilities.PromptCapabilities.Image {
		accepted = imageTypes
	}
	text, images := req.compose(accepted)
	if text != "" || len(images) == 0 {
		blocks = append(blocks, acp.TextBlock(text))
	}
	for _, image := range images {
		blocks = append(blocks, acp.ImageBlock(image.base64(), image.ContentType))
	}
	return blocks
}

func preamble(system string, history []Exchange) string {
	var text strings.Builder
	if system != "" {
		text.WriteString(system + "\n\n")
	}
	if len(history) > 0 {
		text.WriteString("The conversation so far:\n\n")
		for _, past := range history {
			text.WriteString("User:\n" + fenced(past.Question) + "\n\nYou:\n" + fenced(past.Answer) + "\n\n")
		}
		text.WriteString("The user's new message:\n\n")
	}
	return text.String()
}

// acquire waits until a conversation's session is free, and takes it.
func (c *acpClient) acquire(ctx context.Context, conversation string) (*acpSession, error) {
	for {
		session, busy, err := c.tryAcquire(conversation)
		if busy == nil {
			return session, err
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *acpClient) tryAcquire(conversation string) (*acpSession, <-chan struct{}, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.retired {
		return nil, nil, errRetired
	}
	session := &acpSession{conversation: conversation}
	if i := slices.IndexFunc(c.sessions, func(s *acpSession) bool { return s.conversation == conversation }); i >= 0 {
		if session = c.sessions[i]; session.busy != nil {
			return nil, session.busy, nil
		}
		c.sessions = slices.Delete(c.sessions, i, i+1)
	}
	if len(c.sessions) == maxSessions {
		oldest := slices.IndexFunc(c.sessions, (*acpSession).free)
		if oldest < 0 {
			return nil, nil, failf(sayBusy, "it is already answering in %d conversations", maxSessions)
		}
		c.drop(c.sessions[oldest])
	}
	session.busy = make(chan struct{})
	c.sessions = append(c.sessions, session)
	return session, nil, nil
}

func (s *acpSession) free() bool { return s.busy == nil }

// health is the state in which a reply leaves its session.
type health int

const (
	usable health = iota
	broken        // the next message needs a new session
	stuck         // the agent does not respond, and may still be at work
)

// release frees a session. A process that is stuck, or full of sessions that it cannot close,
// is retired as soon as that interrupts nobody.
func (c *acpClient) release(session *acpSession, state health) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.prompts, session.id)
	close(session.busy)
	session.busy = nil
	if state != usable {
		c.drop(session)
	}
	c.suspect = c.suspect || state == stuck
	idle := !slices.ContainsFunc(c.sessions, func(s *acpSession) bool { return !s.free() })
	if c.process.stopping() || (idle && (c.suspect || c.abandoned >= maxSessions)) {
		c.retired = true
		c.process.stop()
	}
}

// drop forgets a session, and closes it if the agent can. The caller holds the lock.
func (c *acpClient) drop(session *acpSession) {
	c.sessions = slices.DeleteFunc(c.sessions, func(s *acpSession) bool { return s == session })
	switch {
	case session.id == "":
	case c.capabilities.SessionCapabilities.Close != nil:
		begin[json.RawMessage](c.process.life, c, acp.AgentMethodSessionClose, acp.CloseSessionRequest{SessionId: session.id})
	default:
		c.abandoned++
	}
}

// Package agent asks an agent for a reply and turns its protocol into [turn.Event]s.
// It runs no tools: it only reports the ones that the agent runs.
//
// Each HTTP protocol is a dialogue that does no I/O, in a file of its name. remote.go posts its
// requests (call.go) and feeds it the response's events (stream.go). Under load a response rests
// between reads until its text is wanted: see [Demand], and pace.go for why. The acp files talk to
// a child process.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/netip"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

// Agent is one configured agent. It serves any number of conversations at once.
type Agent interface {
	// Reply asks the agent and emits the turn's events in batches: all that one read gave, with
	// adjacent deltas merged. The slice is valid only during the call, its strings for good. Calls
	// of emit never overlap, and none comes after Reply has returned.
	//
	// A nil error means that the answer is complete; the caller adds the final event. Otherwise
	// the error is ctx's if that has ended, and else an [*Error].
	Reply(ctx context.Context, req Request, emit func([]turn.Event)) error
	// Check finds out whether the agent can be reached and accepts its credentials. It costs no tokens.
	Check(ctx context.Context) error
	// Close releases what the agent holds. An acp agent's process ends, and its replies with it.
	Close() error
}

// Options are what an agent takes from the host.
type Options struct {
	Logger *slog.Logger // nil logs nothing
	// Guard, if set, is asked about every address just before it is dialled. A guarded agent
	// shares no connection, uses no proxy and cannot be a child process.
	Guard func(netip.AddrPort) error
}

// Request is one message to an agent.
type Request struct {
	Session string     // stable, opaque id of the conversation; changes with /new
	History []Exchange // oldest first, already bounded
	Text    string
	Files   []File
	Demand  *Demand // may be nil
	// Approve waits for a person's answer to an approval event that has been emitted.
	// Without it every approval is refused, and none is emitted.
	Approve func(ctx context.Context, id string) (bool, error)
}

// Exchange is an earlier message and its answer.
type Exchange struct {
	Question, Answer string
}

// File is an attachment of the message.
type File struct {
	Name, ContentType string
	Data              []byte
}

// New returns the agent that cfg describes. It does no I/O.
func New(cfg *config.Agent, opts Options) (Agent, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)).With("agent", cfg.Name)
	switch cfg.Protocol {
	case "openai":
		return newRemote(cfg, opts, openAI)
	case "openai-responses":
		return newRemote(cfg, opts, openAIResponses)
	case "anthropic":
		return newRemote(cfg, opts, anthropic)
	case "ag-ui":
		return newRemote(cfg, opts, agUI)
	case "ai-sdk":
		return newRemote(cfg, opts, aiSDK)
	case "acp":
		return newChild(cfg, opts)
	default:
		return nil, fmt.Errorf("agent %s: unknown protocol %q", cfg.Name, cfg.Protocol)
	}
}

package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/redact"
)

// Error is why a reply failed, told once for each audience.
type Error struct {
	Public string // for the chat: short, with no internal detail
	Err    error  // for the operator: one line without secrets, naming the setting to fix
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// What the chat is told.
const (
	sayFailed      = "The agent could not answer."
	sayUnreachable = "The agent could not be reached."
	sayBusy        = "The agent is busy. Try again in a moment."
	sayTooSlow     = "The agent took too long to answer."
	sayBrokeOff    = "The answer broke off before it was finished."
	sayTooLong     = "The answer reached its length limit before it was finished."
	sayFiltered    = "The model declined to finish this answer."
	sayNeedsTool   = "The agent needs a tool that is not available here."
	sayUnanswered  = "Nobody answered the request for approval."
)

func failf(public, format string, args ...any) error {
	return &Error{Public: public, Err: fmt.Errorf(format, args...)}
}

// The ways in which every protocol can end short of an answer.
var (
	errBrokeOff   = failf(sayBrokeOff, "the stream ended before the answer did")
	errTokenLimit = failf(sayTooLong, "the answer hit the token limit; raise maxTokens, or lower historyTurns if the context is full")
	errFiltered   = failf(sayFiltered, "the model refused, or a content filter stopped it")
)

func needsTool(name string) error {
	return failf(sayNeedsTool, "the agent asked its client to run the tool %q; openclawd runs no tools, so the agent has to", name)
}

// stopReason returns nil for a reason that means a complete answer. The protocols' words do not
// clash, so one list serves them all, and servers that borrow another's word are understood.
func stopReason(reason string) error {
	switch strings.ReplaceAll(strings.ToLower(reason), "-", "_") {
	case "stop", "end_turn", "stop_sequence", "eos", "eos_token":
		return nil
	case "length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded":
		return errTokenLimit
	case "content_filter", "refusal":
		return errFiltered
	case "tool_calls", "function_call", "tool_use":
		return failf(sayNeedsTool, "the agent stopped at a tool call; it has to run its own tools and go on until it has an answer")
	default:
		return failf(sayBrokeOff, "the agent stopped early, with the reason %q", reason)
	}
}

// reported is the failure that an agent describes in a JSON value.
func reported(problem gjson.Result) error {
	return failf(sayFailed, "the agent reported an error: %s", messageIn(problem))
}

// messageIn finds the sentence in an error body, wherever this kind of server puts it.
func messageIn(problem gjson.Result) string {
	for _, path := range []string{"error.message", "error", "message", "detail"} {
		if found := problem.Get(path); found.Str != "" {
			return found.Str
		}
	}
	return cmp.Or(problem.Str, problem.Raw)
}

// reporter gives errors the form in which they leave the package.
type reporter struct {
	name    string
	secrets *redact.Set
}

func newReporter(cfg *config.Agent) reporter {
	values := slices.AppendSeq(slices.Collect(maps.Values(cfg.Headers)), maps.Values(cfg.Env))
	if base, err := url.Parse(cfg.BaseURL); err == nil {
		password, _ := base.User.Password()
		values = append(values, password)
		for _, query := range base.Query() {
			values = append(values, query...)
		}
	}
	// Words, because a server echoes the token of "Bearer token" alone. Short ones are ordinary.
	words := slices.DeleteFunc(strings.Fields(strings.Join(values, " ")), func(word string) bool { return len(word) < 8 })
	return reporter{name: cfg.Name, secrets: redact.New(append(words, cfg.APIKey)...)}
}

// report returns nil, ctx's error or an *Error of one clean line.
func (r reporter) report(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	public := sayFailed
	if known, ok := errors.AsType[*Error](err); ok {
		public = known.Public
	}
	return failf(public, "agent %s: %s", r.name, oneLine(r.secrets.String(err.Error()), 500))
}

// oneLine folds white space and keeps at most limit characters.
func oneLine(text string, limit int) string {
	text = strings.Join(strings.Fields(text), " ")
	if short := fmt.Sprintf("%.*s", limit, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

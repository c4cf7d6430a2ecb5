package channel

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/egress"
	"github.com/openclawd/openclawd/host/internal/clip"
)

// maxDetail bounds, in bytes, each piece of text in a result's Detail.
const maxDetail = 400

// report is how an operation ended.
type report struct {
	*abi.Result
	calls   int  // requests that left
	asked   bool // it asked for a request, whether or not that left
	crashed bool // the instance failed, and the Result is the host's
}

func (r report) ok() bool { return r.Outcome == abi.Outcome_OUTCOME_DONE }

// passing reports whether the same operation may well succeed later.
func (r report) passing() bool {
	return r.Outcome == abi.Outcome_OUTCOME_UNAVAILABLE || r.Outcome == abi.Outcome_OUTCOME_UNKNOWN ||
		r.Outcome == abi.Outcome_OUTCOME_RETRY_AFTER
}

func (r report) pause() time.Duration { return milliseconds(r.GetPause().GetMs()) }

func milliseconds(ms uint32) time.Duration { return time.Duration(ms) * time.Millisecond }

// run has the plugin do an operation. If it makes no request and finds the credentials refused,
// they are those of endpoint.
func (c *Channel) run(ctx context.Context, op *abi.Operation, scope *egress.Scope, endpoint string) report {
	var err error
	if op.Checkpoint, err = c.checkpoint.get(ctx); err != nil {
		return report{Result: &abi.Result{Outcome: abi.Outcome_OUTCOME_UNAVAILABLE, Detail: c.tidy(err.Error())}}
	}
	var done report
	var denial string
	done.Result, err = c.plugin.Run(ctx, op, func(ctx context.Context, req *abi.Request) *abi.Response {
		response := c.network.Call(ctx, req, scope)
		done.asked, endpoint = true, req.GetEndpoint()
		if response.Failure == abi.Response_FAILURE_DENIED {
			denial = c.tidy(response.Detail)
		}
		return response
	})
	done.calls = scope.Sent
	if err != nil {
		done.crashed = true
		done.Result = &abi.Result{Outcome: abi.Outcome_OUTCOME_UNAVAILABLE, Detail: "the plugin failed: " + err.Error()}
		if done.calls > 0 {
			done.Outcome = abi.Outcome_OUTCOME_UNKNOWN
		}
	}
	done.Detail = c.tidy(done.Detail)
	switch {
	case denial == "" || strings.Contains(done.Detail, denial):
	case done.ok():
		c.warnDenied(denial)
	default:
		done.Detail = join(done.Detail, denial)
	}
	if done.Outcome == abi.Outcome_OUTCOME_UNAUTHORIZED {
		done.Detail = c.blame(done.Detail, endpoint)
	}
	if !done.ok() && done.Detail == "" {
		done.Detail = "the plugin gave no reason for " + done.Outcome.String()
	}
	return done
}

func (c *Channel) warnDenied(detail string) {
	c.denialWarnings.Do(func() { c.log.Warn("a request of the plugin was denied", "reason", detail) })
}

// blame names the settings behind an endpoint's refused credentials, unless detail already does.
func (c *Channel) blame(detail, endpoint string) string {
	settings := c.network.Credentials(endpoint)
	if len(settings) == 0 || slices.ContainsFunc(settings, func(name string) bool { return strings.Contains(detail, name) }) {
		return detail
	}
	return join(detail, "check the setting "+strings.Join(settings, " and "))
}

func join(detail, more string) string {
	if detail == "" {
		return more
	}
	return detail + "; " + more
}

// tidy makes text from a plugin or a platform fit for one line of a log.
func (c *Channel) tidy(text string) string {
	if text == "" {
		return ""
	}
	text = clip.Bytes(c.network.Scrub(text), maxDetail)
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

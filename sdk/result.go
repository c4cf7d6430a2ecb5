package sdk

import (
	"math"
	"strconv"
	"time"

	"github.com/openclawd/openclawd/abi"
)

// defaultPause follows a 429 that does not say how long to wait.
const defaultPause = time.Second

// Done is the result of an operation that succeeded.
func Done() *abi.Result { return &abi.Result{} }

// Sent is the result of an action that created or found the message with this id.
func Sent(id string) *abi.Result { return &abi.Result{Message: &abi.Message{Id: id}} }

// Listen is the result of Connect and Receive.
func Listen(listening *abi.Listening) *abi.Result { return &abi.Result{Listening: listening} }

// Failed is a result with any other outcome. The detail is for the operator.
func Failed(outcome abi.Outcome, detail string) *abi.Result {
	return &abi.Result{Outcome: outcome, Detail: detail}
}

// Refused says that the platform will not do this, now or later.
func Refused(detail string) *abi.Result { return Failed(abi.Outcome_OUTCOME_REFUSED, detail) }

// Reusable marks the result of an action that made one request, and read neither the time, the
// account's checkpoint, nor the action's Key, Sequence, Last or Content.Length. The host can then make
// a message's later edits, which differ only in their text, without running the adapter.
func Reusable(result *abi.Result) *abi.Result {
	result.Reusable = true
	return result
}

// IsDone reports whether an operation or a call succeeded.
func IsDone(result *abi.Result) bool { return result.Outcome == abi.Outcome_OUTCOME_DONE }

// IsRefused reports whether trying again would be useless.
func IsRefused(result *abi.Result) bool { return result.Outcome == abi.Outcome_OUTCOME_REFUSED }

// Unseen is the failure of a step that shows nothing in the chat, such as an upload before its
// message. Whatever became of the step, the action has not happened.
func Unseen(failure *abi.Result) *abi.Result {
	if failure.Outcome == abi.Outcome_OUTCOME_UNKNOWN {
		failure.Outcome = abi.Outcome_OUTCOME_UNAVAILABLE
	}
	return failure
}

// RetryAfter says that nothing happened, and that the calls in scope must wait.
func RetryAfter(scope abi.Pause_Scope, wait time.Duration) *abi.Result {
	if wait <= 0 {
		wait = defaultPause
	}
	return &abi.Result{Outcome: abi.Outcome_OUTCOME_RETRY_AFTER, Pause: Pause(scope, wait)}
}

// Pause holds back later calls, as rate-limit headers may ask. It can go in any result.
func Pause(scope abi.Pause_Scope, wait time.Duration) *abi.Pause {
	ms := math.Ceil(float64(wait) / float64(time.Millisecond))
	return &abi.Pause{Scope: scope, Ms: uint32(min(max(ms, 0), math.MaxUint32))}
}

// Seconds reads a wait such as "2" or "0.35". Anything else is 0.
func Seconds(text string) time.Duration {
	wait, _ := time.ParseDuration(text + "s")
	return max(wait, 0)
}

// OK reports whether the platform answered with a 2xx status.
func OK(r *abi.Response) bool { return r.Failure == abi.Response_FAILURE_NONE && r.Status/100 == 2 }

// Trouble returns the result for the failures that mean the same on every platform: no response,
// 401, 408, 429 and 5xx. For any other response it returns nil, and the adapter decides.
//
// A 429 pauses the chat for as long as Retry-After says. A 5xx other than 503 is unknown, because
// a gateway can fail after the platform has acted.
func Trouble(r *abi.Response) *abi.Result {
	switch r.Failure {
	case abi.Response_FAILURE_NONE:
	case abi.Response_FAILURE_NOT_SENT:
		return Failed(abi.Outcome_OUTCOME_UNAVAILABLE, r.Detail)
	case abi.Response_FAILURE_DENIED:
		return Refused(r.Detail)
	case abi.Response_FAILURE_UNAUTHORIZED:
		return Failed(abi.Outcome_OUTCOME_UNAUTHORIZED, r.Detail)
	default:
		return Failed(abi.Outcome_OUTCOME_UNKNOWN, r.Detail)
	}
	switch {
	case r.Status == 401:
		return Failed(abi.Outcome_OUTCOME_UNAUTHORIZED, "the platform refused the credentials (HTTP 401)")
	case r.Status == 429:
		return RetryAfter(abi.Pause_SCOPE_CHAT, retryAfter(r))
	case r.Status == 408 || r.Status == 503:
		return Failed(abi.Outcome_OUTCOME_UNAVAILABLE, Status(r))
	case r.Status >= 500:
		return Failed(abi.Outcome_OUTCOME_UNKNOWN, Status(r))
	}
	return nil
}

// retryAfter reads the header that [Call.HTTP] added, which holds seconds or a date.
func retryAfter(r *abi.Response) time.Duration {
	header := Header(r, len(r.Headers)-1)
	if date, err := time.Parse("Mon, 02 Jan 2006 15:04:05 GMT", header); err == nil {
		return time.Until(date)
	}
	return Seconds(header)
}

// Status describes a response for a result's detail, as in "HTTP 404".
func Status(r *abi.Response) string { return "HTTP " + strconv.Itoa(int(r.Status)) }

// Picked returns the value at the request's i-th Pick path. It is empty if there was no response.
func Picked(r *abi.Response, i int) string { return at(r.Picked, i) }

// Header returns the value of the request's i-th PickHeaders. It is empty if there was no response.
func Header(r *abi.Response, i int) string { return at(r.Headers, i) }

func at(values []string, i int) string {
	if i < 0 || i >= len(values) {
		return ""
	}
	return values[i]
}

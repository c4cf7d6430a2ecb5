package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/internal/retryafter"
)

const (
	maxRetries    = 2
	firstBackoff  = 200 * time.Millisecond
	maxRetryAfter = 10 * time.Second // nobody in a chat waits for longer
	// statusOverloaded is Anthropic's refusal when it has no capacity.
	statusOverloaded = 529
)

// response is a successful response and the socket that it arrives on.
type response struct {
	*http.Response
	socket *socket
}

// callError is a request that had no successful response.
type callError struct {
	error
	status     int  // 0 without a response
	temporary  bool // another try may succeed
	unstarted  bool // the agent cannot have acted on the request
	retryAfter time.Duration
	message    string // the server's own words
}

func (e *callError) Unwrap() error { return e.error }

// post sends a request, and again after a passing failure if that cannot make the agent act twice.
func (r *remote) post(ctx context.Context, request object) (response, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return response{}, err
	}
	for retries, backoff := 0, firstBackoff; ; retries, backoff = retries+1, 3*backoff {
		resp, err := r.call(ctx, http.MethodPost, r.endpoint, body)
		failed, ok := errors.AsType[*callError](err)
		retry := ok && failed.temporary && (failed.unstarted || r.cfg.RetryAfterCrash) && failed.retryAfter <= maxRetryAfter
		if !retry || retries == maxRetries || ctx.Err() != nil {
			return resp, err
		}
		r.log.Debug("asking the agent again", "error", r.report(ctx, err))
		select {
		case <-time.After(max(failed.retryAfter, backoff/2+rand.N(backoff))):
		case <-ctx.Done():
			return response{}, err
		}
	}
}

// call makes one request. It follows no redirect, which would carry the key to another address.
func (r *remote) call(ctx context.Context, method string, target *url.URL, body []byte) (response, error) {
	var used *socket
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) { used = socketOf(got.Conn) },
		// The read that ends a body frees the connection before it returns. Its next user must not rest.
		PutIdleConn: func(error) { used.paced.Store(nil) },
	})
	req, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	req.Header = r.headers
	if method == http.MethodGet {
		req.Header = r.headers.Clone()
		req.Header.Set("Accept", "application/json")
	}

	resp, err := r.transport.RoundTrip(req)
	if err != nil {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return response{}, &callError{
			error:     failf(sayUnreachable, "no response from %s; check baseUrl and that the agent is running: %v", target.Host, err),
			temporary: !untrusted && !errors.Is(err, errGuarded),
			unstarted: used == nil,
		}
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return response{}, refusal(target, resp)
	}
	return response{resp, used}, nil
}

// refusal explains a response that is not a success.
func refusal(target *url.URL, resp *http.Response) *callError {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 16<<10))
	failed := &callError{status: resp.StatusCode, message: string(body), retryAfter: retryafter.Parse(resp.Header.Get("Retry-After"))}
	if gjson.ValidBytes(body) {
		failed.message = messageIn(gjson.ParseBytes(body))
	}

	public, advice := sayFailed, ""
	switch status := resp.StatusCode; {
	// A proxy also says 503 when the agent died at work, but then it promises no better time.
	case status == http.StatusTooManyRequests, status == statusOverloaded, status == http.StatusServiceUnavailable && failed.retryAfter > 0:
		public, failed.temporary, failed.unstarted = sayBusy, true, true
	case status >= 500:
		failed.temporary = true
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		advice = "; check apiKey"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		advice = "; check baseUrl, protocol and model"
	case status < 400:
		advice = fmt.Sprintf("; redirects are not followed, so point baseUrl at %q", resp.Header.Get("Location"))
	default:
		advice = "; check model, maxTokens and historyTurns"
	}
	failed.error = failf(public, "HTTP %d from %s%s%s: %s",
		resp.StatusCode, target.Host, target.Path, advice, cmp.Or(failed.message, http.StatusText(resp.StatusCode)))
	return failed
}

package egress

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/openclawd/openclawd/abi"
)

const (
	// maxPicks bounds the work that one response can cause.
	maxPicks = 64
	// maxEnvelopeBytes is room for the JSON around a file.
	maxEnvelopeBytes = 64 << 10
)

// Scope is what one operation lends to its requests, which come one at a time.
type Scope struct {
	// What the slots are filled with.
	Text, Plain, Spans string
	File               *File

	// SaveLimit, if above 0, lets a request save a file of up to that many bytes, into Saved.
	SaveLimit int64
	Saved     []byte

	// Timeout replaces the usual time limit, as for a long poll.
	Timeout time.Duration
	// OnSent, if set, is called when a request starts to leave.
	OnSent func()
	// Sent counts the requests that reached the platform, or may have.
	Sent int
}

// File is the content of a file slot.
type File struct {
	Size int64
	Open func() io.Reader // from the start, once for each attempt
}

// Call makes a request if the manifest allows it. The response is never nil.
//
// A request is sent once. The exception is one that the platform refused for a stale token,
// which goes again with a new one.
func (c *Client) Call(ctx context.Context, req *abi.Request, scope *Scope) *abi.Response {
	timeout := callTimeout
	if scope.File != nil || req.GetSave() {
		timeout = transferTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(scope.Timeout, timeout))
	defer cancel()

	response, stale := c.try(ctx, req, scope)
	if stale {
		response, _ = c.try(ctx, req, scope)
	}
	if c.cfg.Trace && response.Failure != abi.Response_FAILURE_NONE {
		c.trace(nil, "failure", response.Failure.String(), []byte(response.Detail))
	}
	return response
}

func (c *Client) try(ctx context.Context, req *abi.Request, scope *Scope) (response *abi.Response, stale bool) {
	t, content, err := c.prepare(ctx, req, scope)
	if err != nil {
		return c.hidden().failure(err).response(), false
	}
	t, answer, err := c.send(ctx, t, content, scope)
	if err != nil {
		return c.hidden(t.opened...).failure(err).response(), false
	}
	defer answer.Body.Close()

	saving, limit := req.Save && isSuccess(answer.StatusCode), int64(maxDataBytes)
	if saving {
		limit = scope.SaveLimit
	}
	if saving && req.SavePath != "" {
		limit = 2*limit + maxEnvelopeBytes // base64, in which JSON may escape each slash
	}
	buffer := new(bytes.Buffer)
	if len(req.Pick) > 0 && !saving { // only copies of parts of it are kept
		buffer = spareBuffers.Get().(*bytes.Buffer)
		defer recycle(buffer)
	}
	data, err := readAtMost(buffer, answer, limit)
	hidden := c.hidden(t.opened...)
	if err != nil {
		return hidden.failure(err).response(), false
	}
	rules := t.handlesFor(false)
	if saving && len(rules) == 0 {
		if data, err = scope.save(data, req.SavePath); err != nil {
			return hidden.failure(err).response(), false
		}
	}
	stale = c.expireStale(t.tokens, answer.StatusCode, data)
	data = c.conceal(data, rules, hidden)
	if c.cfg.Trace {
		c.trace(hidden, "response", answer.Status, data)
	}
	return respond(req, answer, data, hidden), stale
}

// prepare checks a request and builds it. Its errors all mean that nothing was sent.
func (c *Client) prepare(ctx context.Context, req *abi.Request, scope *Scope) (*target, *body, error) {
	t, err := c.resolve(ctx, req)
	switch {
	case err != nil:
		return nil, nil, err
	case req.Save && scope.SaveLimit <= 0:
		return nil, nil, denied("only a download can save a response")
	case len(req.Pick)+len(req.PickHeaders) > maxPicks:
		return nil, nil, denied("a request can pick %d values at most", maxPicks)
	case len(req.Body) > 0 && len(req.Form) > 0:
		return nil, nil, denied("a request has a body or a form, not both")
	case isRead(req.Method) && len(req.Body)+len(req.Form) > 0:
		return nil, nil, denied("a %s request has no body", req.Method)
	}
	content := bodyOf(make([]byte, 0, roomFor(req.Body, scope)))
	if len(req.Form) > 0 {
		var contentType string
		contentType, err = content.addForm(req.Form, scope)
		t.header.Set("Content-Type", contentType)
	} else {
		err = content.addParts(req.Body, scope)
	}
	if err != nil {
		return nil, nil, err
	}
	return t, content, c.applyRules(ctx, req, t, content)
}

// roomFor guesses a body's size, so that most are built in one allocation.
func roomFor(parts []*abi.Part, scope *Scope) int {
	size := 0
	for _, part := range parts {
		size += len(part.Literal)
		if part.Slot == abi.Part_SLOT_TEXT || part.Slot == abi.Part_SLOT_PLAIN {
			size += len(scope.Text) + len(scope.Text)/8 + len(scope.Spans) + 8
		}
	}
	return min(size, maxBodyBytes)
}

// applyRules holds a request to its endpoint's bodies and fills.
func (c *Client) applyRules(ctx context.Context, req *abi.Request, t *target, content *body) error {
	e := t.endpoint
	fills := e.fillsWhere(func(f *fill) bool { return t.isCoveredBy(f.route) })
	if len(fills) == 0 && (len(e.bodies) == 0 || isRead(t.method)) {
		return nil
	}
	// Servers that take JSON often take the same fields from a query or a form, unseen by the rules.
	if len(req.Query) > 0 || len(req.Form) > 0 || content.file != nil && (!content.base64 || len(fills) > 0) {
		return denied("%s has bodies or fills for this call, so it takes JSON alone", e.key)
	}
	t.header.Set("Content-Type", jsonType)
	outline := content.outline()
	if err := checkUnambiguous(outline); err != nil {
		return err
	}
	if err := e.checkBody(outline); err != nil {
		return err
	}
	var err error
	content.data, t.tokens, err = c.fill(ctx, fills, content.data, t.tokens)
	return err
}

// send makes a request, follows the redirects of a read, and returns where it ended up.
// A write's redirect is handed back as it is, since following it would be a second send.
func (c *Client) send(ctx context.Context, t *target, content *body, scope *Scope) (*target, *http.Response, error) {
	for hops := 0; ; hops++ {
		answer, err := c.roundTrip(ctx, t, content, scope)
		if err != nil || answer.StatusCode/100 != 3 || !isRead(t.method) || answer.Header.Get("Location") == "" {
			return t, answer, err
		}
		answer.Body.Close()
		if hops == maxRedirects {
			return t, nil, denied("the server redirected more than %d times", maxRedirects)
		}
		next, err := t.redirect(answer.Header.Get("Location"))
		if err != nil {
			return t, nil, err
		}
		t = next
	}
}

func (c *Client) roundTrip(ctx context.Context, t *target, content *body, scope *Scope) (*http.Response, error) {
	var attempt attempt
	req := &http.Request{Method: t.method, URL: t.address, Host: t.address.Host, Header: t.header}
	req = req.WithContext(attempt.follow(ctx, scope.OnSent))
	if req.ContentLength = content.length(); req.ContentLength > 0 {
		req.GetBody = content.open
		req.Body, _ = content.open()
	}
	if c.cfg.Trace {
		c.trace(c.hidden(t.opened...), "request", t.method+" "+t.address.String(), content.outline())
	}
	answer, err := c.transport.RoundTrip(req)
	if err == nil || attempt.connected {
		scope.Sent++
	}
	if err != nil {
		return nil, networkError(t.address, err, attempt.connected)
	}
	return answer, nil
}

// fetch makes a call of the host's own, which changes nothing and so is never lost.
func (c *Client) fetch(ctx context.Context, t *target, content *body) (status int, data []byte, err error) {
	answer, err := c.roundTrip(ctx, t, content, &Scope{})
	if err == nil {
		defer answer.Body.Close()
		status = answer.StatusCode
		data, err = readAtMost(new(bytes.Buffer), answer, maxDataBytes)
	}
	if err != nil && c.hidden().failure(err).Failure == abi.Response_FAILURE_LOST {
		err = notSent("%v", err)
	}
	return status, data, err
}

// networkError says what went wrong with a server, without the rest of the address.
func networkError(address *url.URL, err error, connected bool) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	switch {
	case errors.Is(err, ErrPrivateAddress):
		return denied("%s is not a public address; only a url setting of the operator's own can name a private one", address.Host)
	case connected:
		return fmt.Errorf("no answer from %s: %w", address.Host, err)
	default:
		return notSent("cannot reach %s: %v", address.Host, err)
	}
}

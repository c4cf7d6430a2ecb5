package egress

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/openclawd/openclawd/abi/manifest"
)

// Limits on one account's webhook.
const (
	maxHookBytes  = 3 << 20
	maxOpenHooks  = 64 // calls being read or handled
	hookRate      = 500
	hookBurst     = 1000
	hookReadTime  = 10 * time.Second
	clockSlack    = 5 * time.Minute
	hooksRecalled = 4096 // at least this many signed calls are recognised when they come again
)

// webhook tells the platform's calls from anyone else's.
type webhook struct {
	*manifest.Webhook
	key     []byte // empty while its setting is unset
	jwt     *jwtChecker
	handles []handleRule
	open    chan struct{}
	// limiter counts only proven calls, so that forged ones cannot use up the platform's share.
	limiter *rate.Limiter
	handled recentSet
}

func (c *Client) newWebhook(spec *manifest.Webhook) (*webhook, error) {
	h := &webhook{
		Webhook: spec,
		handles: c.newHandleRules(spec.Handles),
		open:    make(chan struct{}, maxOpenHooks),
		limiter: rate.NewLimiter(hookRate, hookBurst),
	}
	if spec.JWT != nil {
		h.jwt = &jwtChecker{client: c, spec: spec.JWT}
	}
	if key, err := c.render(spec.Key, nil, verbatim); err == nil {
		h.key = []byte(key)
	}
	if spec.Recipe == manifest.Ed25519 && len(h.key) > 0 {
		var err error
		if h.key, err = hex.AppendDecode(nil, h.key); err != nil || len(h.key) != ed25519.PublicKeySize {
			return nil, fmt.Errorf("%s must be a public key of 64 hex digits", strings.Trim(spec.Key, "{}"))
		}
	}
	return h, nil
}

// ServeHook answers a call to the account's webhook. One that proves itself goes to handle, which
// returns the body of the answer, or an error to have the platform try again. The error is only
// for the log.
func (c *Client) ServeHook(w http.ResponseWriter, r *http.Request, handle func(data []byte) (reply []byte, err error)) error {
	h := c.webhook
	switch {
	case h == nil:
		http.NotFound(w, r)
		return nil
	case r.Method == http.MethodGet && h.Challenge != nil:
		return c.answerChallenge(w, r)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return refuse(w, http.StatusMethodNotAllowed, nil)
	}
	select {
	case h.open <- struct{}{}:
		defer func() { <-h.open }()
	default:
		return refuse(w, http.StatusTooManyRequests, fmt.Errorf("%d calls are open already", maxOpenHooks))
	}
	data, signed, status, err := h.admit(w, r)
	if err != nil {
		return refuse(w, status, errors.New(c.Scrub(err.Error())))
	}
	digest := sha256.Sum256(signed)
	if signed != nil && h.handled.has(digest) {
		return nil
	}
	if !h.limiter.Allow() {
		return refuse(w, http.StatusTooManyRequests, fmt.Errorf("more than %d calls came in a second", hookRate))
	}
	data = c.conceal(data, h.handles, c.hidden())
	if c.cfg.Trace {
		c.trace(c.hidden(), "webhook", r.Method, data)
	}
	reply, err := handle(data)
	if err == nil {
		err = c.checkReply(reply)
	}
	if err != nil {
		return refuse(w, http.StatusServiceUnavailable, err)
	}
	// A call that needs an answer, such as a test of the address, needs it each time.
	if signed != nil && len(reply) == 0 {
		h.handled.add(digest)
	}
	writeReply(w, reply, json.Valid(reply))
	return nil
}

func refuse(w http.ResponseWriter, status int, reason error) error {
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	http.Error(w, http.StatusText(status), status)
	return reason
}

func (c *Client) checkReply(reply []byte) error {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(reply, &fields) // anything but an object has none
	for name := range fields {
		if !slices.Contains(c.webhook.ReplyFields, name) {
			return fmt.Errorf("the plugin's answer has the field %.40q, which webhook.replyFields lacks", name)
		}
	}
	return nil
}

func writeReply(w http.ResponseWriter, reply []byte, isJSON bool) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if isJSON {
		w.Header().Set("Content-Type", jsonType)
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(reply) // a platform that did not get it calls again
}

func (c *Client) answerChallenge(w http.ResponseWriter, r *http.Request) error {
	challenge, query := c.webhook.Challenge, r.URL.Query()
	token, err := c.render(challenge.Token, nil, verbatim)
	if err != nil || !equal([]byte(token), []byte(query.Get(challenge.TokenParam))) {
		return refuse(w, http.StatusForbidden, fmt.Errorf("its %s is not %s", challenge.TokenParam, challenge.Token))
	}
	writeReply(w, []byte(query.Get(challenge.EchoParam)), false)
	return nil
}

// admit reads and checks a call. It returns its body and what its signature covers, if it has one.
func (h *webhook) admit(w http.ResponseWriter, r *http.Request) (data, signed []byte, status int, err error) {
	proof, found := strings.CutPrefix(r.Header.Get(h.Header), h.Prefix)
	timestamp := r.Header.Get(h.TimestampHeader)
	switch {
	case h.jwt == nil && len(h.key) == 0:
		return nil, nil, http.StatusUnauthorized, fmt.Errorf("%s is not set", h.Key)
	case h.Path == "" && (!found || proof == ""):
		return nil, nil, http.StatusUnauthorized, fmt.Errorf("it has no %s", h.Header)
	case h.TimestampHeader != "" && !isRecent(timestamp):
		return nil, nil, http.StatusUnauthorized, fmt.Errorf("its %s is over %v from this machine's clock", h.TimestampHeader, clockSlack)
	}
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetReadDeadline(time.Now().Add(hookReadTime)) // not every writer has one
	data, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxHookBytes))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, nil, http.StatusRequestEntityTooLarge, fmt.Errorf("it is larger than %d bytes", maxHookBytes)
	} else if err != nil {
		return nil, nil, http.StatusBadRequest, err
	}
	_ = deadlines.SetReadDeadline(time.Time{})

	signed, err = h.verify(r.Context(), proof, timestamp, data)
	if errors.Is(err, errNoKeys) {
		return nil, nil, http.StatusServiceUnavailable, err
	}
	return data, signed, http.StatusUnauthorized, err
}

func (h *webhook) verify(ctx context.Context, proof, timestamp string, data []byte) (signed []byte, err error) {
	var proven bool
	switch h.Recipe {
	case manifest.BearerJWT:
		return nil, h.jwt.check(ctx, proof, data)
	case manifest.SharedSecret:
		if h.Path != "" {
			proof = pick(data, h.Path)
		}
		proven = equal([]byte(proof), h.key)
	default:
		signed = bytes.Replace([]byte(strings.Replace(h.Signed, "{timestamp}", timestamp, 1)), []byte("{body}"), data, 1)
		signature, err := hex.DecodeString(proof)
		if h.Recipe == manifest.Ed25519 {
			proven = err == nil && ed25519.Verify(h.key, signed, signature)
		} else {
			proven = err == nil && equal(signature, hmacSHA256(h.key, signed))
		}
	}
	if !proven {
		return nil, fmt.Errorf("its %s does not fit %s", cmp.Or(h.Header, h.Path), h.Key)
	}
	return signed, nil
}

func equal(a, b []byte) bool { return subtle.ConstantTimeCompare(a, b) == 1 }

func isRecent(timestamp string) bool {
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() <= clockSlack
}

// recentSet remembers the last hooksRecalled digests at least, and twice that at most.
type recentSet struct {
	mu           sync.Mutex
	newer, older map[[sha256.Size]byte]bool
}

func (s *recentSet) has(digest [sha256.Size]byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.newer[digest] || s.older[digest]
}

func (s *recentSet) add(digest [sha256.Size]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.newer == nil || len(s.newer) == hooksRecalled {
		s.newer, s.older = map[[sha256.Size]byte]bool{}, s.newer
	}
	s.newer[digest] = true
}

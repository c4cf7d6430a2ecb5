package conformance

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/openclawd/openclawd/sdk/sim"
)

// wire stands between the host and the simulator. It keeps every call on loopback, and commits the
// faults that look the same on every platform.
type wire struct {
	mu      sync.Mutex
	traps   []trap
	strayed string // a server off loopback that the plugin tried to call
}

// trap waits for the next call that carries a word of the reply. That is how the suite tells the
// calls that matter from the rest, without knowing the platform.
type trap struct {
	word   string
	spring fault
}

// fault answers a call in the platform's place. It may call forward to let the platform act.
type fault func(forward func() (*http.Response, error)) (*http.Response, error)

func (w *wire) set(word string, faults ...fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, spring := range faults {
		w.traps = append(w.traps, trap{word, spring})
	}
}

// pending reports whether a trap has yet to spring.
func (w *wire) pending() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.traps) > 0
}

func (w *wire) stray() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.strayed
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (w *wire) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		forward := func() (*http.Response, error) { return next.RoundTrip(r) }
		if spring := w.catch(r); spring != nil {
			return spring(forward)
		}
		return forward()
	})
}

// catch returns the fault that a call meets, if any.
func (w *wire) catch(r *http.Request) fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !sim.Loopback(r.URL.String()) {
		w.strayed = r.URL.Host
		return func(func() (*http.Response, error)) (*http.Response, error) {
			return nil, errors.New("a test stays on loopback")
		}
	}
	if len(w.traps) == 0 || !carries(r, w.traps[0].word) {
		return nil
	}
	sprung := w.traps[0]
	w.traps = w.traps[1:]
	return sprung.spring
}

func carries(r *http.Request, word string) bool {
	content := bytes.NewBufferString(r.URL.String())
	if r.GetBody != nil {
		if body, err := r.GetBody(); err == nil {
			defer body.Close()
			_, _ = content.ReadFrom(body) // what cannot be read cannot be sent either
		}
	}
	return bytes.Contains(content.Bytes(), []byte(word))
}

// answer is a proxy's refusal, which the platform never hears of. A 429 asks for a pause of a second.
func answer(status int) fault {
	return func(func() (*http.Response, error)) (*http.Response, error) {
		response := &http.Response{
			StatusCode: status, Status: strconv.Itoa(status) + " (injected)", ContentLength: -1,
			Header: http.Header{"Content-Type": {"text/plain"}},
			Body:   io.NopCloser(strings.NewReader(http.StatusText(status))),
		}
		if status == http.StatusTooManyRequests {
			response.Header.Set("Retry-After", "1")
		}
		return response, nil
	}
}

// afterActing lets the platform act on a call, and gives the plugin another fault's answer.
func afterActing(instead fault) fault {
	return func(forward func() (*http.Response, error)) (*http.Response, error) {
		response, err := forward()
		if err != nil {
			return nil, err
		}
		response.Body.Close()
		return instead(nil)
	}
}

func silence(func() (*http.Response, error)) (*http.Response, error) {
	return nil, errors.New("the response was lost (injected)")
}

// meanwhile does something as a call leaves, and lets the call through.
func meanwhile(do func()) fault {
	return func(forward func() (*http.Response, error)) (*http.Response, error) {
		do()
		return forward()
	}
}

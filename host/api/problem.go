package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/openclawd/openclawd/host"
)

// lingering is how long a client that is still sending gets to notice an early answer.
const lingering = time.Second

// Problem is the body of every error, as in RFC 9457.
type Problem struct {
	Type   string `json:"type" doc:"Always about:blank: the status says what kind of problem it is."`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`

	Line   int  `json:"line,omitempty" doc:"The line of the request's events that was refused, counting from 1."`
	Events *int `json:"events,omitempty" doc:"How many of the turn's events are stored."`
}

func problemf(status int, format string, args ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

func shuttingDown() *Problem {
	return problemf(http.StatusServiceUnavailable, "the daemon is shutting down")
}

func problemOf(err error) *Problem {
	if problem, is := errors.AsType[*Problem](err); is {
		return problem
	}
	status := http.StatusServiceUnavailable // an error of no kind is the store's
	switch {
	case errors.Is(err, host.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, host.ErrInvalid):
		status = http.StatusBadRequest
	case errors.Is(err, host.ErrConflict):
		status = http.StatusConflict
	case errors.Is(err, host.ErrQuota):
		status = http.StatusForbidden
	case errors.Is(err, host.ErrBusy):
		status = http.StatusTooManyRequests
	}
	return problemf(status, "%v", err)
}

func init() { huma.NewError = refusal }

// refusal words what huma finds wrong with a request. It never repeats the value.
func refusal(status int, message string, causes ...error) huma.StatusError {
	const mostCauses = 5
	var reasons []string
	for _, cause := range causes[:min(len(causes), mostCauses)] {
		if detail, is := errors.AsType[*huma.ErrorDetail](cause); is {
			reasons = append(reasons, detail.Location+": "+detail.Message)
		} else if cause != nil {
			reasons = append(reasons, cause.Error())
		}
	}
	if reasons != nil {
		message = strings.Join(reasons, "; ")
	}
	if status == http.StatusUnprocessableEntity {
		status = http.StatusBadRequest
	}
	return problemf(status, "%s", message)
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus is the response's status.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType is the response's media type.
func (p *Problem) ContentType(string) string { return "application/problem+json" }

// GetHeaders are the response's other headers.
func (p *Problem) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return http.Header{"Retry-After": {"1"}}
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	default:
		return nil
	}
}

func (p *Problem) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), p.GetHeaders())
	writeJSON(w, p.Status, p.ContentType(""), p)
}

// writeEarly answers a request whose body may still be arriving. net/http would wait for the body
// first, and closing on unread data would reset the connection before the client has the answer.
func (p *Problem) writeEarly(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength == 0 {
		p.write(w)
		return
	}
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	w.Header().Set("Connection", "close")
	p.write(w)
	_ = control.Flush()
	_ = control.SetReadDeadline(time.Now().Add(lingering))
	_, _ = io.Copy(io.Discard, r.Body)
}

func toJSON(plainData any) []byte {
	encoded, _ := json.Marshal(plainData) // cannot fail for strings and numbers
	return encoded
}

func writeJSON(w http.ResponseWriter, status int, contentType string, value any) {
	body := toJSON(value)
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n'))
}

// withProblems has a mux refuse an unknown path or method with a problem.
func withProblems(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse, pattern := mux.Handler(r)
		if pattern != "" {
			mux.ServeHTTP(w, r)
			return
		}
		verdict := statusOnly{ResponseWriter: w}
		refuse.ServeHTTP(&verdict, r) // which sets Allow
		problemf(verdict.status, "there is no such route; /openapi.json lists them").writeEarly(w, r)
	})
}

// statusOnly keeps a response's status, and sends nothing.
type statusOnly struct {
	http.ResponseWriter
	status int
}

func (s *statusOnly) WriteHeader(status int)      { s.status = status }
func (s *statusOnly) Write(p []byte) (int, error) { return len(p), nil }

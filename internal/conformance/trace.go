package conformance

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/openclawd/openclawd/abi"
)

// maxTraceLines bounds the trace of a plugin that calls without end. The newest lines are kept.
const maxTraceLines = 2000

// trace is the host's log, wire trace included, and the suite's own notes.
type trace struct {
	began time.Time

	mu       sync.Mutex
	lines    []string
	setbacks []setback
}

// setback is an action whose outcome was anything but done.
type setback struct {
	action  abi.Action_Kind
	outcome abi.Outcome
	detail  string
}

func (*trace) Enabled(context.Context, slog.Level) bool { return true }

// WithAttrs drops the attributes, which name the only account that there is.
func (tr *trace) WithAttrs([]slog.Attr) slog.Handler { return tr }
func (tr *trace) WithGroup(string) slog.Handler      { return tr }

func (tr *trace) Handle(_ context.Context, record slog.Record) error {
	var failed setback
	line := []string{record.Message}
	for attr := range record.Attrs {
		switch value := attr.Value.Any().(type) {
		case abi.Action_Kind:
			failed.action = value
		case abi.Outcome:
			failed.outcome = value
		case string:
			failed.detail = value
		}
		switch text := strings.Join(strings.Fields(attr.Value.String()), " "); {
		case text == "":
		case attr.Key == "data":
			line = append(line, text)
		default:
			line = append(line, attr.Key+"="+text)
		}
	}
	tr.note("%s", strings.Join(line, " "))
	if failed.action != abi.Action_KIND_UNSPECIFIED && failed.outcome != abi.Outcome_OUTCOME_DONE {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.setbacks = append(tr.setbacks, failed)
	}
	return nil
}

func (tr *trace) note(format string, args ...any) {
	line := fmt.Sprintf("%6.3fs ", time.Since(tr.began).Seconds()) + fmt.Sprintf(format, args...)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.lines = append(tr.lines[max(len(tr.lines)+1-maxTraceLines, 0):], line)
}

func (tr *trace) read() []string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Clone(tr.lines)
}

// find returns the first setback that matches.
func (tr *trace) find(matches func(setback) bool) (setback, bool) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if i := slices.IndexFunc(tr.setbacks, matches); i >= 0 {
		return tr.setbacks[i], true
	}
	return setback{}, false
}

// has reports whether an action has had one of the outcomes.
func (tr *trace) has(outcomes ...abi.Outcome) bool {
	_, found := tr.find(func(s setback) bool { return slices.Contains(outcomes, s.outcome) })
	return found
}

package plugin

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/openclawd/openclawd/abi"
)

// What one account's plugin may write to the log. The burst has room for a Go stack trace.
const (
	maxLineBytes      = 4 << 10
	lineOverhead      = 128 // what the log adds to each line
	logBurstBytes     = 64 << 10
	logBytesPerSecond = 1 << 10
	// logPause is the silence that follows a flood, during which output costs the host nothing.
	logPause = 10 * time.Second
)

var levels = map[abi.Log_Level]slog.Level{
	abi.Log_LEVEL_DEBUG: slog.LevelDebug,
	abi.Log_LEVEL_INFO:  slog.LevelInfo,
	abi.Log_LEVEL_WARN:  slog.LevelWarn,
	abi.Log_LEVEL_ERROR: slog.LevelError,
}

// guestLog passes a plugin's log frames and output to the operator's log, within a budget that
// outlasts its instances.
type guestLog struct {
	log *slog.Logger

	mu         sync.Mutex
	budget     *rate.Limiter
	mutedUntil time.Time
	partial    []byte // output since the last line end
}

func newGuestLog(log *slog.Logger) *guestLog {
	return &guestLog{log: log, budget: rate.NewLimiter(logBytesPerSecond, logBurstBytes)}
}

func (g *guestLog) frame(line *abi.Log) {
	if level := levels[line.Level]; g.log.Enabled(context.Background(), level) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.emit(level, "plugin log", line.Text[:min(len(line.Text), maxLineBytes)])
	}
}

// Write takes standard output and standard error.
func (g *guestLog) Write(output []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for rest := output; len(rest) > 0 && !g.muted(); {
		room := min(len(rest), maxLineBytes-len(g.partial))
		line, _, ended := bytes.Cut(rest[:room], []byte("\n"))
		g.partial, rest = append(g.partial, line...), rest[len(line):]
		if ended {
			rest = rest[1:]
		}
		if ended || len(g.partial) == maxLineBytes {
			g.emit(slog.LevelWarn, "plugin output", string(g.partial))
			g.partial = g.partial[:0]
		}
	}
	return len(output), nil
}

func (g *guestLog) muted() bool { return time.Now().Before(g.mutedUntil) }

func (g *guestLog) emit(level slog.Level, message, text string) {
	switch {
	case g.muted():
	case g.budget.AllowN(time.Now(), lineOverhead+len(text)):
		g.log.Log(context.Background(), level, message, "text", text)
	default:
		g.mutedUntil = time.Now().Add(logPause)
		g.log.Warn("a plugin logs too much; dropping its output", "for", logPause)
	}
}

package api

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/turn"
)

const (
	// maxPushBytes bounds one request of events. The longest reply, one character an event, fits.
	maxPushBytes = 256 << 20
	// A request is read at most two windows ahead of the disk, which is its back-pressure.
	windowBytes = 256 << 10
	readBytes   = 16 << 10
	// batchEvents is about the most that one read holds.
	batchEvents = 512
)

// Stored answers a request of events.
type Stored struct {
	Events int `json:"events" doc:"How many events the turn has. All of them are stored."`
}

// mark is a number of events, and the wait until so many are on disk.
type mark struct {
	events int
	wait   func(context.Context) error
}

// push is one request of events. What each read gives goes to the turn as one batch.
type push struct {
	// ctx outlives the request's, which a read that times out ends.
	ctx    context.Context
	tenant *host.Tenant
	id     string

	line  int // how many lines have been read
	seq   int // of the batch's first event; 0 until a line has given one
	batch []turn.Event
	lines []int // of the batch's events

	applied, awaited mark
	unawaited        int  // bytes read since awaited
	stored           *int // nil until it is known
}

func (s *server) pushEvents(ctx context.Context, t *host.Tenant, in *byID) (*huma.StreamResponse, error) {
	return handOver(func(w http.ResponseWriter, r *http.Request) {
		p := &push{ctx: context.WithoutCancel(ctx), tenant: t, id: in.ID}
		err := p.apply() // of no events, to learn at once whether there is such a turn
		if err == nil {
			err = s.readEvents(w, r, p)
		}
		if storing := p.settle(p.applied); err == nil {
			err = storing
		}
		if err != nil {
			problem := problemOf(err)
			problem.Events = p.stored
			problem.writeEarly(w, r)
			return
		}
		writeJSON(w, http.StatusOK, "application/json", Stored{*p.stored})
	}), nil
}

func (s *server) readEvents(w http.ResponseWriter, r *http.Request, p *push) error {
	body := &idleReader{server: s, body: http.MaxBytesReader(w, r.Body, maxPushBytes), control: http.NewResponseController(w)}
	defer context.AfterFunc(s.closing, func() { _ = body.control.SetReadDeadline(time.Now()) })()

	reads := bufio.NewScanner(body)
	size := int64(readBytes)
	if r.ContentLength >= 0 {
		size = min(size, r.ContentLength+1) // the last byte is room to read the end
	}
	reads.Buffer(make([]byte, size), maxBodyBytes)
	reads.Split(func(data []byte, last bool) (int, []byte, error) {
		switch {
		case bytes.IndexByte(data, '\n') >= 0:
			data = data[:bytes.LastIndexByte(data, '\n')+1]
		case !last || len(data) == 0 || reads.Err() != nil: // a request that broke off has no last line
			return 0, nil, nil
		}
		return len(data), data, nil
	})
	who := callerOf(p.ctx)
	for reads.Scan() {
		if s.identify(who.token).Tenant != who.Tenant {
			return problemf(http.StatusUnauthorized, "the token is no longer valid")
		}
		if err := p.take(reads.Text()); err != nil {
			return err
		}
	}
	return s.whyUnread(reads.Err(), p.line+1)
}

func (s *server) whyUnread(err error, line int) error {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
		return nil
	case s.closing.Err() != nil:
		return shuttingDown()
	case errors.Is(err, bufio.ErrTooLong):
		return atLine(line, problemf(http.StatusRequestEntityTooLarge, "a line can have up to %d MiB", maxBodyBytes>>20))
	case tooLarge:
		return atLine(line, problemf(http.StatusRequestEntityTooLarge, "a request can have up to %d MiB", maxPushBytes>>20))
	case errors.Is(err, os.ErrDeadlineExceeded):
		return problemf(http.StatusRequestTimeout, "nothing came for %v; an empty line keeps a request open", s.idle)
	default:
		return problemf(http.StatusBadRequest, "the request broke off: %v", err)
	}
}

func atLine(line int, p *Problem) *Problem {
	p.Line = line
	return p
}

// idleReader ends a body that has gone silent, or that the daemon can no longer take.
type idleReader struct {
	*server
	body    io.Reader
	control *http.ResponseController
}

func (r *idleReader) Read(into []byte) (int, error) {
	// In this order, so that the deadline which a shutdown sets is never overwritten unnoticed.
	_ = r.control.SetReadDeadline(time.Now().Add(r.idle))
	if err := r.closing.Err(); err != nil {
		return 0, err
	}
	return r.body.Read(into)
}

// take gives the turn some whole lines, up to the first that is wrong.
func (p *push) take(text string) error {
	most := strings.Count(text, "\n") + 1
	p.batch, p.lines = slices.Grow(p.batch, min(most, batchEvents)), slices.Grow(p.lines, min(most, batchEvents))
	for line := range strings.Lines(text) {
		if p.line++; p.line == 1 {
			line = strings.TrimPrefix(line, byteOrderMark)
		}
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		e, wrong := parseEvent(line)
		if wrong != nil || !p.continuesWith(e) {
			if err := p.apply(); err != nil {
				return err
			}
		}
		if wrong != nil {
			return atLine(p.line, problemf(http.StatusBadRequest, "%v", wrong))
		}
		if len(p.batch) == 0 && e.Seq != 0 {
			p.seq = e.Seq
		}
		p.batch, p.lines = append(p.batch, e.Event), append(p.lines, p.line)
	}
	if err := p.apply(); err != nil {
		return err
	}
	return p.holdBack(len(text))
}

// continuesWith reports whether an event can join the batch.
func (p *push) continuesWith(e Event) bool {
	n := len(p.batch)
	return n == 0 || !p.batch[n-1].Ends() && (e.Seq == 0 || p.seq != 0 && e.Seq == p.seq+n)
}

// apply gives the turn the batch. Even an empty one tells it that its program is alive.
func (p *push) apply() error {
	has, wait, err := p.tenant.Push(p.ctx, p.id, p.seq, p.batch)
	if err != nil {
		problem := problemOf(err)
		if problem.Status == http.StatusConflict && len(p.lines) > 0 {
			problem.Line = p.lines[p.firstUnseen(has)]
		}
		return problem
	}
	p.applied = mark{has, wait}
	if p.seq != 0 {
		p.seq += len(p.batch)
	}
	p.batch, p.lines = p.batch[:0], p.lines[:0]
	return nil
}

// firstUnseen is the index in the batch of the first event that a turn with so many lacks.
func (p *push) firstUnseen(has int) int {
	if p.seq == 0 {
		return 0
	}
	return min(max(has+1-p.seq, 0), len(p.batch)-1)
}

// holdBack waits for the window before the one that has just filled, so that reading and writing overlap.
func (p *push) holdBack(read int) error {
	if p.unawaited += read; p.unawaited < windowBytes {
		return nil
	}
	previous := p.awaited
	p.awaited, p.unawaited = p.applied, 0
	return p.settle(previous)
}

func (p *push) settle(m mark) error {
	if m.wait == nil {
		return nil
	}
	err := m.wait(p.ctx)
	if err == nil {
		p.stored = &m.events
	}
	return err
}

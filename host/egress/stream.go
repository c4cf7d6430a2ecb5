package egress

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/openclawd/openclawd/abi"
)

// Stream is an open stream of server-sent events. One goroutine reads it; any may close it.
// Its errors are of type [*Error].
type Stream struct {
	client  *Client
	target  *target
	handles []handleRule
	body    io.Closer
	lines   *bufio.Scanner
	alive   func()
	cancel  context.CancelFunc
}

// OpenStream opens a stream, which lasts until it is closed or ctx ends. It calls alive for every line.
func (c *Client) OpenStream(ctx context.Context, req *abi.Request, alive func()) (*Stream, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(callTimeout, cancel).Stop()
	t, content, err := c.prepare(ctx, req, &Scope{})
	if err != nil {
		cancel()
		return nil, c.hidden().failure(err)
	}
	t.header.Set("Accept", "text/event-stream")
	t, answer, err := c.send(ctx, t, content, &Scope{}) //nolint:bodyclose // The Stream closes it.
	if err != nil {
		cancel()
		return nil, c.hidden(t.opened...).failure(err)
	}
	s := &Stream{client: c, target: t, handles: t.handlesFor(true), body: answer.Body, alive: alive, cancel: cancel}
	if !isSuccess(answer.StatusCode) {
		s.Close()
		return nil, c.refusedOpening(t, answer)
	}
	s.lines = bufio.NewScanner(answer.Body)
	s.lines.Buffer(nil, maxDataBytes)
	return s, nil
}

// Read returns the data of the next event.
func (s *Stream) Read() ([]byte, error) {
	data, err := s.nextEvent()
	hidden := s.client.hidden(s.target.opened...)
	if err != nil {
		return nil, hidden.failure(fmt.Errorf("the event stream ended: %w", err))
	}
	data = s.client.conceal(data, s.handles, hidden)
	if s.client.cfg.Trace {
		s.client.trace(hidden, "received", s.target.address.Host, data)
	}
	return data, nil
}

func (s *Stream) nextEvent() ([]byte, error) {
	var data []byte // each line so far, and a newline
	for s.lines.Scan() {
		s.alive()
		line := bytes.TrimPrefix(s.lines.Bytes(), []byte("\uFEFF"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch {
		case len(line) == 0 && len(data) > 1:
			return data[:len(data)-1], nil
		case len(line) == 0:
			data = nil
		case string(field) != "data":
		case len(data)+len(value) > maxDataBytes:
			return nil, errors.New("an event is too large")
		default:
			data = append(append(data, bytes.TrimPrefix(value, []byte(" "))...), '\n')
		}
	}
	return nil, cmp.Or(s.lines.Err(), io.EOF)
}

// Close ends the stream.
func (s *Stream) Close() {
	s.cancel()
	s.body.Close()
}

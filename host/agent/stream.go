package agent

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Bounds on what an agent sends. One event can hold a generated image.
const (
	maxEvent = 16 << 20
	maxBody  = 128 << 20
	maxParts = 10_000 // texts and tool calls that are remembered for a second request
)

var (
	errEventTooLarge = failf(sayFailed, "the agent sent an event of more than %d MiB", maxEvent>>20)
	errBodyTooLarge  = failf(sayTooLong, "the agent sent more than %d MiB for one answer", maxBody>>20)
	errTooManyParts  = failf(sayTooLong, "the agent sent more than %d messages and tool calls for one answer", maxParts)

	// errEnd is how a decoder says that the stream has nothing more to tell.
	errEnd = errors.New("end of the stream")
)

// eventReader reads server-sent events whose data is JSON. Their names and ids are not needed,
// since every protocol repeats the type in the data.
type eventReader struct {
	lines *bufio.Reader
	long  []byte // a line that did not fit the buffer
	data  []byte
}

// lineSize holds a usual delta. The connection has the larger buffer.
const lineSize = 1 << 10

var lineReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, lineSize) }}

// readEvents gives a dialogue each event until it returns an error or the stream ends. It returns
// errEnd for the marker [DONE].
func readEvents(stream io.Reader, talk dialogue) error {
	quick, _ := talk.(repetitive)
	r := eventReader{lines: lineReaders.Get().(*bufio.Reader)}
	r.lines.Reset(stream)
	defer func() {
		r.lines.Reset(nil)
		lineReaders.Put(r.lines)
	}()
	for {
		data, err := r.next()
		atEnd := errors.Is(err, io.EOF)
		switch {
		case err != nil && !atEnd:
			return err
		case data == "[DONE]":
			return errEnd
		case quick != nil && quick.takeRepeat(data):
		case gjson.Valid(data):
			if err := talk.event(gjson.Parse(data)); err != nil {
				return err
			}
		case data != "" && atEnd:
			return errBrokeOff
		case data != "":
			return failf(sayFailed, "the agent sent an event that is not JSON; check protocol and baseUrl")
		}
		if atEnd {
			return nil
		}
	}
}

// next returns the next event's data. The last comes with io.EOF if no blank line follows it.
func (r *eventReader) next() (string, error) {
	r.data = r.data[:0]
	for {
		line, err := r.line()
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch string(field) {
		case "data", "\ufeffdata":
			r.data = append(append(r.data, value...), '\n')
		case "error": // llama.cpp's own field
			return "", reported(gjson.ParseBytes(value))
		}
		if len(r.data) > maxEvent {
			return "", errEventTooLarge
		}
		if len(line) == 0 || err != nil {
			return view(bytes.TrimSpace(r.data)), err
		}
	}
}

func (r *eventReader) line() ([]byte, error) {
	line, err := r.lines.ReadSlice('\n')
	if err != nil {
		r.long = append(r.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) {
			if len(r.long) > maxEvent {
				return nil, errEventTooLarge
			}
			line, err = r.lines.ReadSlice('\n')
			r.long = append(r.long, line...)
		}
		line = r.long
	}
	return bytes.TrimRight(line, "\r\n"), err
}

// hasLine reports whether a line can be had without waiting.
func (r *eventReader) hasLine() bool {
	buffered, _ := r.lines.Peek(r.lines.Buffered())
	return bytes.IndexByte(buffered, '\n') >= 0
}

// readDocument reads a body that is one JSON value.
func readDocument(body io.Reader) (gjson.Result, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxEvent+1))
	switch {
	case err != nil:
		return gjson.Result{}, err
	case len(data) > maxEvent:
		return gjson.Result{}, errEventTooLarge
	case !gjson.ValidBytes(data):
		return gjson.Result{}, failf(sayFailed, "the response is not valid JSON; check protocol and baseUrl")
	}
	return gjson.ParseBytes(data), nil
}

// view reads bytes as a string without copying them, which saves an allocation for every delta.
func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// keep copies a part of an event, so that it outlives the buffer.
func keep(value gjson.Result) gjson.Result { return gjson.Parse(strings.Clone(value.Raw)) }

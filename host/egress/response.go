package egress

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
)

// spareBuffers hold responses. Most platforms echo the whole message in the answer to each edit.
var spareBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(buffer *bytes.Buffer) {
	const worthKeeping = 64 << 10
	if buffer.Cap() <= worthKeeping {
		buffer.Reset()
		spareBuffers.Put(buffer)
	}
}

// readAtMost reads a response's body into a buffer, and returns what that then holds.
func readAtMost(into *bytes.Buffer, answer *http.Response, limit int64) ([]byte, error) {
	if answer.Body == http.NoBody {
		return []byte{}, nil
	}
	if answer.ContentLength <= limit {
		into.Grow(int(answer.ContentLength) + 1 + bytes.MinRead) // an unknown length is -1
		if _, err := into.ReadFrom(io.LimitReader(answer.Body, limit+1)); err != nil {
			return nil, fmt.Errorf("the answer broke off: %w", err)
		}
	}
	if max(answer.ContentLength, int64(into.Len())) > limit {
		return nil, denied("the response is larger than %d bytes", limit)
	}
	return into.Bytes(), nil
}

// save keeps the file in a response, and returns what is left for the plugin.
func (s *Scope) save(data []byte, path string) (rest []byte, err error) {
	if path == "" {
		s.Saved = data
		return nil, nil
	}
	encoded := gjson.GetBytes(data, literal(path))
	if encoded.Type != gjson.String {
		return data, nil
	}
	switch file, err := base64.StdEncoding.DecodeString(encoded.Str); {
	case err != nil:
		return nil, denied("the response's %s is not base64", path)
	case int64(len(file)) > s.SaveLimit:
		return nil, denied("the file is larger than %d bytes", s.SaveLimit)
	default:
		s.Saved = file
		return nil, nil
	}
}

func (e *Error) response() *abi.Response { return &abi.Response{Failure: e.Failure, Detail: e.Detail} }

// respond picks what the plugin asked for from data that is already scrubbed.
func respond(req *abi.Request, answer *http.Response, data []byte, hidden secrets) *abi.Response {
	response := &abi.Response{Status: uint32(answer.StatusCode)}
	for _, name := range req.PickHeaders {
		value := ""
		if http.CanonicalHeaderKey(name) != "Set-Cookie" { // a credential that no manifest names
			value = hidden.text(answer.Header.Get(name))
		}
		response.Headers = append(response.Headers, value)
	}
	if len(req.Pick) == 0 {
		response.Body = data
	}
	size := 0
	for _, path := range req.Pick {
		value := hidden.text(pick(data, path))
		if size += len(value); size > maxDataBytes {
			return hidden.failure(denied("the picked values are larger than %d bytes", maxDataBytes)).response()
		}
		response.Picked = append(response.Picked, value)
	}
	return response
}

func isSuccess(status int) bool { return status/100 == 2 }

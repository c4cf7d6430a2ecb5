package sdk

import (
	"slices"

	"github.com/openclawd/openclawd/abi"
)

const hexDigits = "0123456789ABCDEF"

var jsonHeaders = []*abi.Pair{{Name: "Content-Type", Value: "application/json; charset=utf-8"}}

// Request builds a call to one of the manifest's endpoints. The body may be nil.
func Request(endpoint, method, path string, body *JSON) *abi.Request {
	request := &abi.Request{Endpoint: endpoint, Method: method, Path: path}
	if body != nil {
		request.Headers, request.Body = slices.Clone(jsonHeaders), body.Parts()
	}
	return request
}

// Get builds a GET with a query of alternating names and values, less those that are empty.
func Get(endpoint, path string, query ...string) *abi.Request {
	return &abi.Request{Endpoint: endpoint, Method: "GET", Path: path, Query: Pairs(query...)}
}

// Path joins segments into a request's path, and percent-encodes each so that an id stays one segment.
func Path(segments ...string) string {
	path := make([]byte, 0, 96)
	for _, segment := range segments {
		path = append(path, '/')
		for _, b := range []byte(segment) {
			if unreserved(b) {
				path = append(path, b)
			} else {
				path = append(path, '%', hexDigits[b>>4], hexDigits[b&15])
			}
		}
	}
	return string(path)
}

func unreserved(b byte) bool {
	letter := 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
	return letter || '0' <= b && b <= '9' || b == '-' || b == '.' || b == '_' || b == '~' || b == '@'
}

// Pairs builds a query, headers or a filter from alternating names and values. It leaves out
// pairs whose value is empty.
func Pairs(namesAndValues ...string) []*abi.Pair {
	var pairs []*abi.Pair
	for pair := range slices.Chunk(namesAndValues, 2) {
		if pair[1] != "" {
			pairs = append(pairs, &abi.Pair{Name: pair[0], Value: pair[1]})
		}
	}
	return pairs
}

// Field is a field of a multipart form.
func Field(name, value string) *abi.FormField {
	return &abi.FormField{Name: name, Value: []*abi.Part{{Literal: []byte(value)}}}
}

// FileField is a field of a multipart form that holds the action's file.
func FileField(name string, file *abi.File) *abi.FormField {
	value := []*abi.Part{{Slot: abi.Part_SLOT_FILE}}
	return &abi.FormField{Name: name, Value: value, FileName: file.GetName(), ContentType: file.GetContentType()}
}

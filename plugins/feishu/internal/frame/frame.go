// Package frame reads and writes the protobuf messages of Feishu's websocket.
package frame

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// The methods of a frame.
const (
	Control = 0
	Data    = 1
)

// Frame is one message on the socket.
type Frame struct {
	SeqID, LogID, Service, Method uint64
	Headers                       []Header
	Payload                       []byte
	// others holds the fields that an acknowledgement need only give back.
	others []byte
}

// Header is one of a frame's headers.
type Header struct{ Key, Value string }

const (
	headersField = 5
	payloadField = 8
)

// numbers returns the fields 1 to 4, which every frame must have.
func (f *Frame) numbers() []*uint64 { return []*uint64{&f.SeqID, &f.LogID, &f.Service, &f.Method} }

// Header returns a header's value, or nothing.
func (f *Frame) Header(key string) string {
	for _, header := range f.Headers {
		if header.Key == key {
			return header.Value
		}
	}
	return ""
}

// Bytes encodes the frame.
func (f *Frame) Bytes() []byte {
	var data []byte
	for i, number := range f.numbers() {
		data = protowire.AppendVarint(protowire.AppendTag(data, protowire.Number(i+1), protowire.VarintType), *number)
	}
	for _, header := range f.Headers {
		data = appendBytes(data, headersField, appendBytes(appendBytes(nil, 1, []byte(header.Key)), 2, []byte(header.Value)))
	}
	return append(appendBytes(data, payloadField, f.Payload), f.others...)
}

func appendBytes(data []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(data, field, protowire.BytesType), value)
}

// Parse decodes a frame.
func Parse(data []byte) (*Frame, error) {
	f := &Frame{}
	numbers := f.numbers()
	var headerErr error
	err := eachField(data, func(field protowire.Number, whole, value []byte) {
		switch {
		case int(field) <= len(numbers):
			*numbers[field-1], _ = protowire.ConsumeVarint(value)
		case field == headersField:
			headerErr = errors.Join(headerErr, f.addHeader(value))
		case field == payloadField:
			f.Payload = value
		default:
			f.others = append(f.others, whole...)
		}
	})
	return f, errors.Join(err, headerErr)
}

func (f *Frame) addHeader(data []byte) error {
	texts := map[protowire.Number]string{}
	err := eachField(data, func(field protowire.Number, _, value []byte) { texts[field] = string(value) })
	f.Headers = append(f.Headers, Header{texts[1], texts[2]})
	return err
}

// eachField visits each field whole, and its value without tag or length.
func eachField(data []byte, visit func(field protowire.Number, whole, value []byte)) error {
	for len(data) > 0 {
		field, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return protowire.ParseError(size)
		}
		_, _, tagSize := protowire.ConsumeTag(data)
		value := data[tagSize:size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		visit(field, data[:size], value)
		data = data[size:]
	}
	return nil
}

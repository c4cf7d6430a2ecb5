// Package ledger is the stored form of a turn: its inputs, from which the reply machine can be
// rebuilt, and what is known of each message on the platform.
package ledger

import (
	"fmt"
	"slices"
)

// Append adds a record to an encoded log.
func Append(log []byte, record *Record) []byte {
	one := Log{Records: []*Record{record}}
	size := one.SizeVT()
	log = slices.Grow(log, size)[:len(log)+size]
	_, _ = one.MarshalToSizedBufferVT(log) // fails only without room
	return log
}

// Read decodes a log.
func Read(log []byte) ([]*Record, error) {
	var decoded Log
	if err := decoded.UnmarshalVT(log); err != nil {
		return nil, fmt.Errorf("the turn's stored records are damaged: %w", err)
	}
	return decoded.Records, nil
}

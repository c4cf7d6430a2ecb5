package store

import (
	"encoding/binary"
	"errors"
)

// A commit is one JetStream message that holds entries of many turns, each as
//
//	flags, the length of the turn's id, the id, the length of the data, the data
//
// with flags as one byte and lengths as varints. An append that is larger than maxEntryBytes
// spans several entries, and counts only once its last has been stored.
const (
	maxCommitBytes = 512 << 10
	maxEntryBytes  = 256 << 10
)

// The flags of an entry.
const (
	continuesAppend = 1 << iota // it is not the first of its append
	endsAppend                  // it is the last
	finishesTurn
)

type entry struct {
	flags byte
	turn  string
	data  []byte
}

func (e entry) appendTo(commit []byte) []byte {
	commit = append(commit, e.flags)
	commit = append(binary.AppendUvarint(commit, uint64(len(e.turn))), e.turn...)
	return append(binary.AppendUvarint(commit, uint64(len(e.data))), e.data...)
}

var errDamaged = errors.New("a commit of the journal is damaged")

func readEntries(commit []byte) ([]entry, error) {
	var entries []entry
	for len(commit) > 0 {
		turn, rest, turnOK := cutField(commit[1:])
		data, rest, dataOK := cutField(rest)
		if !turnOK || !dataOK {
			return nil, errDamaged
		}
		entries = append(entries, entry{flags: commit[0], turn: string(turn), data: data})
		commit = rest
	}
	return entries, nil
}

func cutField(data []byte) (field, rest []byte, ok bool) {
	length, size := binary.Uvarint(data)
	if size <= 0 || length > uint64(len(data)-size) {
		return nil, nil, false
	}
	end := size + int(length)
	return data[size:end], data[end:], true
}

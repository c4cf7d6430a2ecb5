package plugin

import (
	"encoding/binary"
	"fmt"

	"github.com/openclawd/openclawd/abi"
)

const (
	// maxFields bounds what an answer decodes to: an empty message takes two bytes on the wire and
	// some hundred in memory.
	maxFields      = 1 << 17
	maxNesting     = 8 // of the ABI's messages
	maxDetailRunes = 2000
)

func encode(frame *abi.HostFrame) []byte {
	return marshal(&abi.HostBatch{Frames: []*abi.HostFrame{frame}})
}

func marshal(message interface{ MarshalVT() ([]byte, error) }) []byte {
	encoded, _ := message.MarshalVT() // no value of the ABI's types fails to encode
	return encoded
}

func decodeAnswer(encoded []byte) (*abi.PluginBatch, error) {
	if len(encoded) > abi.MaxBatchBytes {
		return nil, fmt.Errorf("its answer has %d bytes, and the limit is %d", len(encoded), abi.MaxBatchBytes)
	}
	if len(encoded) > 2*maxFields && countFields(encoded, maxNesting) > maxFields {
		return nil, fmt.Errorf("its answer has more than %d fields", maxFields)
	}
	var answer abi.PluginBatch
	if err := answer.UnmarshalVT(encoded); err != nil {
		return nil, fmt.Errorf("its answer is not a PluginBatch: %w", err)
	}
	return &answer, nil
}

// countFields counts a message's length-delimited fields, and those inside them. It knows no
// schema, so it reads on into strings for as long as they pass for messages.
func countFields(message []byte, depth int) (count int) {
	const varint, fixed64, delimited, fixed32 = 0, 1, 2, 5
	for depth > 0 && len(message) > 0 {
		var tag, size uint64
		switch tag, message = cutVarint(message); tag & 7 {
		case varint:
			_, message = cutVarint(message)
		case fixed64:
			size = 8
		case fixed32:
			size = 4
		case delimited:
			size, message = cutVarint(message)
		}
		if size > uint64(len(message)) {
			break
		}
		if tag&7 == delimited {
			count += 1 + countFields(message[:size], depth-1)
		}
		message = message[size:]
	}
	return count
}

// cutVarint ignores overflow, so that it reads whatever the decoder may.
func cutVarint(data []byte) (value uint64, rest []byte) {
	for i, b := range data {
		value |= uint64(b&0x7f) << (7 * min(i, binary.MaxVarintLen64))
		if b < 0x80 {
			return value, data[i+1:]
		}
	}
	return value, nil
}

// checked returns a plugin's result if it keeps to the ABI, and otherwise a refusal in its place.
func checked(result *abi.Result) *abi.Result {
	if _, known := abi.Outcome_name[int32(result.Outcome)]; !known {
		return breach("returned the unknown outcome %d", result.Outcome)
	}
	largest := max(len(result.Message.GetCheckpoint()), len(result.MovedTo.GetCheckpoint()), len(result.Listening.GetCheckpoint()))
	for _, event := range result.Listening.GetEvents() {
		largest = max(largest, len(event.Conversation.GetCheckpoint()))
	}
	if largest > abi.MaxCheckpointBytes {
		return breach("returned a checkpoint of %d bytes, over the limit of %d", largest, abi.MaxCheckpointBytes)
	}
	if len(result.Detail) > maxDetailRunes {
		result.Detail = fmt.Sprintf("%.*s", maxDetailRunes, result.Detail)
	}
	return result
}

func breach(format string, args ...any) *abi.Result {
	return refused("the plugin " + fmt.Sprintf(format, args...) + ", which its author must fix")
}

func refused(detail string) *abi.Result {
	return &abi.Result{Outcome: abi.Outcome_OUTCOME_REFUSED, Detail: detail}
}

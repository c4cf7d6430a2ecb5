// Command liar is a plugin without the SDK. It answers an operation with the bytes in its checkpoint.
package main

import "github.com/openclawd/openclawd/abi"

func answer(encoded []byte) []byte {
	var batch abi.HostBatch
	if err := batch.UnmarshalVT(encoded); err != nil {
		panic(err)
	}
	lie := batch.Frames[0].GetOperation().GetCheckpoint()
	if string(lie) == "too much" {
		return make([]byte, abi.MaxBatchBytes+1)
	}
	return lie
}

//go:build wasip1

package serve

import (
	"slices"
	"unsafe"

	"github.com/openclawd/openclawd/sdk"
)

var (
	instance *sdk.Instance
	// The host holds addresses in these between calls, so they must stay reachable.
	inbox, outbox []byte
)

// Main does nothing in a WASM module, which the host drives through its exports.
func Main() {}

//go:wasmexport openclawd_buffer
func buffer(size uint32) unsafe.Pointer {
	inbox = slices.Grow(inbox[:0], int(size))
	return unsafe.Pointer(unsafe.SliceData(inbox))
}

//go:wasmexport openclawd_exchange
func exchange(size uint32) uint64 {
	if instance == nil {
		instance = sdk.NewInstance(registeredFactory())
	}
	var err error
	if outbox, err = instance.Exchange(inbox[:size]); err != nil {
		panic(err)
	}
	address := uintptr(unsafe.Pointer(unsafe.SliceData(outbox)))
	return uint64(address)<<32 | uint64(len(outbox))
}

//go:build wasip1

package main

import "unsafe"

var data []byte

func main() {}

//go:wasmexport openclawd_buffer
func buffer(size uint32) unsafe.Pointer {
	data = make([]byte, size)
	return unsafe.Pointer(unsafe.SliceData(data))
}

//go:wasmexport openclawd_exchange
func exchange(uint32) uint64 {
	data = answer(data)
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data))))<<32 | uint64(len(data))
}

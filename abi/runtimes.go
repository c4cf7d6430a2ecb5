package abi

import "time"

// An instance that passes one of these is stopped and replaced.
const (
	// MaxExchangeCPU is the processor time for starting, and for answering one batch.
	MaxExchangeCPU = time.Second
	// MaxExchangeWait is how long a process may take over one batch, whatever it is doing.
	MaxExchangeWait = 5 * time.Second
)

// A WASM plugin exports its memory and two functions. For each exchange the host calls
// ExportBuffer, writes the HostBatch there, calls ExportExchange and reads the PluginBatch.
//
// It may import functions of wasi_snapshot_preview1 and nothing else. Clocks, randomness and
// writes to stdout and stderr work; there are no files, sockets, arguments or environment, and
// poll_oneoff returns at once. It may use all of WebAssembly 2.0 except SIMD, and except ref.func
// inside a function.
const (
	// ExportMemory is the plugin's linear memory.
	ExportMemory = "memory"
	// ExportBuffer is (size: i32) -> i32: the address of size bytes that the host may write.
	ExportBuffer = "openclawd_buffer"
	// ExportExchange is (size: i32) -> i64. It handles the batch of that size in the buffer, and
	// returns address << 32 | size of its answer, which must stay in place until the next call.
	ExportExchange = "openclawd_exchange"
	// ExportInitialize is optional: () -> (), called once before anything else.
	ExportInitialize = "_initialize"
)

// A process plugin is a hashicorp/go-plugin gRPC server of protocol version [Version]. It serves
// one bidirectional stream, on which it answers each HostBatch with one PluginBatch:
//
//	service Plugin { rpc Exchange(stream HostBatch) returns (stream PluginBatch); }
const (
	// CookieKey names the environment variable, set to CookieValue, that tells a plugin it was
	// started by a host and not by hand.
	CookieKey   = "OPENCLAWD_PLUGIN"
	CookieValue = "channel"

	ProcessService = "openclawd.abi.v1.Plugin"
	ProcessMethod  = "Exchange"
)

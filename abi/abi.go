// Package abi is the wire contract between the host and a channel plugin.
//
// The host sends a [HostBatch] and the plugin answers with a [PluginBatch], the same on both
// runtimes. A plugin does no I/O and holds no credentials: it asks for HTTP calls with a
// [Request], and the host makes those that the plugin's manifest allows.
package abi

// Version is the ABI that this package describes. A manifest names the one it was written for.
const Version = 1

// Limits on what a plugin returns. Passing one fails the operation.
const (
	MaxBatchBytes      = 8 << 20  // one encoded batch, in either direction
	MaxCheckpointBytes = 64 << 10 // each checkpoint
	MaxRequests        = 64       // HTTP calls in one operation
)

// PlainFormat is the [Content] format of text that is sent without any markup.
const PlainFormat = "plain"

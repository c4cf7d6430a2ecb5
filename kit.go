// Package openclawd holds the sources that a plugin is built against, so that the binary can hand
// them to a plugin's author. The daemon is in cmd/openclawd.
package openclawd

import "embed"

// Kit has the folders abi and sdk, their licence, and the module files that pin what they import.
//
//go:embed abi sdk LICENSE go.mod go.sum
var Kit embed.FS

//go:build embedwasm

package plugins

import "embed"

// Only make sets the tag, right after it has built the modules, so a stale one is never embedded.
//
//go:embed build/*.wasm
var modules embed.FS

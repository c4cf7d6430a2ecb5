//go:build !unix

package oldkeys

import "github.com/google/renameio/v2/maybe"

// replace gives a file new content, as atomically as the system allows.
func replace(file string, content []byte) error { return maybe.WriteFile(file, content, 0o600) }

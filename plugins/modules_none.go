//go:build !embedwasm

package plugins

import "embed"

var modules embed.FS

//go:build !embedwasm

package plugins

var modules map[string]string

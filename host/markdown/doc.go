// Package markdown parses, heals, cuts and renders the Markdown that a model writes.
// It is pure: it does no I/O and knows no clock and no platform.
package markdown

// Package oldkeys turns the keys of OpenClaw's earlier configs into today's, in decoded values and
// in a file's text. The rest of the host knows only the new spelling.
package oldkeys

import (
	"slices"
	"strings"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
)

// rule says what one old key of a channel or an account means.
type rule struct {
	from, to string
	plugins  []string       // those for which it holds; empty for all
	when     func(any) bool // the values for which it holds; nil for all
	values   map[any]any    // values that are now written differently
	flat     bool           // a third party's plugin may still use it
}

// rules are in order of precedence: of two old keys with the same meaning the first wins, and a
// new key beats both.
var rules = []rule{
	{from: "chunkMode", to: "streaming.chunkMode", flat: true},
	{from: "blockStreaming", to: "streaming.block.enabled", flat: true, values: map[any]any{"on": true, "off": false}},
	{from: "blockStreamingCoalesce", to: "streaming.block.coalesce", flat: true},
	{from: "draftChunk", to: "streaming.preview.chunk", flat: true},

	{from: "streaming", to: "streaming.mode", when: is[string]},
	{
		from: "streamMode", to: "streaming.mode", plugins: []string{"slack"},
		values: map[any]any{"replace": "partial", "append": "block", "status_final": "progress"},
	},
	{from: "streamMode", to: "streaming.mode"},
	{from: "streaming", to: "streaming.mode", when: is[bool], values: map[any]any{true: "partial", false: "off"}},

	{from: "nativeStreaming", to: "streaming.nativeTransport", plugins: []string{"slack"}},
	{from: "streaming.c2cStreamApi", to: "streaming.nativeTransport", plugins: []string{"qqbot"}},
	{from: "streaming", to: "streaming.nativeTransport", plugins: []string{"slack", "qqbot"}, when: is[bool]},
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

// applies reports whether the rule holds for a plugin's key with this value.
func (r rule) applies(plugin string, value any) bool {
	return value != nil && (r.plugins == nil || slices.Contains(r.plugins, plugin)) && (r.when == nil || r.when(value))
}

// convert returns a value as it is written today, and whether that differs.
func (r rule) convert(value any) (converted any, differs bool) {
	switch v := value.(type) {
	case string:
		converted, differs = r.values[strings.ToLower(v)]
	case bool:
		converted, differs = r.values[v]
	}
	if !differs {
		return value, false
	}
	return converted, true
}

// IsOld reports whether a name is an old key on every channel, so that no plugin can have it for its own.
func IsOld(name string) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.plugins == nil && tomldoc.Split(r.from)[0] == name })
}

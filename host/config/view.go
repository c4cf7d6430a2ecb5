package config

import (
	"iter"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config/keys"
)

// entry is a key as it was written in one place.
type entry struct {
	key   *keys.Key
	level keys.Level
	place Place
	value any // nil if it could not be decoded
	// unresolved is then what was written, such as a reference to a variable that is not set.
	unresolved string
}

// layer is the keys of one table.
type layer struct {
	level   keys.Level
	path    toml.Key
	entries map[string]*entry
}

// view answers what each key is at one point of the config. It is the one precedence.
type view struct {
	layers   []*layer           // nearest first
	manifest *manifest.Manifest // nil outside a channel
}

// entries yields every entry that stands for a key, nearest first.
func (v view) entries(key *keys.Key) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for _, layer := range v.layers {
			// Names are unique only within a level: a plugin's baseUrl is not its agent's.
			names := [...]string{key.Name, key.Twin}
			if key.Levels&layer.level == 0 {
				names = [...]string{key.Inherits, ""}
			}
			for _, name := range names {
				if e := layer.entries[name]; e != nil && !yield(e) {
					return
				}
			}
		}
	}
}

// find returns the entry that decides a key, or nil.
func (v view) find(key *keys.Key) *entry {
	for e := range v.entries(key) {
		return e
	}
	return nil
}

// get returns a key's effective value: the nearest or the default, held to its cap. It is nil for none.
func (v view) get(key *keys.Key) any {
	value := v.uncapped(key)
	if n, isInteger := value.(int); isInteger {
		if limit, _ := v.capOf(key); limit < n {
			return limit
		}
	}
	return value
}

func (v view) uncapped(key *keys.Key) any {
	if e := v.find(key); e != nil && e.value != nil {
		return e.value
	}
	switch {
	case key.DefaultFrom != "":
		return v.get(keys.Named(key.DefaultFrom))
	case key == modeKey && !canPreview(v.manifest):
		return "off"
	default:
		return key.Default
	}
}

// capOf returns the most that an integer key can be, and what says so.
func (v view) capOf(key *keys.Key) (limit int, by string) {
	switch {
	case key.Cap != "":
		return v.integer(key.Cap), key.Cap
	case key == limitKey:
		return v.manifest.Formats[v.manifest.Messages.Format].Limit, "the platform"
	default:
		return keys.MaxInteger, ""
	}
}

// The keys whose values depend on the platform.
var (
	modeKey  = keys.Named("streaming.mode")
	limitKey = keys.Named("textChunkLimit")
)

func canPreview(m *manifest.Manifest) bool {
	return m.Messages.Edit || m.Messages.Append || m.Stream != nil
}

// written returns the nearest entry of the host's key with this name, or nil.
func (v view) written(name string) *entry { return v.find(keys.Named(name)) }

// typed returns the effective value of the host's key with this name, or the type's zero.
func typed[T any](v view, name string) T {
	value, _ := v.get(keys.Named(name)).(T)
	return value
}

func (v view) text(name string) string   { return typed[string](v, name) }
func (v view) flag(name string) bool     { return typed[bool](v, name) }
func (v view) integer(name string) int   { return typed[int](v, name) }
func (v view) list(name string) []string { return typed[[]string](v, name) }

func (v view) milliseconds(name string) time.Duration {
	return time.Duration(v.integer(name)) * time.Millisecond
}

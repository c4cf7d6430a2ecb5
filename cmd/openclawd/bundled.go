package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/openclawd/openclawd/plugins"
	"github.com/openclawd/openclawd/sdk/serve"
)

// bundled hands the host the plugins that are built into this binary.
type bundled struct{}

func (bundled) Names() []string                { return slices.Sorted(maps.Keys(plugins.Adapters)) }
func (bundled) Manifest(name string) []byte    { return plugins.Manifest(name) }
func (bundled) Wasm(name string) []byte        { return plugins.Wasm(name) }
func (bundled) Arguments(name string) []string { return []string{"adapter", name} }

// adapterCommand is how the daemon runs a bundled plugin as a child of itself.
type adapterCommand struct {
	Name string `arg:""`
}

func (c *adapterCommand) Run() error {
	adapter := plugins.Adapters[c.Name]
	if adapter == nil {
		return usageError{fmt.Errorf("no plugin %q is bundled", c.Name)}
	}
	serve.Process(adapter)
	return nil
}

// Package catalog reads a config together with the plugins that it can use: those built into the
// binary, and those dropped into the plugins directory. It runs no plugin code.
package catalog

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
)

// Bundled is the set of plugins that are built into the binary.
type Bundled interface {
	Names() []string
	Manifest(name string) []byte
	// Wasm is nil in a binary without modules.
	Wasm(name string) []byte
	// Arguments make this binary serve the plugin as a process.
	Arguments(name string) []string
}

// Loaded is a config and its plugins.
type Loaded struct {
	Config *config.Config
	// Packages has every usable plugin by name. A bundled one has its code only if an account runs it.
	Packages map[string]*plugin.Package

	bundled  Bundled
	offline  bool
	previous map[string]*plugin.Package
}

// Load reads a config file, or for "" the built-in config. Offline, it needs no secrets.
// A bad config's error is config.Problems.
func Load(file string, bundled Bundled, offline bool) (*Loaded, error) {
	return (&Loaded{bundled: bundled, offline: offline}).load(file)
}

// Again reads the same files anew.
func (l *Loaded) Again() (*Loaded, error) {
	return (&Loaded{bundled: l.bundled, offline: l.offline, previous: l.Packages}).load(l.Config.File)
}

func (l *Loaded) load(file string) (_ *Loaded, err error) {
	l.Packages = map[string]*plugin.Package{}
	for _, name := range l.bundled.Names() {
		if l.Packages[name], err = l.bundledPackage(name); err != nil {
			return nil, fmt.Errorf("the bundled plugin %s: %w", name, err)
		}
	}
	if l.Config, err = config.Load(file, config.Options{Plugins: l.installed, Offline: l.offline}); err != nil {
		return nil, err
	}
	l.previous = nil
	if !l.offline {
		err = l.addBundledCode()
	}
	return l, err
}

func (l *Loaded) bundledPackage(name string) (*plugin.Package, error) {
	if known := l.previous[name]; known != nil {
		return known, nil
	}
	source := l.bundled.Manifest(name)
	parsed, err := manifest.Parse(source)
	return &plugin.Package{Manifest: parsed, Source: source, Bundled: true}, err
}

func (l *Loaded) addBundledCode() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, tenant := range l.Config.Tenants {
		for _, account := range tenant.Accounts {
			if p := l.Packages[account.Plugin]; p.Bundled && p.Command == nil {
				p.Wasm, p.Command = l.bundled.Wasm(account.Plugin), append([]string{self}, l.bundled.Arguments(account.Plugin)...)
			}
		}
	}
	return nil
}

func (l *Loaded) installed(config.Plugins) map[string]config.Plugin {
	installed := map[string]config.Plugin{}
	for name, p := range l.Packages {
		installed[name] = config.Plugin{Manifest: p.Manifest, Bundled: p.Bundled}
	}
	return installed
}

// Warnings lists what the operator should know and what did not stop the config from loading.
func (l *Loaded) Warnings() []string {
	var warnings []string
	for _, warning := range l.Config.Warnings {
		warnings = append(warnings, warning.String())
	}
	return warnings
}

// Files lists the files and folders whose change calls for [Loaded.Again].
func (l *Loaded) Files() []string { return l.Config.Files }

// Preview returns the default tenant's account of a channel, such as "telegram" or "telegram/work",
// whether or not it is configured. It needs no credentials.
func (l *Loaded) Preview(channel string) (*config.Account, error) {
	name, _, _ := strings.Cut(channel, "/")
	for _, account := range l.Config.Tenants[0].Accounts {
		if account.Channel == name {
			name = account.Plugin
			break
		}
	}
	p := l.Packages[name]
	if p == nil {
		return nil, fmt.Errorf("there is no channel %q; the plugins are %s", name, strings.Join(slices.Sorted(maps.Keys(l.Packages)), ", "))
	}
	return l.Config.Preview(channel, config.Plugin{Manifest: p.Manifest, Bundled: p.Bundled})
}

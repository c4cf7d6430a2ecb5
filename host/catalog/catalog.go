// Package catalog reads a config together with the plugins that it can use: those built into the
// binary, and those dropped into the plugins directory. It runs no plugin code.
package catalog

import (
	"errors"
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
	*Inventory
	Config *config.Config
	// Packages has every usable plugin by name. A bundled one has its code only if an account runs it.
	Packages map[string]*plugin.Package
	// Waiting has the accounts whose plugin is installed and may not run yet. They are left out of
	// Config, so that one plugin does not keep the others from starting.
	Waiting []*config.Account

	offline   bool
	sandboxed *sandboxed
}

// Load reads a config file, or for "" the built-in config. Offline, it needs no secrets.
// A bad config's error is config.Problems. failures are as for [Loaded.Again].
func Load(file string, bundled Bundled, offline bool, failures ...*plugin.Error) (*Loaded, error) {
	nothing := &Loaded{Inventory: &Inventory{bundled: bundled}, Config: &config.Config{File: file}, offline: offline}
	nothing.sandboxed = &sandboxed{packages: map[string]*plugin.Package{}}
	return nothing.Again(failures...)
}

// Again reads the same files anew. A drop-in that is in use stays if its replacement is unusable.
// failures name those whose new code has just been tried, and did not start.
func (l *Loaded) Again(failures ...*plugin.Error) (_ *Loaded, err error) {
	next := &Loaded{Packages: map[string]*plugin.Package{}, offline: l.offline, sandboxed: l.sandboxed}
	for _, name := range l.bundled.Names() {
		if next.Packages[name], err = l.bundledPackage(name); err != nil {
			return nil, fmt.Errorf("the bundled plugin %s: %w", name, err)
		}
	}
	installed := func(settings config.Plugins) map[string]config.Plugin {
		next.Inventory = scan(l.Config.File, settings, l.bundled)
		next.addDropIns(l, failures)
		return next.manifests()
	}
	if next.Config, err = config.Load(l.Config.File, config.Options{Plugins: installed, Offline: l.offline}); err != nil {
		return nil, next.explain(err)
	}
	if err := next.holdBack(l); err != nil {
		return nil, err
	}
	if !l.offline {
		err = next.addBundledCode()
	}
	return next, err
}

func (l *Loaded) bundledPackage(name string) (*plugin.Package, error) {
	if known := l.Packages[name]; known != nil {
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
	for _, account := range l.accounts() {
		if p := l.Packages[account.Plugin]; p.Bundled && p.Command == nil {
			p.Wasm, p.Command = l.bundled.Wasm(account.Plugin), append([]string{self}, l.bundled.Arguments(account.Plugin)...)
		}
	}
	return nil
}

func (l *Loaded) addDropIns(previous *Loaded, failures []*plugin.Error) {
	for _, d := range l.dropIns {
		running := previous.Packages[d.Name]
		same := running != nil && d.Package != nil && running.Digest() == d.Package.Digest()
		for _, failure := range failures {
			if failure.Plugin == d.Name && d.Err == nil && !same {
				d.Err = failure.Err
			}
		}
		switch {
		case errors.Is(d.Err, errBundledName):
		case d.Err == nil && same:
			d.Package, l.Packages[d.Name] = running, running // one copy of the code is enough
		case d.Err == nil:
			l.Packages[d.Name] = d.Package
		case !same && len(previous.Users(d.Name)) > 0: // the same code has lost its approval, and must stop
			d.kept, l.Packages[d.Name] = running, running
		}
	}
}

// manifests also has those of plugins that may not run, since a manifest is only data.
func (l *Loaded) manifests() map[string]config.Plugin {
	known := map[string]config.Plugin{}
	for _, d := range l.dropIns {
		if d.Package != nil && d.Package.Manifest.Name == d.Name {
			known[d.Name] = config.Plugin{Manifest: d.Package.Manifest}
		}
	}
	for name, p := range l.Packages {
		known[name] = config.Plugin{Manifest: p.Manifest, Bundled: p.Bundled}
	}
	return known
}

// explain gives the real reason where the config found no plugin because its folder is broken.
func (l *Loaded) explain(err error) error {
	problems, listed := errors.AsType[config.Problems](err)
	if !listed || l.Inventory == nil {
		return err
	}
	for i, problem := range problems {
		for _, d := range l.dropIns {
			if problem.Message == fmt.Sprintf("there is no plugin %q", d.Name) {
				problems[i].Message, problems[i].Fix = d.problem(), l.fix(d)
			}
		}
	}
	return problems
}

// holdBack moves accounts to Waiting. It refuses to trade one that is running for one that must wait.
func (l *Loaded) holdBack(previous *Loaded) error {
	waits := func(a *config.Account) bool { return l.Packages[a.Plugin] == nil }
	for _, account := range l.accounts() {
		if !waits(account) {
			continue
		}
		l.Waiting = append(l.Waiting, account)
		onAnother := func(a *config.Account) bool { return fullID(a) == fullID(account) && a.Plugin != account.Plugin }
		if slices.ContainsFunc(previous.accounts(), onAnother) {
			d := l.dropIn(account.Plugin)
			return config.Problems{{Kind: config.Invalid, Place: config.Place{File: l.Config.File}, Message: d.problem(), Fix: l.fix(d)}}
		}
	}
	for _, tenant := range l.Config.Tenants {
		tenant.Accounts = slices.DeleteFunc(tenant.Accounts, waits)
	}
	return nil
}

func (l *Loaded) accounts() []*config.Account {
	var all []*config.Account
	for _, tenant := range l.Config.Tenants {
		all = append(all, tenant.Accounts...)
	}
	return all
}

// BundledModules lists the bundled plugins that an account runs as WASM.
func (l *Loaded) BundledModules() (packages []*plugin.Package) {
	for _, account := range l.accounts() {
		p := l.Packages[account.Plugin]
		if p.Bundled && p.Wasm != nil && account.Runtime != plugin.Process && !slices.Contains(packages, p) {
			packages = append(packages, p)
		}
	}
	return packages
}

// Users names the accounts that run a plugin.
func (l *Loaded) Users(plugin string) []string { return usersAmong(l.accounts(), plugin) }

func usersAmong(accounts []*config.Account, plugin string) []string {
	var ids []string
	for _, account := range accounts {
		if account.Plugin == plugin {
			ids = append(ids, fullID(account))
		}
	}
	return ids
}

func fullID(a *config.Account) string {
	if a.Tenant == config.DefaultName {
		return a.ID()
	}
	return a.ID() + " of the tenant " + a.Tenant
}

// Warnings lists what the operator should know and what did not stop the config from loading.
func (l *Loaded) Warnings() []string {
	var warnings []string
	for _, warning := range l.Config.Warnings {
		warnings = append(warnings, warning.String())
	}
	if l.unreadable != nil {
		warnings = append(warnings, "the plugins directory cannot be read: "+l.unreadable.Error())
	}
	for _, d := range l.dropIns {
		if d.Err == nil {
			continue
		}
		warning := d.problem()
		if d.kept != nil {
			warning += "; the version that was running keeps serving"
		} else if waiting := usersAmong(l.Waiting, d.Name); waiting != nil {
			warning += "; waiting for it: " + strings.Join(waiting, ", ")
		}
		warnings = append(warnings, warning+"; "+l.fix(d))
	}
	return warnings
}

// Files lists the files and folders whose change calls for [Loaded.Again]. It looks into the plugins
// directory each time, so it also has what has arrived since.
func (l *Loaded) Files() []string { return slices.Concat(l.Config.Files, l.files()) }

// Preview returns the default tenant's account of a channel, such as "telegram" or "telegram/work",
// whether or not it is configured. It needs no credentials, and no approval of the plugin.
func (l *Loaded) Preview(channel string) (*config.Account, error) {
	name, _, _ := strings.Cut(channel, "/")
	for _, account := range slices.Concat(l.accounts(), l.Waiting) {
		if account.Tenant == config.DefaultName && account.Channel == name {
			name = account.Plugin
			break
		}
	}
	known := l.manifests()
	if p, found := known[name]; found {
		return l.Config.Preview(channel, p)
	}
	if d := l.dropIn(name); d != nil {
		return nil, errors.New(d.problem())
	}
	return nil, fmt.Errorf("there is no channel %q; the plugins are %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
}

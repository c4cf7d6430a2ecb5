package catalog

import (
	"sync"

	"github.com/openclawd/openclawd/host/plugin"
)

// Sandboxed returns a plugin with its WASM code, for an account that the config does not have, or
// nil if it may not run. A bundled one's code is read when it is first asked for, and outlasts reloads.
func (l *Loaded) Sandboxed(name string) *plugin.Package {
	p := l.Packages[name]
	if p == nil || !p.Bundled {
		return p
	}
	l.sandboxed.Lock()
	defer l.sandboxed.Unlock()
	if l.sandboxed.packages[name] == nil {
		l.sandboxed.packages[name] = &plugin.Package{Manifest: p.Manifest, Source: p.Source, Wasm: l.bundled.Wasm(name), Bundled: true}
	}
	return l.sandboxed.packages[name]
}

type sandboxed struct {
	sync.Mutex
	packages map[string]*plugin.Package
}

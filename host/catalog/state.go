package catalog

import (
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/dropin"
)

// Plugin is the state of one plugin, for the operator. Of a folder that cannot be read it has only
// the name and the problem. A drop-in's title and version are a stranger's text.
type Plugin struct {
	Name        string             `json:"name"`
	Bundled     bool               `json:"bundled"`
	Title       string             `json:"title,omitempty"`
	Version     string             `json:"version,omitempty"`
	Digest      string             `json:"digest,omitempty"`
	Runtimes    []string           `json:"runtimes,omitempty"`
	Permissions dropin.Permissions `json:"permissions,omitzero"`
	// SignedBy is the id of the trusted key whose signature stood in for approval.
	SignedBy string `json:"signedBy,omitempty"`
	// Wider lists what it asks for beyond the version that was approved.
	Wider []string `json:"wider,omitempty"`

	// Problem says why it cannot be used, and is empty if it can. Fix says what to do.
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
	// Serving is the digest of an earlier version that the daemon keeps running in its place.
	Serving string `json:"serving,omitempty"`
}

// Plugins returns the bundled plugins and then the drop-ins, each by name. It hashes all their code.
func (v *Inventory) Plugins() []Plugin {
	var all []Plugin
	for _, name := range v.bundled.Names() {
		p := &plugin.Package{Source: v.bundled.Manifest(name), Wasm: v.bundled.Wasm(name), Bundled: true}
		var err error
		if p.Manifest, err = manifest.Parse(p.Source); err != nil {
			all = append(all, Plugin{Name: name, Bundled: true, Problem: err.Error()})
			continue
		}
		all = append(all, Describe(p))
	}
	for _, d := range v.dropIns {
		var state Plugin
		if d.Package != nil {
			state = Describe(d.Package)
		}
		state.Name, state.SignedBy, state.Wider = d.Name, d.SignedBy, d.Wider
		if d.Err != nil {
			state.Problem, state.Fix = d.problem(), v.fix(d)
		}
		if d.kept != nil {
			state.Serving = d.kept.Digest()
		}
		all = append(all, state)
	}
	return all
}

// Describe returns what can be said of a package by itself.
func Describe(p *plugin.Package) Plugin {
	m := p.Manifest
	state := Plugin{
		Name: m.Name, Bundled: p.Bundled, Title: m.Title, Version: m.Version, Digest: p.Digest(), Permissions: dropin.PermissionsOf(p),
	}
	if len(p.Wasm) > 0 {
		state.Runtimes = append(state.Runtimes, plugin.Wasm)
	}
	if len(p.Native) > 0 || p.Bundled {
		state.Runtimes = append(state.Runtimes, plugin.Process)
	}
	return state
}

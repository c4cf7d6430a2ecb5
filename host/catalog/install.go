package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/dropin"
)

var errNoDirectory = errors.New("plugins are installed beside a config file: create openclawd.toml, which may be empty, or give --config")

// Consider says what installing a package would mean, or why it cannot be installed.
func (v *Inventory) Consider(p *plugin.Package) (Plugin, error) {
	offer := Describe(p)
	if v.Directory.Path == "" {
		return offer, errNoDirectory
	}
	if v.isBundled(offer.Name) {
		return offer, fmt.Errorf("a bundled plugin is called %s: give this one another name in its %s", offer.Name, manifest.FileName)
	}
	if installed := v.dropIn(offer.Name); installed != nil && installed.Err == nil {
		offer.Wider = offer.Permissions.Beyond(dropin.PermissionsOf(installed.Package))
	}
	return offer, nil
}

// Install puts a package that [Inventory.Consider] accepted in the plugins directory, and approves it.
// The folder appears whole, and until the approval follows a daemon keeps the version that it has.
func (v *Inventory) Install(p *plugin.Package) error {
	return v.withScratch(func(scratch string) error {
		fresh, old := filepath.Join(scratch, "new"), filepath.Join(scratch, "old")
		if err := writePackage(fresh, p); err != nil {
			return err
		}
		folder := filepath.Join(v.Directory.Path, p.Manifest.Name)
		if err := os.Rename(folder, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.Rename(fresh, folder); err != nil {
			_ = os.Rename(old, folder) // there may have been none
			return err
		}
		return v.Directory.Approve(p)
	})
}

// writePackage writes the bytes that were shown to the operator, whatever has become of their files.
func writePackage(folder string, p *plugin.Package) error {
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	for name, content := range map[string][]byte{manifest.FileName: p.Source, dropin.WasmFile: p.Wasm, dropin.NativeFile: p.Native} {
		if len(content) == 0 {
			continue
		}
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Unapproved returns a drop-in that needs only the operator's approval, or nil if it has that.
func (v *Inventory) Unapproved(name string) (*dropin.Entry, error) {
	d, err := v.find(name)
	switch {
	case err != nil || d.Err == nil:
		return nil, err
	case !errors.Is(d.Err, dropin.ErrNotApproved):
		return nil, errors.New(d.problem())
	}
	return &d.Entry, nil
}

// Remove deletes a drop-in and its approval. Of a folder that is linked in, it deletes the link.
func (v *Inventory) Remove(name string) error {
	if _, err := v.find(name); err != nil {
		return err
	}
	return v.withScratch(func(scratch string) error {
		if err := os.Rename(filepath.Join(v.Directory.Path, name), filepath.Join(scratch, name)); err != nil {
			return err
		}
		return v.Directory.Revoke(name)
	})
}

func (v *Inventory) find(name string) (*dropIn, error) {
	switch d := v.dropIn(name); {
	case d != nil:
		return d, nil
	case v.isBundled(name):
		return nil, fmt.Errorf("%s is bundled, and not a drop-in", name)
	case v.Directory.Path == "":
		return nil, errNoDirectory
	default:
		return nil, fmt.Errorf("there is no plugin %q in %s", name, v.Directory.Path)
	}
}

// withScratch lends a hidden folder, from which a rename reaches the plugins directory.
func (v *Inventory) withScratch(use func(folder string) error) error {
	if err := os.MkdirAll(v.Directory.Path, 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(v.Directory.Path, ".scratch-")
	if err != nil {
		return err
	}
	return errors.Join(use(scratch), os.RemoveAll(scratch))
}

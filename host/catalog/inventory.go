package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/dropin"
)

var errBundledName = errors.New("a bundled plugin has that name, and stays in use")

// Inventory is the plugins that a config could use, whether or not it does.
type Inventory struct {
	// Directory has no path under the built-in config, which takes no drop-ins.
	Directory dropin.Directory

	configFile string
	bundled    Bundled
	dropIns    []*dropIn
	unreadable error
}

type dropIn struct {
	dropin.Entry
	kept *plugin.Package // the earlier version that serves in its place
}

// Survey finds a config's plugins. Only its [plugins] table has to be right, since the rest may
// be waiting for the very plugin that is about to be installed.
func Survey(file string, bundled Bundled) (*Inventory, error) {
	var found *Inventory
	_, err := config.Load(file, config.Options{Plugins: func(settings config.Plugins) map[string]config.Plugin {
		found = scan(file, settings, bundled)
		return nil
	}})
	if found == nil {
		return nil, err
	}
	problems, _ := errors.AsType[config.Problems](err)
	problems = slices.DeleteFunc(problems, func(p config.Problem) bool { return !strings.HasPrefix(p.Key, "plugins") })
	if len(problems) > 0 {
		return nil, problems
	}
	return found, found.unreadable
}

func scan(file string, settings config.Plugins, bundled Bundled) *Inventory {
	v := &Inventory{Directory: dropin.Directory{Path: settings.Dir, TrustedKeys: settings.TrustedKeys}, configFile: file, bundled: bundled}
	if settings.Dir == "" {
		return v
	}
	var entries []dropin.Entry
	entries, v.unreadable = v.Directory.Scan()
	for _, entry := range entries {
		if v.isBundled(entry.Name) {
			entry.Err = errBundledName
		}
		v.dropIns = append(v.dropIns, &dropIn{Entry: entry})
	}
	return v
}

func (v *Inventory) isBundled(name string) bool { return slices.Contains(v.bundled.Names(), name) }

func (v *Inventory) dropIn(name string) *dropIn {
	if i := slices.IndexFunc(v.dropIns, func(d *dropIn) bool { return d.Name == name }); i >= 0 {
		return v.dropIns[i]
	}
	return nil
}

// files has each folder's files whether or not they exist, so that their arrival is seen.
func (v *Inventory) files() []string {
	root := v.Directory.Path
	if root == "" {
		return nil
	}
	// What cannot be listed has been reported by the scan.
	folders, _ := os.ReadDir(root)
	approvals, _ := fs.Glob(os.DirFS(root), ".*/*.json")
	paths := []string{root}
	for _, folder := range folders {
		for _, name := range []string{manifest.FileName, dropin.WasmFile, dropin.NativeFile, dropin.SignatureFile} {
			paths = append(paths, filepath.Join(root, folder.Name(), name))
		}
	}
	for _, approval := range approvals {
		paths = append(paths, filepath.Join(root, approval))
	}
	return paths
}

// problem says on one line why the plugin cannot be used.
func (d *dropIn) problem() string {
	return fmt.Sprintf("the plugin %q cannot be used: %s", d.Name, strings.ReplaceAll(d.Err.Error(), "\n", "; "))
}

func (v *Inventory) fix(d *dropIn) string {
	switch {
	case errors.Is(d.Err, dropin.ErrNotApproved):
		return "run: " + v.command("approve "+d.Name)
	case errors.Is(d.Err, errBundledName):
		return `give it another name, and choose it with a channel's key "plugin"`
	default:
		return "install it again with: " + v.command("install FOLDER")
	}
}

var plainWord = regexp.MustCompile(`^[\w./:\\-]+$`)

// command is a plugin command that works on this config from any folder.
func (v *Inventory) command(arguments string) string {
	file, _ := filepath.Abs(v.configFile) // it has just been read by that name
	if !plainWord.MatchString(file) {
		file = "'" + strings.ReplaceAll(file, "'", `'\''`) + "'"
	}
	return "openclawd plugin " + arguments + " --config " + file
}

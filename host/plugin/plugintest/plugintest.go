// Package plugintest builds plugins for tests and runs them on the real runtimes.
//
// Builds and machine code are kept under [os.UserCacheDir], so only a changed plugin costs time.
// Importing the package calls [plugin.RunHelper], so a test needs no TestMain.
package plugintest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/plugin"
)

func init() { plugin.RunHelper() }

// Runtimes lists both runtimes, for a test to range over.
var Runtimes = []string{plugin.Wasm, plugin.Process}

// builds holds a func() ([]byte, error) for each folder and runtime.
var builds sync.Map

// Package builds the main package in dir, such as "../../plugins/mychat/cmd", for one runtime.
// The manifest is the plugin.toml in dir or in its parent. The package is the caller's own, and is
// marked as bundled.
func Package(t testing.TB, dir, runtime string) *plugin.Package {
	t.Helper()
	dir, err := filepath.Abs(dir)
	check(t, err)
	source, err := os.ReadFile(filepath.Join(dir, manifest.FileName))
	if os.IsNotExist(err) {
		source, err = os.ReadFile(filepath.Join(dir, "..", manifest.FileName))
	}
	check(t, err)
	p := &plugin.Package{Source: source, Bundled: true}
	p.Manifest, err = manifest.Parse(source)
	check(t, err)

	_, code := built(t, dir, runtime)
	if runtime == plugin.Wasm {
		p.Wasm = code
	} else {
		p.Native = code
	}
	return p
}

// Program builds the main package in dir, such as a simulator's, and returns the executable's path.
func Program(t testing.TB, dir string) string {
	t.Helper()
	dir, err := filepath.Abs(dir)
	check(t, err)
	path, _ := built(t, dir, plugin.Process)
	return path
}

func built(t testing.TB, dir, runtime string) (path string, code []byte) {
	t.Helper()
	key := fmt.Sprintf("%x.%s", sha256.Sum256([]byte(dir)), runtime)
	path = filepath.Join(cacheDir(t, "builds"), key)
	once, _ := builds.LoadOrStore(key, sync.OnceValues(func() ([]byte, error) { return build(dir, runtime, path) }))
	code, err := once.(func() ([]byte, error))()
	check(t, err)
	return path, code
}

// build always writes to the same file, which go leaves alone if it is up to date.
func build(dir, runtime, output string) ([]byte, error) {
	lock := flock.New(output + ".lock") // other packages' tests run at the same time
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()

	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", output)
	cmd.Dir = dir
	if runtime == plugin.Wasm {
		cmd.Args = append(cmd.Args, "-buildmode=c-shared", "-trimpath")
		cmd.Env = append(cmd.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	}
	if complaint, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building %s: %w\n%s", dir, err, complaint)
	}
	return os.ReadFile(output)
}

// CacheDir is the compile cache that all tests share, for [plugin.Options].
func CacheDir(t testing.TB) string { return cacheDir(t, "compiled") }

// Loader returns a loader on the shared cache, which is closed when the test ends.
func Loader(t testing.TB) *plugin.Loader {
	t.Helper()
	loader, err := plugin.NewLoader(plugin.Options{CacheDir: CacheDir(t)})
	check(t, err)
	t.Cleanup(loader.Close)
	return loader
}

// Open returns a supervisor of the package for an account with these settings. It logs to the test.
func Open(t testing.TB, p *plugin.Package, settings map[string]string) *plugin.Supervisor {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	supervisor, err := Loader(t).Open(context.Background(), p, "", &abi.Account{Settings: settings}, log)
	check(t, err)
	return supervisor
}

func cacheDir(t testing.TB, name string) string {
	t.Helper()
	root, err := os.UserCacheDir()
	check(t, err)
	dir := filepath.Join(root, "openclawd-test", name)
	check(t, os.MkdirAll(dir, 0o700))
	return dir
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

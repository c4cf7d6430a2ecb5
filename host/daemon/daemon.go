// Package daemon puts a host in service: its state directory, log, listeners, reloads and shutdown.
package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/cluster"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/hosting"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/store"
)

// DrainTimeout is how long running turns may take to finish at shutdown. It fits the 30 seconds
// that supervisors usually allow.
const DrainTimeout = 20 * time.Second

// gcPercent replaces Go's 100 once the daemon has started. Open turns keep much and allocate little,
// so collecting twice as often costs almost no CPU and saves an eighth of the memory.
const gcPercent = 50

// Options say how to run.
type Options struct {
	ConfigFile string // empty for the built-in config
	StateDir   string
	Listen     string // replaces the config's api.listen
	Bundled    catalog.Bundled
	Log        io.Writer
	// Reload asks for the config to be read again, as a change to its files does.
	Reload <-chan os.Signal
}

type daemon struct {
	Options
	log    *slog.Logger
	output *logOutput
	host   *host.Host
	hosted *hosting.Registry
	files  *watcher
	token  string // the API's, for when the config has none
	// first is the config at the start, of which some settings last until the end.
	first *config.Config
	// loaded is the config that is serving.
	loaded atomic.Pointer[catalog.Loaded]
}

// Run serves until ctx ends, and then drains. A bad config's error is config.Problems.
func Run(ctx context.Context, opts Options) error {
	loaded, err := catalog.Load(opts.ConfigFile, opts.Bundled, false)
	if err != nil {
		return err
	}
	d := &daemon{Options: opts, first: loaded.Config}
	d.log, d.output = newLog(opts.Log, loaded.Config)
	// Starting may take seconds, and an edit during them must not be missed.
	d.files = newWatcher(d.log, loaded.Files)
	defer d.files.close()
	if err := d.run(ctx, loaded); err != nil && ctx.Err() == nil {
		return d.output.withoutSecrets(err)
	}
	return nil
}

func (d *daemon) run(ctx context.Context, loaded *catalog.Loaded) error {
	dir, err := store.Lock(d.StateDir)
	if err != nil {
		return err
	}
	defer dir.Unlock()
	loader, err := plugin.NewLoader(plugin.Options{
		CacheDir: cacheDir(d.StateDir), Logger: d.log, AllowUnconfined: loaded.Config.Plugins.AllowUnconfined,
	})
	if err != nil {
		return err
	}
	defer loader.Close()
	started := loader.Preload(ctx, loaded.BundledModules()) // while the store waits for the disk
	defer started()
	opened, err := store.Open(ctx, dir, loaded.Config.Store.URL, store.Access(loaded.Config.Store)...)
	if err != nil {
		return err
	}
	defer opened.Close()
	node, err := cluster.New(ctx, opened, d.log)
	if err != nil {
		return err
	}
	if d.host, err = host.New(ctx, host.Options{Store: opened, Loader: loader, Cluster: node, Log: d.log}); err != nil {
		return err
	}
	return d.serve(ctx, loaded, started)
}

func (d *daemon) serve(ctx context.Context, loaded *catalog.Loaded, started func()) error {
	// The ports are taken first, so that a clash is found before any platform is called.
	listeners, err := d.listen(loaded.Config)
	if err != nil {
		return err
	}
	defer listeners.close()
	defer d.drain(ctx)
	if d.token, err = d.apiToken(ctx); err != nil {
		return fmt.Errorf("keeping the API's token: %w", err)
	}
	again := func(failures ...*plugin.Error) (*catalog.Loaded, error) {
		return catalog.Load(d.ConfigFile, d.Bundled, false, failures...)
	}
	if err := d.applyUsable(ctx, loaded, again); err != nil {
		return fmt.Errorf("starting: %w", err)
	}
	started()
	if d.hosted, err = hosting.Open(ctx, d.host, termsOf(d.loaded.Load())); err != nil {
		return err
	}
	defer d.hosted.Close()
	if err := listeners.serve(ctx); err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	d.reloadUntil(ctx)
	return nil
}

func (d *daemon) drain(ctx context.Context) {
	if ctx.Err() != nil {
		d.log.Info("shutting down once the running turns have finished", "within", DrainTimeout.String())
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), DrainTimeout)
	defer cancel()
	if d.host.Cluster != nil {
		d.host.Cluster.Leave(ctx)
	}
	d.host.Shutdown(ctx)
}

// cacheDir is for compiled plugins. It is the user's, so that a new state directory starts warm
// and a backup holds no machine code; a service without a home has it in its state directory.
func cacheDir(stateDir string) string {
	if root, err := os.UserCacheDir(); err == nil {
		if dir := filepath.Join(root, "openclawd", "compiled"); os.MkdirAll(dir, 0o700) == nil {
			return dir
		}
	}
	return filepath.Join(stateDir, "cache")
}

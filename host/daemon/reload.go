package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/config"
)

// settle is how long files must be left alone before they are read, so that a save is seen whole.
const settle = 200 * time.Millisecond

// reloadUntil reads the config again whenever it is asked to or its files change, until ctx ends.
func (d *daemon) reloadUntil(ctx context.Context) error {
	files, err := newWatcher()
	if err != nil {
		return err
	}
	defer files.close()
	var settled <-chan time.Time
	for {
		files.watch(d.loaded.Load())
		select {
		case <-ctx.Done():
			return nil
		case <-files.changed:
			settled = time.After(settle)
		case <-settled:
			d.reload(ctx)
		case <-d.Reload:
			d.reload(ctx)
		}
	}
}

func (d *daemon) reload(ctx context.Context) {
	previous := d.loaded.Load()
	loaded, err := previous.Again()
	if err == nil {
		err = d.apply(ctx, loaded)
	}
	if err == nil {
		d.warnOfRestart(previous.Config, loaded.Config)
		d.log.Info("reloaded the config")
		return
	}
	const kept = "the previous config keeps serving"
	problems, listed := errors.AsType[config.Problems](err)
	if !listed {
		d.log.Error(kept, "error", err)
	}
	for _, problem := range problems {
		d.log.Error(kept, "error", problem.String())
	}
}

// apply puts a config in service, and logs those of its warnings that are new.
func (d *daemon) apply(ctx context.Context, loaded *catalog.Loaded) error {
	d.output.learnSecrets(loaded.Config)
	if err := d.host.Apply(ctx, loaded.Config, loaded.Packages); err != nil {
		return err
	}
	d.output.setLevel(loaded.Config)
	logged := map[string]bool{}
	if previous := d.loaded.Swap(loaded); previous != nil {
		for _, warning := range previous.Warnings() {
			logged[warning] = true
		}
	}
	for _, warning := range loaded.Warnings() {
		if !logged[warning] {
			d.log.Warn(warning)
		}
	}
	return nil
}

// warnOfRestart names the changed settings that are only read at the start.
func (d *daemon) warnOfRestart(before, after *config.Config) {
	for key, changed := range map[string]bool{
		"api.listen":              before.API.Listen != after.API.Listen,
		"webhooks.listen":         before.Webhooks.Listen != after.Webhooks.Listen,
		"store.url":               before.Store != after.Store,
		"log.json":                before.Log.JSON != after.Log.JSON,
		"plugins.allowUnconfined": before.Plugins.AllowUnconfined != after.Plugins.AllowUnconfined,
	} {
		if changed {
			d.log.Warn("this change takes effect at the next start", "key", key)
		}
	}
}

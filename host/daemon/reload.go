package daemon

import (
	"context"
	"errors"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/hosting"
	"github.com/openclawd/openclawd/host/plugin"
)

// reloadUntil reads the config again whenever it is asked to or its files change, until ctx ends.
func (d *daemon) reloadUntil(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.files.changed:
		case <-d.Reload:
		}
		if err := d.reload(ctx); ctx.Err() == nil {
			d.logReload(err)
		}
	}
}

func (d *daemon) reload(ctx context.Context) error {
	serving := d.loaded.Load()
	loaded, err := serving.Again()
	if err != nil {
		d.files.watch(func() []string { return slices.Concat(serving.Files(), awaitedFiles(err)) })
		return err
	}
	d.files.watch(loaded.Files)
	if err := d.applyUsable(ctx, loaded, serving.Again); err != nil {
		return err
	}
	d.hosted.Reload(termsOf(d.loaded.Load()))
	return nil
}

// applyUsable applies a config, reading it again without each drop-in whose code does not start.
// Such a plugin would otherwise hold up every other change.
func (d *daemon) applyUsable(ctx context.Context, loaded *catalog.Loaded, again func(...*plugin.Error) (*catalog.Loaded, error)) error {
	failures := map[string]*plugin.Error{}
	for {
		err := d.apply(ctx, loaded)
		failure, ofPlugin := errors.AsType[*plugin.Error](err)
		if !ofPlugin || failure.Party != plugin.Author || failures[failure.Plugin] != nil {
			return err
		}
		failures[failure.Plugin] = failure
		if loaded, err = again(slices.Collect(maps.Values(failures))...); err != nil {
			return err
		}
	}
}

func termsOf(loaded *catalog.Loaded) hosting.Terms {
	return hosting.Terms{Config: loaded.Config, Plugin: loaded.Sandboxed}
}

// awaitedFiles are the secret files for want of which a config was refused.
func awaitedFiles(err error) (files []string) {
	problems, _ := errors.AsType[config.Problems](err)
	for _, problem := range problems {
		if problem.Awaits != "" {
			files = append(files, problem.Awaits)
		}
	}
	return files
}

func (d *daemon) logReload(err error) {
	const kept = "the previous config keeps serving"
	switch problems, listed := errors.AsType[config.Problems](err); {
	case listed:
		for _, problem := range problems {
			d.log.Error(kept, "error", problem.String())
		}
	case err != nil:
		d.log.Error(kept, "error", err)
	default:
		d.warnOfRestart(d.first, d.loaded.Load().Config)
		d.log.Info("reloaded the config")
	}
}

// apply puts a config in service, and logs those of its warnings that are new.
func (d *daemon) apply(ctx context.Context, loaded *catalog.Loaded) error {
	// An agent that reads the state directory must not repeat the token in a chat.
	operator := loaded.Config.Tenants[0]
	operator.Secrets = append(operator.Secrets, d.token)
	d.output.learnSecrets(loaded.Config)
	if err := d.host.Apply(ctx, loaded.Config, loaded.Packages); err != nil {
		return err
	}
	d.output.setLevel(loaded.Config)
	// Compiling a plugin leaves tens of megabytes that an idle daemon would be slow to give back.
	time.AfterFunc(time.Second, debug.FreeOSMemory)
	logged := map[string]bool{}
	if previous := d.loaded.Swap(loaded); previous != nil {
		for _, warning := range warningsOf(previous) {
			logged[warning] = true
		}
	}
	for _, warning := range warningsOf(loaded) {
		if !logged[warning] {
			d.log.Warn(warning)
		}
	}
	return nil
}

func warningsOf(loaded *catalog.Loaded) []string {
	warnings := loaded.Warnings()
	if len(loaded.Waiting) == 0 && len(loaded.Config.Hosting.Keys) == 0 {
		if advice, idle := loaded.Config.WithoutChannels(); idle {
			warnings = append(warnings, advice.String())
		}
	}
	return warnings
}

// warnOfRestart names the changed settings that are only read at the start.
func (d *daemon) warnOfRestart(before, after *config.Config) {
	changed := map[string]bool{
		"api.listen":              before.API.Listen != after.API.Listen && d.Listen == "",
		"webhooks.listen":         before.Webhooks.Listen != after.Webhooks.Listen,
		"store":                   before.Store != after.Store,
		"log.format":              before.Log.JSON != after.Log.JSON,
		"plugins.allowUnconfined": before.Plugins.AllowUnconfined != after.Plugins.AllowUnconfined,
	}
	for _, key := range slices.Sorted(maps.Keys(changed)) {
		if changed[key] {
			d.log.Warn("this change takes effect at the next start", "key", key)
		}
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/store"
)

type backupCommand struct {
	daemonFlags
	File string `arg:"" help:"The file to write. An earlier backup of that name is replaced once the new one is whole."`
}

// backupReport describes a backup that was written or restored.
type backupReport struct {
	File    string    `json:"file"`
	TakenAt time.Time `json:"takenAt"`
}

func (c *backupCommand) Run(ctx context.Context, env *environment) error {
	if err := checkReplaceable(c.File); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(c.File), ".backup-*") // with mode 0600
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", c.File, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := errors.Join(c.write(ctx, env, file), file.Sync(), file.Close()); err != nil {
		return err
	}
	backup, err := store.OpenBackup(file.Name())
	if err != nil {
		return err
	}
	backup.Close()
	if err := os.Rename(file.Name(), c.File); err != nil {
		return err
	}
	return c.client(env).report(backupReport{c.File, backup.TakenAt()}, []string{"Wrote " + c.File + "."})
}

// checkReplaceable keeps a slip of the hand from replacing a file that is no backup, such as the config.
func checkReplaceable(name string) error {
	if info, err := os.Stat(name); err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	earlier, err := store.OpenBackup(name)
	if err != nil {
		return fmt.Errorf("%w, so it is not replaced: remove it, or choose another name", err)
	}
	earlier.Close()
	return nil
}

// write reads the store itself or, while a daemon holds it, asks that.
func (c *backupCommand) write(ctx context.Context, env *environment, file *os.File) error {
	if c.URL != "" {
		return c.download(ctx, env, file)
	}
	state, err := c.stateDir()
	if err != nil {
		return err
	}
	if err := checkEmbedded(env); err != nil {
		return err
	}
	if !store.Exists(state) {
		return fmt.Errorf("the state directory %s holds no store; give --state", state)
	}
	dir, err := store.Lock(state)
	if errors.Is(err, store.ErrInUse) {
		return c.download(ctx, env, file)
	}
	if err != nil {
		return err
	}
	defer dir.Unlock()
	opened, err := store.Open(ctx, dir, "")
	if err != nil {
		return err
	}
	defer opened.Close()
	return opened.Backup(ctx, file)
}

func (c *backupCommand) download(ctx context.Context, env *environment, file *os.File) error {
	response, err := c.client(env).send(ctx, http.MethodGet, "/v1/backup", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(file, response.Body)
	return err
}

// checkEmbedded refuses a config whose store is elsewhere, as the state directory's would be stale or unused.
func checkEmbedded(env *environment) error {
	loaded, err := env.loadOffline()
	if err != nil {
		return err
	}
	unresolved := slices.ContainsFunc(loaded.Config.Warnings, func(p config.Problem) bool { return p.Key == "store.url" })
	if unresolved || loaded.Config.Store.URL != "" {
		return store.ErrExternal
	}
	return nil
}

type restoreCommand struct {
	stateFlag
	JSON bool   `help:"Print JSON."`
	File string `arg:"" help:"A file that backup wrote."`
}

func (c *restoreCommand) Run(ctx context.Context, env *environment) error {
	state, err := c.stateDir()
	if err != nil {
		return err
	}
	restore := func(b *store.Backup) error { return b.Restore(ctx, state) }
	if err := checkEmbedded(env); errors.Is(err, store.ErrExternal) {
		loaded, err := catalog.Load(env.configFile(), bundled{}, false) // this time with the secrets, of which the URL is one
		if err != nil {
			return err
		}
		restore = func(b *store.Backup) error { return b.RestoreExternal(ctx, loaded.Config.Store) }
		state = "the servers of store.url"
	} else if err != nil {
		return err
	}
	backup, err := store.OpenBackup(c.File)
	if err != nil {
		return err
	}
	defer backup.Close()
	if err := restore(backup); err != nil {
		return err
	}
	if c.JSON {
		return env.printJSON(backupReport{c.File, backup.TakenAt()})
	}
	_, err = fmt.Fprintf(env.stdout, "Restored the state of %s into %s.\n", localTime(backup.TakenAt()), state)
	return err
}

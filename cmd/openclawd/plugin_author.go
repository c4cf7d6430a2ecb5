package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/plugin/dropin"
	"github.com/openclawd/openclawd/internal/scaffold"
	"github.com/openclawd/openclawd/plugins"
)

type pluginNewCommand struct {
	Name   string `arg:"" help:"The channel's name in the config, such as mychat."`
	Folder string `arg:"" optional:"" help:"Where to write it. Default: ./NAME."`
}

func (c *pluginNewCommand) Run(env *environment) error {
	if plugins.Adapters[c.Name] != nil {
		return usageError{fmt.Errorf("a bundled plugin is called %s, so choose another name", c.Name)}
	}
	folder := cmp.Or(c.Folder, c.Name)
	if err := scaffold.Write(folder, c.Name); err != nil {
		return err
	}
	fmt.Fprintf(env.stdout, "Wrote the plugin %s. Next:\n\n  cd %s\n  openclawd plugin build\n  openclawd plugin test\n", c.Name, folder)
	return nil
}

type pluginBuildCommand struct {
	Native bool   `help:"Also build plugin.bin, for the process runtime on this system."`
	Folder string `arg:"" default:"." help:"The plugin's folder, with its main package in cmd."`
}

func (c *pluginBuildCommand) Run(ctx context.Context, env *environment) error {
	for _, needed := range []string{manifest.FileName, "cmd"} {
		if _, err := os.Stat(filepath.Join(c.Folder, needed)); err != nil {
			return fmt.Errorf("this builds a Go plugin laid out as by \"openclawd plugin new\": %w", err)
		}
	}
	// Code of an earlier build would otherwise be tested and installed as if it were this one's.
	for _, stale := range []string{dropin.WasmFile, dropin.NativeFile} {
		if err := os.Remove(filepath.Join(c.Folder, stale)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	err := c.compile(ctx, env, dropin.WasmFile, "c-shared", "GOOS=wasip1", "GOARCH=wasm")
	if err == nil && c.Native {
		err = c.compile(ctx, env, dropin.NativeFile, "exe", "CGO_ENABLED=0")
	}
	if err != nil {
		return err
	}
	p, err := dropin.Load(c.Folder)
	if err != nil {
		return err
	}
	fmt.Fprintf(env.stdout, "Built %s %s\n", p.Manifest.Name, p.Digest())
	return nil
}

// compile leaves out paths and version control, so that the same source gives the same digest.
func (c *pluginBuildCommand) compile(ctx context.Context, env *environment, output, mode string, variables ...string) error {
	build := exec.CommandContext(ctx, "go", "build", "-buildmode", mode, "-trimpath", "-buildvcs=false", "-ldflags", "-s -w")
	build.Args = append(build.Args, "-o", output, "./cmd")
	build.Dir, build.Stdout, build.Stderr = c.Folder, env.stderr, env.stderr
	build.Env = append(build.Environ(), variables...)
	if err := build.Run(); err != nil {
		return fmt.Errorf("building %s with Go: %w", output, err)
	}
	return nil
}

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/dropin"
)

// consent is how the operator agrees to a plugin.
type consent struct {
	Yes bool `short:"y" help:"Agree without being asked."`
}

// obtain shows a plugin that can be loaded, and fails unless the operator agrees to it.
func (c consent) obtain(ctx context.Context, env *environment, p *plugin.Package, offer catalog.Plugin) error {
	if err := tryLoading(ctx, p); err != nil {
		return err
	}
	printPlugin(env.stdout, offer)
	fmt.Fprintln(env.stdout)
	if c.Yes {
		return nil
	}
	fmt.Fprint(env.stdout, "Allow this? [y/N] ")
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(env.stdin).ReadString('\n') // no answer is a no
		answered <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
	case answer := <-answered:
		if answer == "y" || answer == "yes" {
			return nil
		}
	}
	return errors.New("nothing was changed; to agree, answer y or give --yes")
}

// tryLoading compiles a plugin as the daemon would, and runs none of it.
func tryLoading(ctx context.Context, p *plugin.Package) error {
	cache, err := os.MkdirTemp("", "openclawd-trial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)
	// Whether a process can be confined is for the machine that runs it to say.
	loader, err := plugin.NewLoader(plugin.Options{CacheDir: cache, AllowUnconfined: true})
	if err != nil {
		return err
	}
	defer loader.Close()
	_, err = loader.Open(ctx, p, "", &abi.Account{}, nil)
	return err
}

type pluginInstallCommand struct {
	consent
	Folder string `arg:"" default:"." help:"The built plugin's folder."`
}

func (c *pluginInstallCommand) Run(ctx context.Context, env *environment) error {
	inventory, err := env.inventory()
	if err != nil {
		return err
	}
	p, err := dropin.Load(c.Folder)
	if err != nil {
		return err
	}
	offer, err := inventory.Consider(p)
	if err != nil {
		return err
	}
	if err := c.obtain(ctx, env, p, offer); err != nil {
		return err
	}
	if err := inventory.Install(p); err != nil {
		return err
	}
	fmt.Fprintf(env.stdout, "Installed %s in %s. A running daemon picks it up by itself.\n", offer.Name, inventory.Directory.Path)
	return nil
}

type pluginApproveCommand struct {
	consent
	Name string `arg:"" help:"The name of its folder in the plugins directory."`
}

func (c *pluginApproveCommand) Run(ctx context.Context, env *environment) error {
	inventory, err := env.inventory()
	if err != nil {
		return err
	}
	entry, err := inventory.Unapproved(c.Name)
	if err != nil {
		return err
	}
	if entry == nil {
		fmt.Fprintf(env.stdout, "%s is approved already.\n", c.Name)
		return nil
	}
	offer := catalog.Describe(entry.Package)
	offer.Wider = entry.Wider
	if err := c.obtain(ctx, env, entry.Package, offer); err != nil {
		return err
	}
	if err := inventory.Directory.Approve(entry.Package); err != nil {
		return err
	}
	fmt.Fprintf(env.stdout, "Approved %s. A running daemon picks it up by itself.\n", c.Name)
	return nil
}

type pluginRemoveCommand struct {
	Name string `arg:"" help:"The plugin's name."`
}

func (c *pluginRemoveCommand) Run(env *environment) error {
	inventory, err := env.inventory()
	if err != nil {
		return err
	}
	// A daemon would refuse a config that has lost a plugin, and go on running the plugin.
	if loaded, err := env.loadOffline(); err == nil {
		if users := loaded.Users(c.Name); users != nil && !loaded.Packages[c.Name].Bundled {
			return fmt.Errorf("%s is in use by %s; take that out of the config first, or set enabled = false", c.Name, strings.Join(users, ", "))
		}
	}
	if err := inventory.Remove(c.Name); err != nil {
		return err
	}
	fmt.Fprintf(env.stdout, "Removed %s.\n", c.Name)
	return nil
}

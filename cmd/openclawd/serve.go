package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/openclawd/openclawd/host/daemon"
)

type serveCommand struct {
	stateFlag
	Listen string `placeholder:"ADDR" help:"Where the HTTP API listens, in place of the config's api.listen."`
}

func (c *serveCommand) Run(ctx context.Context, env *environment) error {
	state, err := c.stateDir()
	if err != nil {
		return err
	}
	hangUp := make(chan os.Signal, 1)
	signal.Notify(hangUp, syscall.SIGHUP)
	defer signal.Stop(hangUp)
	return daemon.Run(ctx, daemon.Options{
		ConfigFile: env.configFile(), StateDir: state, Listen: c.Listen, Bundled: bundled{}, Log: env.stderr, Reload: hangUp,
	})
}

// Command openclawd streams the replies of LLM agents into chat platforms.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
)

// The exit statuses.
const (
	exitFailed    = 1
	exitUsage     = 2
	exitBadConfig = 78 // EX_CONFIG, on which a supervisor need not restart
)

// cli is the command line. Each command is a file of this package.
type cli struct {
	environment

	Serve  serveCommand  `cmd:"" help:"Run the daemon."`
	Replay replayCommand `cmd:"" help:"Show how a reply would reach a chat, with no network or credentials."`
	Plugin pluginCommand `cmd:"" help:"Write, test, install and list channel plugins."`

	Send    sendCommand    `cmd:"" help:"Stream standard input into a chat, through the running daemon."`
	Turns   turnsCommand   `cmd:"" help:"List, retry, stop and prune the running daemon's turns."`
	Pairing pairingCommand `cmd:"" help:"Approve and revoke the strangers who ask to talk to the bot."`
	Tenant  tenantCommand  `cmd:"" help:"Make, change and erase tenants, and their tokens."`

	Doctor     doctorCommand     `cmd:"" help:"Check the config and the plugins, and rewrite old keys."`
	Config     configCommand     `cmd:"" help:"Explain a channel's settings, or print the config's schema."`
	Import     importCommand     `cmd:"" help:"Print the config for an OpenClaw openclaw.json."`
	Backup     backupCommand     `cmd:"" help:"Write the state to a file, whether or not the daemon runs."`
	Restore    restoreCommand    `cmd:"" help:"Fill an unused state directory from a backup."`
	Completion completionCommand `cmd:"" help:"Print a shell's completion script."`
	Version    versionCommand    `cmd:"" help:"Print the version, and what this build holds."`

	Complete completeCommand `cmd:"" hidden:""`
	Adapter  adapterCommand  `cmd:"" hidden:""`
}

// usageError is a command line that parses and makes no sense.
type usageError struct{ error }

func main() {
	plugin.RunHelper()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	commands := cli{environment: environment{stdin: stdin, stdout: stdout, stderr: stderr}}
	parser := kong.Must(&commands,
		kong.Name("openclawd"),
		kong.Description("Streams the replies of LLM agents into chat platforms."),
		kong.Writers(stdout, stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	chosen, err := parser.Parse(args)
	if err != nil {
		err = usageError{err}
	} else {
		err = chosen.Run(&commands.environment)
	}
	return report(stderr, err)
}

// report explains an error and returns its exit status.
func report(stderr io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if problems, bad := errors.AsType[config.Problems](err); bad {
		fmt.Fprintln(stderr, problems)
		return exitBadConfig
	}
	fmt.Fprintln(stderr, "openclawd:", err)
	if _, wrong := errors.AsType[usageError](err); wrong {
		fmt.Fprintln(stderr, "See --help.")
		return exitUsage
	}
	return exitFailed
}

// usageUnlessConfig blames the command line for an error that is not the config's.
func usageUnlessConfig(err error) error {
	if _, bad := errors.AsType[config.Problems](err); bad {
		return err
	}
	return usageError{err}
}

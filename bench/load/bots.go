package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// bot is a program that answers in a world.
type bot struct {
	title string
	// command runs against the world at url. A restart is given the same folder.
	command func(url, dir string) (*exec.Cmd, error)
	// hasAgent says that the program's child is the model, which is not to be measured.
	hasAgent bool
}

func (b bot) start(url, dir string) (*child, error) {
	cmd, err := b.command(url, dir)
	if err != nil {
		return nil, err
	}
	started, err := launch(cmd)
	if err == nil {
		started.alone = b.hasAgent
	}
	return started, err
}

// modes are the keys of a channel for each way to stream.
var modes = map[string]string{
	"partial":  "streaming = { mode = 'partial', nativeTransport = false }",
	"native":   "streaming = { mode = 'partial', nativeTransport = true }",
	"block":    "streaming = { mode = 'block', nativeTransport = false }",
	"progress": "streaming = { mode = 'progress', nativeTransport = false }",
	"blocks":   "streaming = { mode = 'off', block.enabled = true }",
	"off":      "streaming = { mode = 'off', block.enabled = false }",
}

// variants are openclawd with its defaults, and with one thing changed.
func variants() map[string]bot {
	all := map[string]bot{
		"openclawd": daemonBot("openclawd", "openai", ""),
		"process":   daemonBot("openclawd, process runtime", "openai", "runtime = 'process'"),
	}
	for name, keys := range modes {
		all[name] = daemonBot("openclawd, "+name, "openai", keys)
	}
	for name := range protocols {
		all[name] = daemonBot("openclawd, "+name, name, "")
	}
	return all
}

func daemonBot(title, protocol, channelKeys string) bot {
	return bot{title: title, hasAgent: protocol == "acp", command: func(url, dir string) (*exec.Cmd, error) {
		d := newDaemon(dir)
		config := agentConfig(url, protocol) + "retryAfterCrash = true\n" + telegramConfig(url) + tokenKey(botToken) + channelKeys
		return d.command(), d.configure(config)
	}}
}

// botFlags declares the flags that choose bots. A peer that cannot run is left out.
func botFlags(flags *flag.FlagSet) (chosen func() ([]bot, error)) {
	known := variants()
	names := flags.String("bots", "baseline,openclawd,chatsdk,openclaw",
		"any of baseline, chatsdk and openclaw, and of these variants of openclawd: "+strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	var p peers
	flags.StringVar(&p.dir, "peers", launchers, "the folder in which npm has installed the peers")
	flags.StringVar(&p.node, "node", "node", "the Node that runs them")
	known["baseline"] = bot{title: "baseline", command: func(url, _ string) (*exec.Cmd, error) {
		return exec.Command(self(), "as-baseline", url), nil
	}}
	return func() (bots []bot, _ error) {
		for name := range strings.SplitSeq(*names, ",") {
			b, found := known[name]
			if peer := map[string]func() (bot, error){"chatsdk": p.chatSDK, "openclaw": p.openClaw}[name]; peer != nil {
				var err error
				if b, err = peer(); err != nil {
					log.Printf("%s is left out: %v", name, err)
					continue
				}
			} else if !found {
				return nil, fmt.Errorf("-bots: there is no bot %q", name)
			}
			bots = append(bots, b)
		}
		return bots, nil
	}
}

func self() string {
	path, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	return path
}

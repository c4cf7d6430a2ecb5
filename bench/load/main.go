// Command load measures the built daemon from the outside, beside other bots, and prints Markdown
// tables. The platform and the model are its own, on loopback. Run it from the repository's root.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// command declares its flags, and returns what runs once they are parsed.
type command struct {
	does    string
	declare func(*flag.FlagSet) func() error
}

var commands = map[string]command{
	"replies":    {"many replies at once, from each bot", repliesCommand},
	"start":      {"each bot's start, and what it costs when idle", startCommand},
	"channels":   {"each channel in each mode, against its simulator", channelsCommand},
	"push":       {"how fast pushed events are stored", pushCommand},
	"turns":      {"the Control UI's routes with many open turns, and their recovery after a kill", turnsCommand},
	"tenants":    {"doctor, the start and reloads with many tenants in the config file", tenantsCommand},
	"replay":     {"the replay command", replayCommand},
	"uploads":    {"the time and memory that attachments take", uploadsCommand},
	"idle":       {"what idle hosted tenants cost", idleCommand},
	"neighbours": {"a hosted tenant beside two that misbehave", neighboursCommand},
	"soak":       {"whether anything grows or is lost under faults", soakCommand},
}

// roles are what this program is when it runs as a child of itself, given a world's address.
var roles = map[string]func(url string){"as-baseline": runBaseline, "as-acp": runACP}

// binary is the daemon that is measured.
var binary string

func main() {
	log.SetFlags(0)
	if len(os.Args) == 3 && roles[os.Args[1]] != nil {
		roles[os.Args[1]](os.Args[2])
		return
	}
	if len(os.Args) < 2 || commands[os.Args[1]].declare == nil {
		log.Print("usage: load COMMAND [-help]")
		for _, name := range slices.Sorted(maps.Keys(commands)) {
			log.Printf("  %-11s %s", name, commands[name].does)
		}
		os.Exit(2)
	}
	flags := flag.NewFlagSet(os.Args[1], flag.ExitOnError)
	flags.StringVar(&binary, "binary", "bin/openclawd", "the daemon, as make build makes it")
	run := commands[os.Args[1]].declare(flags)
	_ = flags.Parse(os.Args[2:]) // it exits
	if err := run(); err != nil {
		log.Fatal(err)
	}
	fmt.Println()
}

// countsFlag declares a flag that takes numbers, with commas between them.
func countsFlag(flags *flag.FlagSet, name, usage string, counts ...int) *[]int {
	flags.Func(name, fmt.Sprintf("%s; several `numbers` take commas (default %v)", usage, counts), func(list string) error {
		counts = nil
		for text := range strings.SplitSeq(list, ",") {
			count, err := strconv.Atoi(text)
			if err != nil || count < 1 {
				return fmt.Errorf("%q is not a number above 0", text)
			}
			counts = append(counts, count)
		}
		return nil
	})
	return &counts
}

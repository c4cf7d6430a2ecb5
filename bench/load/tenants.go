package main

import (
	"crypto/rand"
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// tenantsCommand times the commands and reloads of a config file with many tenants.
func tenantsCommand(flags *flag.FlagSet) func() error {
	counts := countsFlag(flags, "tenants", "how many, each with an agent and a long-polling account", 1, 2000)
	return func() error {
		return compare("Tenants in the config file", *counts, func(count int, note noter) error {
			f := &fleet{platforms: newPlatforms()}
			defer f.platforms.Close()
			for i := range count {
				f.worlds = append(f.worlds, newWorld(scenario{}))
				f.platforms.serve(fmt.Sprint("t", i), f.worlds[i])
			}
			return withDaemon("", func(d *daemon) error {
				f.daemon = d
				return f.measure(note)
			})
		})
	}
}

type fleet struct {
	*daemon
	platforms *platforms
	worlds    []*world
	// These count the changes to all of the agents, and to all of the bots' tokens.
	prompts, tokens int
}

func (f *fleet) config() string {
	var config strings.Builder
	for i := range f.worlds {
		url := fmt.Sprint(f.platforms.URL, "/t", i)
		own := agentConfig(url, "openai") + fmt.Sprintf("systemPrompt = 'Version %d'\n", f.prompts) +
			telegramConfig(url) + tokenKey(fmt.Sprint(botToken, f.tokens))
		fmt.Fprintf(&config, "\n[tenants.t%d]\ntoken = 'the-token-of-tenant-%[1]d'\n", i)
		config.WriteString(strings.ReplaceAll(own, "\n[", fmt.Sprintf("\n[tenants.t%d.", i)))
	}
	return config.String()
}

func (f *fleet) measure(note noter) error {
	f.kill()
	if err := f.configure(f.config()); err != nil {
		return err
	}
	for _, command := range []string{"doctor", "doctor --online", "config explain telegram --tenant t0"} {
		err := note.time("`"+command+"`", func() error { return execute(append(strings.Fields(command), "--config", f.configFile())...) })
		if err != nil {
			return err
		}
	}
	start, err := f.startPolling(f.worlds)
	if err != nil {
		return err
	}
	note("From the start until all poll", ms(start))
	time.Sleep(settling)
	if err := f.timeRoutes(note, "GET /v1/stats", "GET /metrics"); err != nil {
		return err
	}
	for _, change := range []struct {
		title   string
		counter *int
	}{{"one key", new(int)}, {"every agent", &f.prompts}, {"every bot's token", &f.tokens}} {
		time.Sleep(settling)
		*change.counter++
		if err := note.time("From saving a change of "+change.title+" until it serves", f.reload); err != nil {
			return err
		}
	}
	note("The most memory", mb(f.peak))
	return nil
}

// reload changes the API's token too, which shows when the new config serves.
func (f *fleet) reload() error {
	f.token = rand.Text()
	if err := f.configure(f.config()); err != nil {
		return err
	}
	return f.until("the new config serves", func() bool {
		_, err := f.call("GET /v1/me", nil)
		return err == nil
	})
}

// execute runs one of the daemon's commands.
func execute(args ...string) error {
	if output, err := exec.Command(binary, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %.1000s", args[0], err, output)
	}
	return nil
}

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	discord "github.com/openclawd/openclawd/plugins/discord/sim"
	feishu "github.com/openclawd/openclawd/plugins/feishu/sim"
	matrix "github.com/openclawd/openclawd/plugins/matrix/sim"
	mattermost "github.com/openclawd/openclawd/plugins/mattermost/sim"
	msteams "github.com/openclawd/openclawd/plugins/msteams/sim"
	qqbot "github.com/openclawd/openclawd/plugins/qqbot/sim"
	signal "github.com/openclawd/openclawd/plugins/signal/sim"
	slack "github.com/openclawd/openclawd/plugins/slack/sim"
	telegram "github.com/openclawd/openclawd/plugins/telegram/sim"
	whatsapp "github.com/openclawd/openclawd/plugins/whatsapp/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

var simulators = map[string]func() *sim.Simulator{
	"discord": discord.New, "feishu": feishu.New, "matrix": matrix.New, "mattermost": mattermost.New, "msteams": msteams.New,
	"qqbot": qqbot.New, "signal": signal.New, "slack": slack.New, "telegram": telegram.New, "whatsapp": whatsapp.New,
}

// channelsCommand has each channel answer its simulator. The account's rate limit is lifted, and the
// other budgets hold. The channels run side by side, each in a daemon of its own.
func channelsCommand(flags *flag.FlagSet) func() error {
	// Few large deltas, so that reading them does not hide what the channel costs.
	load := scenario{size: mediumReply, ramp: time.Second, pace: pace{48, time.Second / 5}}
	flags.IntVar(&load.chats, "chats", 10, "how many ask at once")
	flags.Uint64Var(&load.seed, "seed", 1, "the seed of the replies")
	names := flags.String("modes", "partial,native,block,progress,blocks,off", "the ways to stream")
	return func() error {
		channels, columns := slices.Sorted(maps.Keys(simulators)), []any{"CPU and calls for a reply"}
		rows, failures := make([][]any, len(channels)), make([]error, len(channels))
		for mode := range strings.SplitSeq(*names, ",") {
			if modes[mode] == "" {
				return fmt.Errorf("-modes: there is no mode %q", mode)
			}
			columns = append(columns, mode)
			var running sync.WaitGroup
			for i, channel := range channels {
				running.Go(func() {
					cell, err := measureChannel(channel, mode, load)
					if rows[i] = append(rows[i], cell); err != nil {
						failures[i] = fmt.Errorf("%s, %s: %w", channel, mode, err)
					}
				})
			}
			running.Wait()
		}
		header(columns...)
		for i, channel := range channels {
			row(append([]any{channel}, rows[i]...)...)
		}
		return errors.Join(failures...)
	}
}

// simulated is a daemon with one channel, whose platform is its simulator.
type simulated struct {
	*daemon
	ctx      context.Context
	platform *sim.Client
}

func measureChannel(channel, mode string, load scenario) (cell string, err error) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	w := newWorld(load)
	model := httptest.NewServer(w)
	defer model.Close()
	platform, err := simulators[channel]().Start(ctx)
	if err != nil {
		return "", err
	}
	config, err := channelConfig(ctx, channel, platform)
	if err != nil {
		return "", err
	}
	err = withDaemon(config+modes[mode]+agentConfig(model.URL, "openai"), func(d *daemon) error {
		s := simulated{d, ctx, platform}
		if err := s.connect(); err != nil {
			return err
		}
		if err := s.converse(w.chats[:1], 0, 1); err != nil {
			return err
		}
		time.Sleep(settling)
		cpuBefore, _ := d.usage()
		callsBefore := s.count("calls")
		if err := s.converse(w.chats[1:], load.ramp, len(w.chats)); err != nil {
			return err
		}
		cpu, _ := d.usage()
		cell = fmt.Sprintf("%s, %d", ms((cpu-cpuBefore)/time.Duration(load.chats)), (s.count("calls")-callsBefore)/load.chats)
		return s.verify(w.chats)
	})
	return cell, err
}

func channelConfig(ctx context.Context, channel string, platform *sim.Client) (config string, _ error) {
	profile, err := platform.Profile(ctx)
	if err != nil {
		return "", err
	}
	if profile.Variants[0].Webhook {
		port, err := freePort()
		if err != nil {
			return "", err
		}
		config = fmt.Sprintf("webhooks = { listen = '127.0.0.1:%s', publicUrl = 'http://127.0.0.1:%[1]s' }\n", port)
	}
	config += fmt.Sprintf("[channels.%s]\ndmPolicy = 'open'\naccountRateLimit = 1_000_000\n", channel)
	for key, value := range profile.Variants[0].Settings {
		if value != "true" && value != "false" {
			value = strconv.Quote(value)
		}
		config += key + " = " + value + "\n"
	}
	return config, nil
}

func (s simulated) connect() error {
	accounts, err := s.call("GET /v1/accounts", nil)
	if err != nil {
		return err
	}
	options := sim.Options{WebhookURL: gjson.Get(accounts, "accounts.0.webhookUrl").Str, Speed: 1_000_000}
	if err := s.platform.Configure(s.ctx, options); err != nil {
		return err
	}
	return s.until("the channel listens", func() bool {
		state, _ := s.platform.State(s.ctx)
		return state.Listening
	})
}

// converse asks in some chats, and waits until the daemon has ended so many turns in all.
func (s simulated) converse(chats []*chat, ramp time.Duration, turns int) error {
	for _, c := range chats {
		if _, err := s.platform.Write(s.ctx, sim.Post{Where: sim.Where{User: c.id}, Text: fmt.Sprint(question, c.id)}); err != nil {
			return err
		}
		time.Sleep(ramp / time.Duration(len(chats)))
	}
	return s.until("every turn had ended", func() bool {
		time.Sleep(sampleEvery)
		return !slices.ContainsFunc(chats, (*chat).reciting) && s.count("turns") == turns
	})
}

// count sums the daemon's turns or calls.
func (d *daemon) count(what string) (sum int) {
	stats, _ := d.call("GET /v1/stats", nil) // without them, nothing is counted
	for _, n := range gjson.Get(stats, what).Map() {
		sum += int(n.Int())
	}
	return sum
}

func (s simulated) verify(chats []*chat) error {
	state, err := s.platform.State(s.ctx)
	if err != nil {
		return err
	}
	for _, c := range chats {
		place, err := s.platform.Open(s.ctx, sim.Where{User: c.id})
		if err != nil {
			return err
		}
		var page strings.Builder
		for _, message := range state.Replies(place) {
			page.WriteString(message.Text + "\n")
		}
		if _, whole := c.heldBy(page.String()); !whole {
			return fmt.Errorf("the reply in chat %s is not whole", place.Chat)
		}
	}
	return nil
}

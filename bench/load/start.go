package main

import (
	"flag"
	"fmt"
	"net/http/httptest"
	"time"
)

// startCommand measures each bot's start with one account, and what it costs after one reply.
func startCommand(flags *flag.FlagSet) func() error {
	chosen := botFlags(flags)
	watch := flags.Duration("watch", 10*time.Second, "how long the idle bots are watched")
	return func() error {
		bots, err := chosen()
		if err != nil {
			return err
		}
		return startInTurn(bots, nil, *watch)
	}
}

// idler is a bot that has started.
type idler struct {
	*child
	title string
	start time.Duration
}

// startInTurn starts the bots one after another, and then watches them all at once.
func startInTurn(bots []bot, started []idler, watch time.Duration) error {
	if len(bots) == 0 {
		watchIdlers(started, watch)
		return nil
	}
	b, w := bots[0], newWorld(scenario{})
	server := httptest.NewServer(w)
	defer server.Close()
	return inFolder(func(dir string) (err error) {
		next := idler{title: b.title}
		for range 2 { // the first start fills the caches
			if next.child != nil {
				next.stop()
				time.Sleep(roundTrip)
			}
			began := time.Now()
			if next.child, err = b.start(server.URL, dir); err != nil {
				return err
			}
			defer next.kill()
			if err := w.awaitPoll(next.child); err != nil {
				return fmt.Errorf("%s: %w", b.title, err)
			}
			next.start = w.polledAt().Sub(began)
		}
		if err := w.warmUp(next.child); err != nil {
			return fmt.Errorf("%s: %w", b.title, err)
		}
		return startInTurn(bots[1:], append(started, next), watch)
	})
}

func watchIdlers(idlers []idler, watch time.Duration) {
	time.Sleep(2 * settling)
	before := make([]time.Duration, len(idlers))
	for i, b := range idlers {
		before[i], _ = b.usage()
	}
	time.Sleep(watch)
	header("Bot", "From a warm start to its first poll", "Idle memory", "Idle CPU, of a core")
	for i, b := range idlers {
		cpu, resident := b.usage()
		row(b.title, ms(b.start), mb(resident), percent(cpu-before[i], watch))
	}
}

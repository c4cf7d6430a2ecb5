package main

import (
	"cmp"
	"flag"
	"fmt"
	"net/http/httptest"
	"time"
)

// repliesCommand has each bot answer many chats at once.
func repliesCommand(flags *flag.FlagSet) func() error {
	chosen := botFlags(flags)
	counts := countsFlag(flags, "chats", "how many ask at once", 100)
	var load scenario
	flags.IntVar(&load.size, "size", mediumReply, "characters in each reply")
	flags.DurationVar(&load.ramp, "ramp", 5*time.Second, "how long the questions take to arrive")
	flags.Uint64Var(&load.seed, "seed", 1, "the seed of the replies and the faults")
	faulty := flags.Bool("faults", false, "answer 10% of calls with 502, lose the response to 10% of edits, and start storms of 429")
	killAfter := flags.Duration("kill", 0, "kill the bot this long after the first question, and start it again")
	return func() error {
		bots, err := chosen()
		if err != nil {
			return err
		}
		if *faulty {
			load.faults = commonFaults
		}
		header("Bot", "Chats", "Whole", "CPU a reply", "Ratio", "Peak memory", "Mean staleness", "Median final", "Raw frames", "Refused calls")
		for _, load.chats = range *counts {
			var first time.Duration
			for _, b := range bots {
				r, err := load.run(b, *killAfter)
				if err != nil {
					return fmt.Errorf("%s with %d chats: %w", b.title, load.chats, err)
				}
				first = cmp.Or(first, r.cpu)
				row(b.title, grouped(load.chats), r.tally(), ms(r.cpu/time.Duration(load.chats)), fmt.Sprintf("%.2f", float64(r.cpu)/float64(first)),
					mb(r.peak), ms(r.staleness), ms(r.final), percent(r.rawFrames, r.frames), grouped(r.refused))
			}
		}
		return nil
	}
}

// result is a verdict, and what it cost after the warm-up.
type result struct {
	verdict
	cpu  time.Duration
	peak int64
}

func (s scenario) run(b bot, killAfter time.Duration) (r result, err error) {
	w := newWorld(s)
	server := httptest.NewServer(w)
	defer server.Close()
	err = inFolder(func(dir string) error {
		running, err := b.start(server.URL, dir)
		if err != nil {
			return err
		}
		defer func() { running.kill() }()
		if err := w.warmUp(running); err != nil {
			return err
		}
		time.Sleep(settling)
		warmUpCPU, _ := running.usage()
		w.askAll()
		if killAfter > 0 {
			time.Sleep(killAfter)
			r.cpu, r.peak = running.usage()
			running.kill()
			restarted, err := b.start(server.URL, dir)
			if err != nil {
				return err
			}
			running = restarted
			if err := w.awaitPoll(running); err != nil {
				return err
			}
		}
		r.verdict = w.await(running)
		cpu, _ := running.usage()
		r.cpu, r.peak = r.cpu+cpu-warmUpCPU, max(r.peak, running.peak)
		return nil
	})
	return r, err
}

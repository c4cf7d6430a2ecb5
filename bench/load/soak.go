package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	soakSampleEvery = 2 * time.Second
	reloadEvery     = 15 * time.Second
)

// soak is steady replies in a fixed set of chats, while much goes wrong.
type soak struct {
	*daemon
	world *world
	url   string

	replies, broken, doubled, lost atomic.Int64
	reloads                        int
	samples                        []map[string]float64
}

func soakCommand(flags *flag.FlagSet) func() error {
	length := flags.Duration("for", 20*time.Minute, "how long; the first quarter is for histories and caches to fill")
	load := scenario{faults: commonFaults, pace: pace{32, time.Second / 60}}
	load.faults.lostSend = 0.02
	flags.IntVar(&load.chats, "chats", 4, "how many, each of which asks again as soon as it has its reply")
	flags.Uint64Var(&load.seed, "seed", 1, "the seed of the replies and the faults")
	return func() error {
		if *length < time.Minute {
			return errors.New("-for: a soak takes at least a minute")
		}
		s := &soak{world: newWorld(load)}
		server := httptest.NewServer(s.world)
		defer server.Close()
		s.url = server.URL
		return withDaemon(s.config(), func(d *daemon) error {
			s.daemon = d
			return errors.Join(s.run(*length), s.report())
		})
	}
}

// config changes with each reload: the mode always, the agent often, and now and then the connection.
func (s *soak) config() string {
	mode := slices.Sorted(maps.Keys(modes))[s.reloads%len(modes)]
	return agentConfig(s.url, "openai") + fmt.Sprintf("systemPrompt = 'Version %d'\n", s.reloads/2) +
		telegramConfig(s.url) + tokenKey(fmt.Sprint(botToken, s.reloads/3)) + modes[mode]
}

func (s *soak) run(length time.Duration) error {
	var people sync.WaitGroup
	defer people.Wait()
	ctx, stop := context.WithTimeout(context.Background(), length)
	defer stop()
	s.world.faulty.Store(true)
	for _, c := range s.world.chats[1:] {
		people.Go(func() { s.keepAsking(ctx, c) })
	}
	sample, reload, progress := time.Tick(soakSampleEvery), time.Tick(reloadEvery), time.Tick(time.Minute)
	for {
		var err error
		select {
		case <-ctx.Done():
			return nil
		case <-sample:
			err = s.sample()
		case <-reload:
			s.reloads++
			err = s.configure(s.config())
		case <-progress:
			s.logProgress()
		}
		if err != nil {
			return err
		}
	}
}

func (s *soak) keepAsking(ctx context.Context, c *chat) {
	dice := rand.New(rand.NewPCG(s.world.seed, uint64(c.id)))
	for round := 1; ctx.Err() == nil; round++ {
		answer := writeReply(dice, round, []int{shortReply, shortReply, 1000, 1000, mediumReply, 6000}[dice.IntN(6)])
		if answer.breaks = dice.IntN(20) == 0; answer.breaks {
			s.broken.Add(1)
		}
		c.expect(answer)
		s.world.ask(c)
		var v verdict
		err := until("the reply was complete", func() bool {
			time.Sleep(sampleEvery)
			if c.finished() {
				v = judge([]*chat{c})
			}
			return v.complete == 1
		})
		if s.replies.Add(1); err != nil {
			s.lost.Add(1)
			log.Printf("chat %d, question %d: %v", c.id, round, err)
		} else if v.whole == 0 {
			s.doubled.Add(1)
		}
	}
}

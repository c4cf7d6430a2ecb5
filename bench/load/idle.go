package main

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// sleeper is an idle tenant's platform, which notes when it is polled and when a reply begins.
type sleeper struct {
	*world
	polling atomic.Bool
	began   chan struct{}
}

func (s *sleeper) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.URL.Path, "/getUpdates") {
		s.polling.Store(true)
	} else if strings.HasSuffix(r.URL.Path, "/sendMessage") {
		signal(s.began)
	}
	s.world.ServeHTTP(out, r)
}

// timeReply asks in the next chat, and returns how long the first text took.
func (s *sleeper) timeReply() time.Duration {
	s.began = make(chan struct{}, 1)
	asked := time.Now()
	s.ask()
	select {
	case <-s.began:
	case <-time.After(patience):
	}
	defer await(s.chats[s.asked-1:s.asked], func() {})
	return time.Since(asked)
}

// runIdle measures what idle tenants cost, and how much slower their first reply is.
func runIdle(args []string) {
	flags := flag.NewFlagSet("idle", flag.ExitOnError)
	binary := flags.String("binary", "bin/openclawd", "the daemon, as `make build` makes it")
	tenants := flags.Int("tenants", 2000, "how many, each with a long-polling account")
	watch := flags.Duration("watch", 2*pollTime, "how long they are watched")
	_ = flags.Parse(args)
	measureHosted(*binary, func(s *service) error { return s.idle(max(*tenants, 2), *watch) })
}

func (s *service) idle(tenants int, watch time.Duration) error {
	var sleepers []*sleeper
	allPoll := func() bool { return !slices.ContainsFunc(sleepers, func(s *sleeper) bool { return !s.polling.Load() }) }
	// grow adds tenants and restarts the daemon, so that the figures include starting them all at once.
	grow := func(count int) (start time.Duration, peak uint64, err error) {
		for i := len(sleepers); i < count; i++ {
			w := newWorld(scenario{chats: 1})
			w.chats[1].reply, w.chats[1].markEnds = w.chats[0].reply, w.chats[0].markEnds
			sleepers = append(sleepers, &sleeper{world: w})
			if err := s.add(fmt.Sprint("t", i), 1, sleepers[i], object{}); err != nil {
				return 0, 0, err
			}
		}
		s.stop()
		time.Sleep(roundTrip)
		for _, platform := range sleepers {
			platform.polling.Store(false)
		}
		began := time.Now()
		if err := s.start(); err != nil {
			return 0, 0, err
		}
		err = until("every tenant polls", func() bool {
			_, resident := usage(s.meter)
			peak = max(peak, resident)
			return allPoll()
		})
		defer time.Sleep(5 * time.Second)
		return time.Since(began), peak, err
	}

	if _, _, err := grow(1); err != nil {
		return err
	}
	_, alone := usage(s.meter)
	start, peak, err := grow(tenants)
	if err != nil {
		return err
	}
	cpuBefore, _ := usage(s.meter)
	time.Sleep(watch)
	cpu, resident := usage(s.meter)

	var cold, warm []time.Duration
	for _, platform := range sleepers[:min(tenants, 9)] {
		cold, warm = append(cold, platform.timeReply()), append(warm, platform.timeReply())
	}
	fmt.Printf("%d tenants all polled %.1f s after a restart, with at most %d MB\n", tenants, start.Seconds(), peak>>20)
	fmt.Printf("idle: %d MB, against %d MB with one: %.3f MB each\n",
		resident>>20, alone>>20, (float64(resident)-float64(alone))/float64(tenants-1)/(1<<20))
	fmt.Printf("idle: %.2f%% of a core over %v\n", 100*float64(cpu-cpuBefore)/float64(watch), watch)
	fmt.Printf("first text, median: %d ms after idleness, %d ms in use\n", median(cold).Milliseconds(), median(warm).Milliseconds())
	return nil
}

func median(durations []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(durations))[len(durations)/2]
}

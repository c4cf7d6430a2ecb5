package main

import (
	"flag"
	"fmt"
	"slices"
	"time"
)

// idleCommand measures what idle tenants cost, and how much slower their first reply is.
func idleCommand(flags *flag.FlagSet) func() error {
	tenants := flags.Int("tenants", 2000, "how many, each with a long-polling account")
	watch := flags.Duration("watch", pollTime, "how long they are watched")
	return func() error {
		return withService(func(s service) error { return s.idle(max(*tenants, 2), *watch) })
	}
}

func (s service) idle(tenants int, watch time.Duration) error {
	var worlds []*world
	// grow adds tenants and restarts the daemon, so that the figures include starting them all at once.
	grow := func(count int) (start time.Duration, err error) {
		for i := len(worlds); i < count; i++ {
			worlds = append(worlds, newWorld(scenario{chats: 1, size: shortReply}))
			if err := s.add(fmt.Sprint("t", i), 1, worlds[i], object{}); err != nil {
				return 0, err
			}
		}
		s.kill()
		defer time.Sleep(5 * time.Second)
		return s.startPolling(worlds)
	}
	if _, err := grow(1); err != nil {
		return err
	}
	_, alone := s.usage()
	start, err := grow(tenants)
	if err != nil {
		return err
	}
	cpuBefore, _ := s.usage()
	peak := s.peak
	time.Sleep(watch)
	cpu, resident := s.usage()

	var firstText [2][]time.Duration
	for _, w := range worlds[:min(tenants, 5)] {
		for i, c := range w.chats {
			asked := time.Now()
			if err := w.answer(s.child, c); err != nil {
				return err
			}
			firstText[i] = append(firstText[i], c.firstTextAt().Sub(asked))
		}
	}
	header(grouped(tenants)+" hosted tenants", "Result")
	row("Memory of an idle one", fmt.Sprintf("%.2f MB", float64(resident-alone)/float64(tenants-1)/(1<<20)))
	row("CPU of all, as a share of a core", percent(cpu-cpuBefore, watch))
	row("First text after idleness, and in use", ms(median(firstText[0]))+" and "+ms(median(firstText[1])))
	row("From a restart until all poll, and the most memory meanwhile", ms(start)+" and "+mb(peak))
	return nil
}

// startPolling starts the daemon, and returns how long it is until every world has been polled.
func (d *daemon) startPolling(worlds []*world) (time.Duration, error) {
	time.Sleep(roundTrip) // for the last calls of the daemon before it
	began := time.Now()
	if err := d.start(); err != nil {
		return 0, err
	}
	err := d.until("every tenant polls", func() bool {
		return !slices.ContainsFunc(worlds, func(w *world) bool { return w.polledAt().Before(began) })
	})
	return time.Since(began), err
}

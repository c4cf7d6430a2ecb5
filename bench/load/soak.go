package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	soakSampleEvery = 2 * time.Second
	reloadEvery     = 15 * time.Second
	// receiptBytes is the most that a reply may leave behind until its receipt expires, after two days.
	receiptBytes = 1024
)

// gauge is something that must not grow: its late median may pass its early one only by a tenth,
// by its noise, and by what the receipts of the replies in between account for.
type gauge struct {
	title, source   string // a metric, or a stream of the store
	unit            float64
	noise, perReply float64
}

var gauges = []gauge{
	{"Resident memory, MB", "process_resident_memory_bytes", 1 << 20, 4 << 20, receiptBytes},
	{"Heap, MB", "go_memstats_heap_alloc_bytes", 1 << 20, 2 << 20, receiptBytes},
	{"Goroutines", "go_goroutines", 1, 10, 0},
	{"File descriptors", "process_open_fds", 1, 5, 0},
	{"Journal, KB", "openclawd_journal", 1 << 10, 1 << 20, 0},
	{"Conversations, KB", "KV_openclawd_conversations", 1 << 10, 4 << 20, 0},
	{"Receipts, KB", "KV_openclawd_receipts", 1 << 10, 0, receiptBytes},
	{"The whole store, KB", "store", 1 << 10, 5 << 20, receiptBytes},
}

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

func (s *soak) sample() error {
	metrics, err := s.call("GET /metrics", nil)
	if err != nil {
		return err
	}
	values := map[string]float64{"replies": float64(s.replies.Load())}
	for line := range strings.Lines(metrics) {
		if fields := strings.Fields(line); len(fields) == 2 {
			values[fields[0]], _ = strconv.ParseFloat(fields[1], 64)
		}
	}
	maps.Copy(values, folderSizes(s.stateDir()))
	s.samples = append(s.samples, values)
	return nil
}

// folderSizes returns the bytes in each stream of a store, and in all of it.
func folderSizes(state string) map[string]float64 {
	sizes := map[string]float64{}
	// Files come and go meanwhile, so errors are passed over.
	_ = filepath.WalkDir(filepath.Join(state, "jetstream"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			_, below, _ := strings.Cut(filepath.ToSlash(path), "/streams/")
			stream, _, _ := strings.Cut(below, "/")
			sizes[stream] += float64(info.Size())
			sizes["store"] += float64(info.Size())
		}
		return nil
	})
	return sizes
}

func (s *soak) logProgress() {
	latest := s.samples[len(s.samples)-1]
	figures := []string{fmt.Sprintf("%.0f replies", latest["replies"])}
	for _, g := range gauges {
		figures = append(figures, fmt.Sprintf("%s: %.0f", g.title, latest[g.source]/g.unit))
	}
	log.Print(strings.Join(figures, "; "))
}

// report compares the run's second quarter with its last.
func (s *soak) report() error {
	quarter := len(s.samples) / 4
	if quarter == 0 {
		return errors.New("there are too few samples")
	}
	early, late := s.samples[quarter:2*quarter], s.samples[len(s.samples)-quarter:]
	between := median(series(late, "replies")) - median(series(early, "replies"))
	var failures []error
	header("Measure", "Early median", "Late median", "Allowed", "Highest")
	for _, g := range gauges {
		before, after := median(series(early, g.source)), median(series(late, g.source))
		allowed := before*1.1 + g.noise + g.perReply*between
		show := func(value float64) string { return grouped(int(value/g.unit + 0.5)) }
		row(g.title, show(before), show(after), show(allowed), show(slices.Max(series(s.samples, g.source))))
		if after == 0 {
			failures = append(failures, fmt.Errorf("%s: there is no %s to read", g.title, g.source))
		} else if after > allowed {
			failures = append(failures, fmt.Errorf("%s: it grows", g.title))
		}
	}
	fmt.Printf("\n%s replies, %s of them between the medians; %d reloads; %d broken streams; %d replies lost, and %d with text twice.\n",
		grouped(s.replies.Load()), grouped(int(between)), s.reloads, s.broken.Load(), s.lost.Load(), s.doubled.Load())
	if s.lost.Load() > 0 {
		failures = append(failures, errors.New("replies were lost"))
	}
	return errors.Join(failures...)
}

func series(samples []map[string]float64, name string) (values []float64) {
	for _, sample := range samples {
		values = append(values, sample[name])
	}
	return values
}

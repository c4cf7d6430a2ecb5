package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	// receiptBytes is the most that a reply may leave behind until its receipt expires, after two days.
	receiptBytes = 1024
	// chatBytes is room for a chat's history and its open turn.
	chatBytes = 256 << 10
)

// gauge is something that a soak watches.
type gauge struct {
	title, source string // a metric, or a stream of the store
	unit          float64

	// The late median may pass the early one by a tenth, by noise, and by so much for each reply between them.
	noise, perReply float64
	// block is set for a stream that JetStream frees a file of this size at a time. It rises and falls
	// too slowly for medians, so instead it must never pass one such file and what the chats need.
	block float64
}

var gauges = []gauge{
	{title: "Resident memory, MB", source: "process_resident_memory_bytes", unit: 1 << 20, perReply: receiptBytes},
	{title: "Heap, MB", source: "go_memstats_heap_alloc_bytes", unit: 1 << 20, noise: 4 << 20, perReply: receiptBytes},
	{title: "Goroutines", source: "go_goroutines", unit: 1, noise: 5},
	{title: "File descriptors", source: "process_open_fds", unit: 1, noise: 2},
	{title: "Receipts, KB", source: "KV_openclawd_receipts", unit: 1 << 10, perReply: receiptBytes},
	{title: "Journal, KB", source: "openclawd_journal", unit: 1 << 10, block: 8 << 20},
	{title: "Conversations, KB", source: "KV_openclawd_conversations", unit: 1 << 10, block: 4 << 20},
	{title: "The rest of the store, KB", source: otherStreams, unit: 1 << 10, block: 4 << 20},
}

const otherStreams = "others"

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

// folderSizes returns the bytes in a store's streams.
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
			if !slices.ContainsFunc(gauges, func(g gauge) bool { return g.source == stream }) {
				stream = otherStreams
			}
			sizes[stream] += float64(info.Size())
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
	header("Measure", "Early median", "Late median", "Highest", "Allowed")
	for _, g := range gauges {
		before, after := median(series(early, g.source)), median(series(late, g.source))
		highest := slices.Max(series(s.samples, g.source))
		judged, allowed, limit := after, before*1.1+g.noise+g.perReply*between, " late"
		if g.block > 0 {
			judged, allowed, limit = highest, g.block+float64(s.world.scenario.chats*chatBytes), " at most"
		}
		show := func(value float64) string { return grouped(int(value/g.unit + 0.5)) }
		row(g.title, show(before), show(after), show(highest), show(allowed)+limit)
		if after == 0 {
			failures = append(failures, fmt.Errorf("%s: there is no %s to read", g.title, g.source))
		} else if judged > allowed {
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

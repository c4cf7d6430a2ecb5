package api

import (
	"context"
	"slices"

	dto "github.com/prometheus/client_model/go"

	"github.com/openclawd/openclawd/host"
)

// Stats sum up the metrics of a tenant's accounts since the daemon started.
type Stats struct {
	Turns     map[string]int `json:"turns" doc:"Those that have ended, by state."`
	Calls     map[string]int `json:"calls" doc:"Calls to platforms, by outcome."`
	Staleness Histogram      `json:"staleness" doc:"From new text until the platform acknowledged it."`
	Final     Histogram      `json:"final" doc:"From a turn's last event until all of it was delivered."`
}

// Histogram counts durations. It is empty until there is one.
type Histogram struct {
	Bounds []float64 `json:"bounds,omitempty" doc:"The upper end of each bucket, in seconds."`
	Counts []int     `json:"counts,omitempty" doc:"Of each bucket, and then of all that are longer."`
}

func (s *server) stats(_ context.Context, t *host.Tenant, _ *none) (*result[Stats], error) {
	families, err := s.Host.Metrics().Gather()
	stats := Stats{Turns: map[string]int{}, Calls: map[string]int{}}
	for _, family := range ownedBy(t.Name, families) {
		for _, series := range family.Metric {
			switch family.GetName() {
			case "openclawd_turns_total":
				stats.Turns[label(series, "state")] += int(series.Counter.GetValue())
			case "openclawd_calls_total":
				stats.Calls[label(series, "outcome")] += int(series.Counter.GetValue())
			case "openclawd_staleness_seconds":
				stats.Staleness.add(series.Histogram)
			case "openclawd_final_seconds":
				stats.Final.add(series.Histogram)
			}
		}
	}
	return &result[Stats]{stats}, err
}

func label(series *dto.Metric, name string) string {
	return series.Label[slices.IndexFunc(series.Label, func(l *dto.LabelPair) bool { return l.GetName() == name })].GetValue()
}

func (h *Histogram) add(series *dto.Histogram) {
	if h.Counts == nil {
		h.Bounds, h.Counts = make([]float64, len(series.Bucket)), make([]int, len(series.Bucket)+1)
	}
	var shorter uint64
	for i, bucket := range series.Bucket {
		h.Bounds[i] = bucket.GetUpperBound()
		h.Counts[i] += int(bucket.GetCumulativeCount() - shorter)
		shorter = bucket.GetCumulativeCount()
	}
	h.Counts[len(h.Bounds)] += int(series.GetSampleCount() - shorter)
}

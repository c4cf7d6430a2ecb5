package store

import (
	"fmt"
	"sync/atomic"
	"testing"
)

// BenchmarkSyncedCommits has many accounts write at once, which no grouping helps.
func BenchmarkSyncedCommits(b *testing.B) {
	s, _ := open(b, b.TempDir())
	records := make([]byte, 1000)
	var accounts atomic.Int64
	b.SetParallelism(64)
	b.RunParallel(func(pb *testing.PB) {
		j, _, err := s.Journal(b.Context(), Key{"tenant", fmt.Sprint(accounts.Add(1))})
		for err == nil && pb.Next() {
			err = j.Append("turn", records).Wait(b.Context())
		}
		if err != nil {
			b.Error(err)
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "commits/s")
}

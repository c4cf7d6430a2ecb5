package plugin_test

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
)

// footprint is what a test could leak. Without /proc, only the first two are known.
type footprint struct {
	goroutines, heapBytes, mappings, descriptors, children int
}

func measure() footprint {
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	mappings, _ := os.ReadFile("/proc/self/maps")
	descriptors, _ := os.ReadDir("/proc/self/fd")
	now := footprint{runtime.NumGoroutine(), int(memory.HeapAlloc), strings.Count(string(mappings), "\n"), len(descriptors), 0}

	processes, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range processes {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(os.Getpid())+"\n") {
			now.children++
		}
	}
	return now
}

// watchForLeaks returns a check whose margins are well below a hundred of anything. The test must
// not be parallel.
func watchForLeaks(t *testing.T) (check func()) {
	before := measure()
	return func() {
		t.Helper()
		var now footprint
		defer func() { t.Logf("from %+v to %+v", before, now) }()
		eventually(t, "everything is freed", func() bool {
			now = measure()
			return now.children <= before.children && now.goroutines < before.goroutines+10 && now.descriptors < before.descriptors+10 &&
				now.mappings < before.mappings+90 && now.heapBytes < before.heapBytes+4<<20
		})
	}
}

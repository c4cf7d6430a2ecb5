package wasm

import (
	"os"
	"testing"
	"time"
)

func TestTheCacheKeepsTheEntriesUsedLast(t *testing.T) {
	dir := t.TempDir()
	for age := range maxCacheEntries + 1 {
		entry, _ := cacheEntry(dir, []byte{byte(age)})
		if err := os.Mkdir(entry, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(entry, time.Time{}, time.Now().Add(-time.Duration(age+1)*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	cacheEntry(dir, []byte{maxCacheEntries}) // the oldest is used again
	prune(dir)
	for age := range maxCacheEntries + 1 {
		if _, exists := cacheEntry(dir, []byte{byte(age)}); exists != (age != maxCacheEntries-1) {
			t.Errorf("entry %d: exists is %v", age, exists)
		}
	}
}

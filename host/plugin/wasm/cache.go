package wasm

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// maxCacheEntries bounds the cache on disk, where a Go plugin takes some 20 MB.
const maxCacheEntries = 48

// cacheEntry names the folder for one module's machine code, and marks it as used if it exists.
// The name comes from the metered code, so that nothing from an older meter is ever run.
func cacheEntry(cacheDir string, metered []byte) (entry string, exists bool) {
	digest := sha256.Sum256(metered)
	entry = filepath.Join(cacheDir, hex.EncodeToString(digest[:]))
	return entry, os.Chtimes(entry, time.Time{}, time.Now()) == nil
}

// prune removes the entries that were used longest ago. Loaded modules do not need theirs, and
// whatever it cannot remove only takes space.
func prune(cacheDir string) {
	entries, _ := os.ReadDir(cacheDir)
	if len(entries) <= maxCacheEntries {
		return
	}
	var infos []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range infos[min(maxCacheEntries, len(infos)):] {
		_ = os.RemoveAll(filepath.Join(cacheDir, info.Name()))
	}
}

package wasm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2/maybe"

	"github.com/openclawd/openclawd/host/plugin/fuel"
)

const (
	// maxCacheEntries bounds the cache on disk, where a Go plugin takes some 22 MB.
	maxCacheEntries = 48
	meteredFile     = "metered"
)

// cacheEntry names the folder for what is made of one module, and marks it as used if it exists.
// The name covers the meter too, so that nothing from an older one is ever run.
func cacheEntry(cacheDir string, source []byte) (entry string, exists bool) {
	hash := sha256.New()
	hash.Write(fuel.Fingerprint())
	hash.Write(source)
	entry = filepath.Join(cacheDir, hex.EncodeToString(hash.Sum(nil)))
	return entry, os.Chtimes(entry, time.Time{}, time.Now()) == nil
}

// meterOnce returns the metered module, which it keeps in the entry behind a checksum.
func meterOnce(entry string, source []byte) ([]byte, error) {
	file := filepath.Join(entry, meteredFile)
	if kept, _ := os.ReadFile(file); len(kept) > crc32.Size && bytes.HasPrefix(kept, checksum(kept[crc32.Size:])) {
		return kept[crc32.Size:], nil
	}
	metered, err := fuel.Inject(source, wasiModule)
	if err != nil {
		return nil, err
	}
	return metered, cmp.Or(os.MkdirAll(entry, 0o700), maybe.WriteFile(file, append(checksum(metered), metered...), 0o600))
}

func checksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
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

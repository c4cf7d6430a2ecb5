package store

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func backUp(t *testing.T, s *Store) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "backup"))
	must(t, err)
	defer file.Close()
	must(t, s.Backup(t.Context(), file))
	return file.Name()
}

func restore(ctx context.Context, file, stateDir string) error {
	backup, err := OpenBackup(file)
	if err != nil {
		return err
	}
	defer backup.Close()
	return backup.Restore(ctx, stateDir)
}

func restored(t *testing.T, file string) *Store {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state")
	must(t, restore(t.Context(), file, path))
	s, _ := open(t, path)
	return s
}

func TestARestoredStoreHoldsAllThatTheOriginalDid(t *testing.T) {
	ctx, key := t.Context(), Key{"acme", "chat:1"}
	large := make([]byte, 10<<20) // more than the server sends without an acknowledgement
	rand.Read(large)
	s, _ := open(t, t.TempDir())
	secret, err := s.Secret(ctx)
	must(t, err)
	must(t, s.State.Put(ctx, key, []byte("pairings")))
	must(t, s.Conversations.Put(ctx, key, []byte("history")))
	must(t, s.Receipts.Put(ctx, key, []byte("receipt")))
	must(t, s.Failed.Put(ctx, key, nil, large))
	must(t, s.Inbox.Add(ctx, "acme", "id", []byte("item")))
	j, _ := journal(t, s)
	j.Append("open", []byte("records"))
	j.Append("done", []byte("other"))
	must(t, j.Finish("done").Wait(ctx))

	s = restored(t, backUp(t, s))
	expect := func(want []byte) func([]byte, error) {
		return func(got []byte, err error) {
			t.Helper()
			if err != nil || !bytes.Equal(got, want) {
				t.Errorf("got %.20q, %v; want %.20q", got, err, want)
			}
		}
	}
	expect(secret)(s.Secret(ctx))
	expect([]byte("pairings"))(s.State.Get(ctx, key))
	expect([]byte("history"))(s.Conversations.Get(ctx, key))
	expect([]byte("receipt"))(s.Receipts.Get(ctx, key))
	expect(large)(s.Failed.Get(ctx, key))
	expect([]byte("item"))(s.Inbox.Get(ctx, "acme", 1))
	j, turns := journal(t, s)
	if !slices.Equal(turns, []string{"open=records"}) {
		t.Errorf("the open turns are %q", turns)
	}
	must(t, j.Append("open", []byte("more")).Wait(ctx))
}

func TestABackupDuringEndlessWritesHoldsOneInstant(t *testing.T) {
	s, _ := open(t, t.TempDir())
	key := Key{"counter"}
	// The buckets are written in the opposite order to the one in which they are copied.
	count := func(n int) error {
		value := []byte(strconv.Itoa(n))
		return errors.Join(s.State.Put(t.Context(), key, value), s.Conversations.Put(t.Context(), key, value))
	}
	must(t, count(0))
	writing, stop := context.WithCancel(t.Context())
	written := make(chan error)
	go func() {
		var err error
		for n := 1; writing.Err() == nil && err == nil; n++ {
			err = count(n)
		}
		written <- err
	}()
	file := backUp(t, s)
	stop()
	must(t, <-written)

	copied := restored(t, file)
	var first, second int
	hasFirst, err := copied.State.GetJSON(t.Context(), key, &first)
	must(t, err)
	hasSecond, err := copied.Conversations.GetJSON(t.Context(), key, &second)
	must(t, err)
	if !hasFirst || !hasSecond || first != second && first != second+1 {
		t.Errorf("the counters were never at %d (%v) and %d (%v) together", first, hasFirst, second, hasSecond)
	}
}

func zipOf(t *testing.T, entries map[string]string) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range entries {
		must(t, addEntry(archive, name, []byte(content)))
	}
	must(t, archive.Close())
	return file.Bytes()
}

func TestADamagedOrForeignBackupIsRefusedAndLeavesNoStore(t *testing.T) {
	s, _ := open(t, t.TempDir())
	whole, err := os.ReadFile(backUp(t, s))
	must(t, err)
	flipped := slices.Clone(whole)
	flipped[100] ^= 1 // within the first snapshot
	const oneStream = `{"format": 1, "streams": [{"name": "a", "storage": "file"}]}`

	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"empty":          {nil, "is not a backup"},
		"text":           {[]byte("[channels.telegram]\n"), "is not a backup"},
		"cut short":      {whole[:len(whole)-30], "cut short"},
		"one bit":        {flipped, "is damaged"},
		"another zip":    {zipOf(t, map[string]string{"readme": "hello"}), "is not a backup"},
		"a later format": {zipOf(t, map[string]string{indexEntry: `{"format": 2}`}), "has format 2"},
		"a huge index":   {zipOf(t, map[string]string{indexEntry: strings.Repeat(" ", 2<<20)}), "too large"},
		"a lost stream":  {zipOf(t, map[string]string{indexEntry: oneStream, tokenEntry: "t"}), "is damaged"},
		"no snapshot":    {zipOf(t, map[string]string{indexEntry: oneStream, tokenEntry: "t", "a.snapshot": "x"}), "a.snapshot"},
	} {
		t.Run(name, func(t *testing.T) {
			file, state := filepath.Join(t.TempDir(), "backup"), t.TempDir()
			must(t, os.WriteFile(file, c.content, 0o600))
			if err := restore(t.Context(), file, state); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			left, err := os.ReadDir(state)
			must(t, err)
			if slices.ContainsFunc(left, func(entry os.DirEntry) bool { return entry.Name() != "lock" }) {
				t.Errorf("the state directory holds %v", left)
			}
		})
	}
}

func TestARestoreNeverReplacesAStore(t *testing.T) {
	path := t.TempDir()
	s, closeStore := open(t, path)
	file := backUp(t, s)
	must(t, s.State.Put(t.Context(), Key{"newer"}, []byte("kept")))
	if err := restore(t.Context(), file, path); !errors.Is(err, ErrInUse) {
		t.Errorf("beside a daemon: %v", err)
	}
	closeStore()
	if err := restore(t.Context(), file, path); err == nil || !strings.Contains(err.Error(), "has a store already") {
		t.Errorf("over a store: %v", err)
	}
	s, _ = open(t, path)
	if value, _ := s.State.Get(t.Context(), Key{"newer"}); string(value) != "kept" {
		t.Errorf("the store now has %q", value)
	}
}

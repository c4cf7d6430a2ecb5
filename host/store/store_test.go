package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shirou/gopsutil/v4/disk"
)

// open returns a store in dir, and a function that closes it.
func open(t testing.TB, path string) (*Store, func()) {
	t.Helper()
	dir, err := Lock(path)
	must(t, err)
	s, err := Open(t.Context(), dir, "")
	must(t, err)
	closeAll := sync.OnceFunc(func() {
		s.Close()
		dir.Unlock()
	})
	t.Cleanup(closeAll)
	return s, closeAll
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func journal(t *testing.T, s *Store) (*Journal, []string) {
	t.Helper()
	j, turns, err := s.Journal(t.Context(), Key{"acme", "chat:1"})
	must(t, err)
	t.Cleanup(func() { _ = j.Close(context.Background()) })
	var found []string
	for _, turn := range turns {
		found = append(found, turn.ID+"="+string(turn.Records))
	}
	return j, found
}

func TestOpenTurnsSurviveARestartInOrder(t *testing.T) {
	path := t.TempDir()
	s, closeStore := open(t, path)
	j, _ := journal(t, s)
	j.Append("b", []byte("one "))
	j.Append("a", []byte("two"))
	j.Append("c", []byte("three"))
	must(t, j.Append("b", []byte("four")).Wait(t.Context()))
	j.Finish("c")
	must(t, j.Close(t.Context()))
	closeStore()

	s, _ = open(t, path)
	if _, found := journal(t, s); !slices.Equal(found, []string{"b=one four", "a=two"}) {
		t.Errorf("found %q", found)
	}
}

func TestAnAppendLargerThanACommitIsStoredWhole(t *testing.T) {
	s, _ := open(t, t.TempDir())
	j, _ := journal(t, s)
	large := strings.Repeat("0123456789", 300_000)
	must(t, j.Append("a", []byte(large)).Wait(t.Context()))
	if _, found := journal(t, s); len(found) != 1 || found[0] != "a="+large {
		t.Errorf("found %d turns, or another text", len(found))
	}
}

func TestAnAppendThatACrashCutShortIsDropped(t *testing.T) {
	var turn OpenTurn
	turn.take(entry{flags: endsAppend, data: []byte("whole ")})
	turn.take(entry{data: []byte("cut sh")})
	turn.take(entry{flags: endsAppend, data: []byte("after")})
	if string(turn.Records) != "whole after" {
		t.Errorf("got %q", turn.Records)
	}
}

func TestConcurrentAppendsShareCommits(t *testing.T) {
	const turns = 500
	s, _ := open(t, t.TempDir())
	j, _ := journal(t, s)
	commits := make([]*Commit, turns)
	for i := range commits {
		commits[i] = j.Append(fmt.Sprint(i), []byte("x"))
	}
	must(t, commits[turns-1].Wait(t.Context()))
	if n := len(slices.Compact(commits)); n > turns/5 {
		t.Errorf("%d appends took %d commits", turns, n)
	}
}

func TestTrimmingKeepsOnlyWhatOpenTurnsNeed(t *testing.T) {
	s, _ := open(t, t.TempDir())
	j, _ := journal(t, s)
	for _, id := range []string{"old", "open", "old", "open"} {
		must(t, j.Append(id, []byte(id)).Wait(t.Context()))
	}
	j.Finish("old")
	j.trim()
	info, err := s.journal.Info(t.Context())
	must(t, err)
	if _, found := journal(t, s); info.State.FirstSeq != 2 || !slices.Equal(found, []string{"open=openopen"}) {
		t.Errorf("the first commit is %d, and the open turns are %q", info.State.FirstSeq, found)
	}
}

func TestOnlyOneWriterHasAJournal(t *testing.T) {
	s, _ := open(t, t.TempDir())
	first, _ := journal(t, s)
	second, _ := journal(t, s)
	must(t, second.Append("a", []byte("mine")).Wait(t.Context()))
	if err := first.Append("a", []byte("late")).Wait(t.Context()); !errors.Is(err, ErrTakenOver) {
		t.Errorf("the late writer got %v", err)
	}
}

func TestASecondDaemonIsRefused(t *testing.T) {
	path := t.TempDir()
	open(t, path)
	if _, err := Lock(path); !errors.Is(err, ErrInUse) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherFormatIsRefused(t *testing.T) {
	path := t.TempDir()
	s, closeStore := open(t, path)
	must(t, s.State.Put(t.Context(), Key{"format"}, []byte("99")))
	closeStore()

	dir, err := Lock(path)
	must(t, err)
	defer dir.Unlock()
	if _, err := Open(t.Context(), dir, ""); err == nil || !strings.Contains(err.Error(), "format 99") {
		t.Errorf("got %v", err)
	}
}

func TestAFillingDiskFirstRefusesNewWorkThenHoldsWritesUntilThereIsRoom(t *testing.T) {
	s, _ := open(t, t.TempDir())
	must(t, s.Ready())
	usage, err := disk.Usage(s.dir.Path)
	must(t, err)
	j, _ := journal(t, s)

	s.dir.reserve.Store(4 * usage.Free)
	if err := s.Ready(); err == nil || !strings.Contains(err.Error(), "is full") {
		t.Errorf("got %v", err)
	}
	must(t, j.Append("running", []byte("its text")).Wait(t.Context()))

	s.dir.reserve.Store(math.MaxUint64)
	held := j.Append("running", []byte(" and its end"))
	for _, err := range []error{held.Wait(t.Context()), s.State.Put(t.Context(), Key{"a"}, nil)} {
		if err == nil || !strings.Contains(err.Error(), "is full") {
			t.Errorf("got %v", err)
		}
	}
	s.dir.reserve.Store(0)
	<-held.stored
	if _, found := journal(t, s); !slices.Equal(found, []string{"running=its text and its end"}) {
		t.Errorf("found %q", found)
	}
}

func TestKeysOfAnyCharactersStayApart(t *testing.T) {
	s, _ := open(t, t.TempDir())
	keys := []Key{{"a", "b.c"}, {"a.b", "c"}, {"a", "!r:@x+*>"}, {"a", ""}, {"ab", "c"}}
	for i, key := range keys {
		must(t, s.State.Put(t.Context(), key, []byte{byte(i)}))
	}
	values, err := s.State.Values(t.Context(), Key{"a"})
	must(t, err)
	if got := bytes.Join(values, nil); !bytes.Equal(got, []byte{0, 2, 3}) {
		t.Errorf("under a: %v", got)
	}
}

func TestTheArchiveHoldsLargeValuesByTenant(t *testing.T) {
	s, _ := open(t, t.TempDir())
	large := bytes.Repeat([]byte("x"), 3<<20)
	must(t, s.Failed.Put(t.Context(), Key{"acme", "1"}, []byte("first"), large))
	must(t, s.Failed.Put(t.Context(), Key{"other", "2"}, []byte("second"), nil))
	value, err := s.Failed.Get(t.Context(), Key{"acme", "1"})
	must(t, err)
	summaries, err := s.Failed.Summaries(t.Context(), Key{"acme"})
	must(t, err)
	if !bytes.Equal(value, large) || fmt.Sprintf("%s", summaries) != "[first]" {
		t.Errorf("got %d bytes and %q", len(value), summaries)
	}
	must(t, s.Failed.Delete(t.Context(), Key{"acme", "1"}))
	if summary, err := s.Failed.Summary(t.Context(), Key{"acme", "1"}); summary != nil || err != nil {
		t.Errorf("after deleting: %q, %v", summary, err)
	}
}

func TestTheInboxResumesAndKeepsTenantsApart(t *testing.T) {
	s, _ := open(t, t.TempDir())
	for _, item := range [][2]string{{"acme", "a"}, {"other", "b"}, {"acme", "c"}, {"acme", "c"}, {"acme", "d"}} {
		must(t, s.Inbox.Add(t.Context(), item[0], item[1], []byte(item[1])))
	}
	enough := errors.New("enough")
	var read []string
	err := s.Inbox.Follow(t.Context(), "acme", 1, func(number uint64, item []byte) error {
		if read = append(read, fmt.Sprint(number, string(item))); len(read) == 2 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || !slices.Equal(read, []string{"3c", "4d"}) {
		t.Errorf("read %q, then %v", read, err)
	}
	if item, err := s.Inbox.Get(t.Context(), "acme", 2); item != nil || err != nil {
		t.Errorf("another tenant's item gave %q, %v", item, err)
	}
}

func TestAVeryLongKeyWorks(t *testing.T) {
	s, _ := open(t, t.TempDir())
	long := strings.Repeat("x", 100_000)
	must(t, s.State.Put(t.Context(), Key{long + "a"}, []byte("a")))
	must(t, s.State.Put(t.Context(), Key{long + "b"}, []byte("b")))
	if value, err := s.State.Get(t.Context(), Key{long + "a"}); string(value) != "a" {
		t.Errorf("got %q, %v", value, err)
	}
}

func TestTextThatGrowsSixfoldAsJSONFits(t *testing.T) {
	s, _ := open(t, t.TempDir())
	must(t, s.Conversations.PutJSON(t.Context(), Key{"a"}, strings.Repeat("<", 512<<10)))
}

package cluster_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/openclawd/openclawd/host/cluster"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/store"
)

const keyCount = 300

// ledger knows who works on each key, and fails the test if two ever may.
type ledger struct {
	t       *testing.T
	mu      sync.Mutex
	holders map[string]*worker
	moves   int
}

type worker struct {
	*ledger
	node  *cluster.Node
	store *store.Store
}

func (l *ledger) join(cfg config.Store) *worker {
	w := &worker{ledger: l, store: openStore(l.t, cfg)}
	w.node = must(cluster.New(l.t.Context(), w.store, slog.New(slog.NewTextHandler(l.t.Output(), nil))))
	l.t.Cleanup(func() { w.node.Leave(l.t.Context()) })
	if err := w.node.Join(l.t.Context(), w, http.NotFoundHandler()); err != nil {
		l.t.Fatal(err)
	}
	return w
}

func (w *worker) mayAct() bool {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	return w.node.Hold(now) == nil
}

func (w *worker) Take(context.Context, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range keyCount {
		if key := strconv.Itoa(i); w.node.Owns(key) && w.holders[key] != w {
			if other := w.holders[key]; other != nil && other.mayAct() {
				w.t.Errorf("two nodes may act on the key %s", key)
			}
			w.holders[key] = w
			w.moves++
		}
	}
}

func (w *worker) HandOver(_ context.Context, leaving func(string) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, holder := range w.holders {
		if holder == w && leaving(key) {
			delete(w.holders, key)
		}
	}
}

// shared waits until the workers hold all keys, and each a fair part.
func (l *ledger) shared(workers ...*worker) {
	l.t.Helper()
	await(l.t, "the keys are shared", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		counts, total := map[*worker]int{}, 0
		for _, holder := range l.holders {
			counts[holder]++
		}
		for _, w := range workers {
			if total += counts[w]; counts[w] < keyCount/len(workers)/3 {
				return false
			}
		}
		return total == keyCount
	})
}

func TestWorkSpreadsOverNodesThatJoinAndLeave(t *testing.T) {
	cfg, l := startServer(t), &ledger{t: t, holders: map[string]*worker{}}
	a := l.join(cfg)
	l.shared(a)
	b, c := l.join(cfg), l.join(cfg)
	l.shared(a, b, c)
	a.node.Leave(context.Background())
	l.shared(b, c)
	if a.node.Ready() == nil || a.mayAct() {
		t.Error("a node that has left takes work")
	}
}

func TestANodeThatIsCutOffStopsBeforeAnotherTakesOver(t *testing.T) {
	cfg, l := startServer(t), &ledger{t: t, holders: map[string]*worker{}}
	a, b := l.join(cfg), l.join(cfg)
	l.shared(a, b)
	a.store.Close()
	l.shared(b)
}

func TestANodeWhoseLeaseWasEndedDropsItsWorkAndJoinsAgain(t *testing.T) {
	cfg, l := startServer(t), &ledger{t: t, holders: map[string]*worker{}}
	a := l.join(cfg)
	_, kv, _ := a.store.Shared(t.Context())
	for key := range must(kv.ListKeysFiltered(t.Context(), "lease.*")).Keys() {
		if err := kv.Delete(t.Context(), key); err != nil {
			t.Fatal(err)
		}
	}
	await(t, "every key has been taken a second time", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.moves == 2*keyCount
	})
}

func TestAFenceShutsOutTheEarlierWriterEvenIfItWritesTheSame(t *testing.T) {
	s, account := openStore(t, startServer(t)), store.Key{"tenant", "account"}
	fenced := func() *store.Journal {
		j, _, err := s.Journal(t.Context(), account)
		if err := errors.Join(err, j.Fence(t.Context())); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = j.Close(t.Context()) })
		return j
	}
	earlier, later := fenced(), fenced()
	if err := later.Finish("turn").Wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := earlier.Finish("turn").Wait(t.Context()); !errors.Is(err, store.ErrTakenOver) {
		t.Errorf("the earlier writer got %v", err)
	}
}

func TestALongJournalIsReadWholeAndInOrder(t *testing.T) {
	cfg := startServer(t)
	s, account := openStore(t, cfg), store.Key{"tenant", "account"}
	j, _, _ := s.Journal(t.Context(), account)
	var want string
	for i := range 60 {
		want += strconv.Itoa(i)
		if err := j.Append("turn", []byte(strconv.Itoa(i))).Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if _, open, err := s.Journal(t.Context(), account); len(open) != 1 || string(open[0].Records) != want {
		t.Errorf("the journal has %v, %v", open, err)
	}
	if streams := must(store.Examine(t.Context(), cfg)).Streams; !slices.ContainsFunc(streams, hasConsumer) {
		t.Error("it was not read in bulk")
	}
}

func hasConsumer(stream *jetstream.StreamInfo) bool { return stream.State.Consumers > 0 }

func TestARestoredStoreHasItsDataAndAllowsNoDirectRead(t *testing.T) {
	cfg, ctx := startServer(t), t.Context()
	embedded := openStore(t, config.Store{})
	j, _, _ := embedded.Journal(ctx, store.Key{"tenant", "chat/second"})
	file := must(os.Create(save(t, nil)))
	if err := errors.Join(j.Append("turn", []byte("records")).Wait(ctx), embedded.Backup(ctx, file), file.Close()); err != nil {
		t.Fatal(err)
	}
	backup := must(store.OpenBackup(file.Name()))
	defer backup.Close()
	if err := backup.RestoreExternal(ctx, cfg); err != nil {
		t.Fatal(err)
	}
	if backup.RestoreExternal(ctx, cfg) == nil {
		t.Error("a restore replaced a store")
	}

	s := openStore(t, cfg)
	if _, open, err := s.Journal(ctx, store.Key{"tenant", "chat/second"}); len(open) != 1 || string(open[0].Records) != "records" {
		t.Errorf("the journal has %v, %v", open, err)
	}
	if home := must(s.Receipts.Get(ctx, store.HomeKey("tenant", "turn"))); string(home) != "chat/second" {
		t.Errorf("the turn's account is %q", home)
	}
	for _, stream := range must(store.Examine(ctx, cfg)).Streams {
		if stream.Config.AllowDirect {
			t.Errorf("%s allows direct reads", stream.Config.Name)
		}
	}
}

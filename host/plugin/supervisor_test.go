package plugin_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/internal/assemble"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
)

func TestKillAndCloseFailOpenOperations(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		finish := a.hold()
		a.Kill()
		equal(t, finish().err, plugin.ErrKilled)
		equal(t, a.Stats().Restarts, 1)

		finish = a.hold()
		a.Close()
		equal(t, finish().err, plugin.ErrClosed)
		_, err := a.try("greet", "")
		equal(t, err, plugin.ErrClosed)
	})
}

func TestAnIdleInstanceIsDroppedAndABusyOneIsNot(t *testing.T) {
	p := probe(t, plugin.Wasm)
	synctest.Test(t, func(t *testing.T) {
		a := open(t, plugintest.Loader(t), p, "")
		first := a.ask("instance")
		finish := a.hold()
		time.Sleep(time.Hour)
		equal(t, finish().err, nil)
		equal(t, a.ask("instance"), first)

		time.Sleep(time.Hour)
		equal(t, a.Stats().Live, false)
		equal(t, a.ask("instance") != first, true)
		equal(t, a.Stats().Restarts, 0)
	})
}

func TestRepeatedFailuresBackOffUntilAnInstanceLasts(t *testing.T) {
	p := probe(t, plugin.Wasm)
	synctest.Test(t, func(t *testing.T) {
		a := open(t, plugintest.Loader(t), p, "")
		crashAfter := func(wait time.Duration) {
			t.Helper()
			began := time.Now()
			_, err := a.try("exit", "")
			failsWith(t, err, "status 3")
			equal(t, time.Since(began), wait)
		}
		for _, ms := range []time.Duration{0, 0, 100, 200, 400, 800, 1600, 3200, 6400, 12800, 25600, 30000, 30000} {
			crashAfter(ms * time.Millisecond)
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := a.Run(impatient, command("greet", ""), echo)
		equal(t, err, context.DeadlineExceeded)

		a.ask("greet")
		time.Sleep(90 * time.Second)
		crashAfter(0)
		crashAfter(0)
	})
}

func TestOpenOperationsFinishOnTheOldVersion(t *testing.T) {
	onBoth(t, func(t *testing.T, runtime string, a account) {
		finish := a.hold()
		equal(t, a.Swap(t.Context(), secondVersion(t, runtime)), nil)
		equal(t, a.do("relay", "new").Detail, "probe-version-B")
		equal(t, finish().result.GetDetail(), "probe-version-A")
	})
}

func TestABrokenReplacementChangesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, runtime string, a account) {
		instance := a.ask("instance")
		garbage, renamed := probe(t, runtime), probe(t, runtime)
		if runtime == plugin.Wasm {
			garbage.Wasm = garbage.Wasm[:1000]
		} else {
			garbage.Native = []byte("not a program")
		}
		renamed.Manifest.Name = "other"
		failsWith(t, a.Swap(t.Context(), garbage), "author")
		failsWith(t, a.Swap(t.Context(), handMade(t, []byte{0x00})), "starting", "trapped")
		failsWith(t, a.Swap(t.Context(), renamed), "named other")
		equal(t, a.ask("instance"), instance)
		equal(t, a.Stats().Restarts, 0)
	})
}

func TestSwapsUnderLoadLoseAndLeakNothing(t *testing.T) {
	for _, runtime := range plugintest.Runtimes {
		t.Run(runtime, func(t *testing.T) {
			loader := plugintest.Loader(t)
			versions := []*plugin.Package{secondVersion(t, runtime), probe(t, runtime)}
			// These keep both versions compiled, so that the swaps are about instances.
			holder, a := open(t, loader, versions[0], ""), open(t, loader, versions[1], "")
			otherHolder := open(t, loader, versions[1], "")
			leaks := watchForLeaks(t)

			var load sync.WaitGroup
			var stop atomic.Bool
			for worker := range 4 {
				load.Go(func() { relayUntil(t, a, &stop, strconv.Itoa(worker)) })
			}
			for i := range 100 {
				finish := a.hold()
				equal(t, a.Swap(t.Context(), versions[i%2]), nil)
				equal(t, finish().result.GetMessage().GetId(), "held!!")
			}
			stop.Store(true)
			load.Wait()

			_, instances := loader.Held()
			equal(t, instances, 1)
			equal(t, a.Stats().Restarts, 0)
			for _, account := range []account{a, holder, otherHolder} {
				account.Close()
			}
			modules, _ := loader.Held()
			equal(t, modules, 0)
			leaks()
		})
	}
}

// relayUntil checks that each operation makes both its calls exactly once.
func relayUntil(t *testing.T, a account, stop *atomic.Bool, name string) {
	for !stop.Load() {
		calls := 0
		result, err := a.Run(t.Context(), command("relay", name), func(ctx context.Context, request *abi.Request) *abi.Response {
			calls++
			time.Sleep(time.Millisecond)
			return echo(ctx, request)
		})
		if err != nil || calls != 2 || result.Message.Id != name+"!!" {
			t.Errorf("after %d calls: %v, %v", calls, result, err)
			return
		}
	}
}

func TestAModuleThatCannotRunIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	withoutExports := handMade(t, nil)
	withoutExports.Wasm = assemble.Module{}.Bytes()
	cases := map[string]*plugin.Package{
		"not valid":             handMade(t, []byte{0x41, 0}),
		"must export":           withoutExports,
		"-buildmode=c-shared":   handMade(t, []byte{0x00}, assemble.Function{Name: "_start"}),
		`"abort" from "env"`:    handMade(t, []byte{0x00}, assemble.Function{Module: "env", Name: "abort"}),
		"WASI does not have":    handMade(t, []byte{0x00}, assemble.Function{Module: "wasi_snapshot_preview1", Name: "fd_write"}),
		"no code for this syst": {Manifest: withoutExports.Manifest},
	}
	loader := plugintest.Loader(t)
	for reason, p := range cases {
		_, err := loader.Open(t.Context(), p, "", nil, nil)
		failsWith(t, err, reason, "author")
	}
	_, err := loader.Open(t.Context(), probe(t, plugin.Wasm), plugin.Process, nil, nil)
	failsWith(t, err, `runtime = "process"`, "operator")
	modules, _ := loader.Held()
	equal(t, modules, 0)
}

func TestAThirdPartysGoModuleRuns(t *testing.T) {
	t.Parallel()
	p := probe(t, plugin.Wasm)
	p.Bundled = false
	equal(t, open(t, plugintest.Loader(t), p, "hello").ask("greet"), "hello")
}

func TestTheCacheIsPrivateAndSurvivesDamage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	equal(t, os.Chmod(dir, 0o777), nil)
	loader, err := plugin.NewLoader(plugin.Options{CacheDir: dir})
	equal(t, err, nil)
	p := handMade(t, []byte{0x42, 0})
	open(t, loader, p, "").Close()

	damaged := 0
	equal(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		damaged++
		return os.WriteFile(path, []byte("junk"), 0o600)
	}), nil)
	equal(t, damaged, 3) // the metered module, the machine code, and the mark that it passed its trial
	open(t, loader, p, "")

	info, _ := os.Stat(dir)
	equal(t, info.Mode().Perm(), 0o700)
	loader.Close()
	_, err = loader.Open(t.Context(), p, "", nil, nil)
	equal(t, errors.Is(err, plugin.ErrClosed), true)
}

func TestPreloadedCodeIsSharedAndThenFreed(t *testing.T) {
	t.Parallel()
	loader, p := plugintest.Loader(t), probe(t, plugin.Wasm)
	broken := &plugin.Package{Manifest: p.Manifest, Wasm: []byte("junk"), Bundled: true}
	done := loader.Preload(t.Context(), []*plugin.Package{broken, p})
	a := open(t, loader, p, "hello")
	done()
	equal(t, a.ask("greet"), "hello")
	modules, _ := loader.Held()
	equal(t, modules, 1)

	a.Close()
	modules, _ = loader.Held()
	equal(t, modules, 0)
}

func TestAThirdPartysProcessRunsUnconfinedOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ bundled, allowed, runs bool }{{false, false, false}, {false, true, true}, {true, false, true}} {
		loader, err := plugin.NewLoader(plugin.Options{CacheDir: t.TempDir(), AllowUnconfined: c.allowed})
		equal(t, err, nil)
		loader.PretendUnconfinable()
		p := probe(t, plugin.Process)
		p.Bundled = c.bundled
		if c.runs {
			equal(t, open(t, loader, p, "hello").ask("greet"), "hello")
		} else {
			_, err := loader.Open(t.Context(), p, "", nil, nil)
			failsWith(t, err, "allowUnconfined", "operator")
		}
	}
}

func TestAPluginThatCannotStartSaysWhy(t *testing.T) {
	onBoth(t, func(t *testing.T, runtime string, _ account) {
		a := open(t, plugintest.Loader(t), probe(t, runtime), "crash")
		_, err := a.try("greet", "")
		failsWith(t, err, "starting", "author")
		contains(t, a.log.String(), "panic: cannot start")
	})
}

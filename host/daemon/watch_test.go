package daemon

import (
	"log/slog"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// folder is a temporary one, in which a test lays out files as an operator would: with a shell.
type folder struct {
	*testing.T
	path string
}

func (f folder) sh(commands string) {
	f.Helper()
	shell := exec.Command("sh", "-ec", commands)
	shell.Dir = f.path
	if output, err := shell.CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", commands, err, output)
	}
}

func (f folder) list(names ...string) func() []string {
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(f.path, name))
	}
	return func() []string { return paths }
}

func watching(t *testing.T, layout, name string) (folder, *watcher) {
	t.Parallel()
	f := folder{t, t.TempDir()}
	f.sh(layout)
	w := newWatcher(slog.New(slog.NewTextHandler(t.Output(), nil)), f.list(name))
	t.Cleanup(w.close)
	return f, w
}

func (f folder) expectChange(w *watcher) {
	f.Helper()
	select {
	case <-w.changed:
	case <-time.After(time.Minute):
		f.Fatal("no change was reported")
	}
}

func TestEveryWayOfReplacingAFileIsSeen(t *testing.T) {
	const releases = "mkdir 1 2; echo 1 >1/a; echo 2 >2/a; touch -r 1/a 2/a; "
	for name, c := range map[string]struct{ layout, file, change string }{
		"in place":                 {"echo 1 >a", "a", "echo 22 >a"},
		"by rename":                {"echo 1 >a", "a", "echo 2 >b; touch -r a b; mv b a"},
		"removed":                  {"echo 1 >a", "a", "rm a"},
		"made readable":            {"echo 1 >a; chmod 0 a", "a", "chmod 600 a"},
		"behind a link":            {releases + "ln -s 1/a a", "a", "echo 22 >1/a"},
		"a link to its twin":       {releases + "ln -s 1/a a", "a", "ln -sf 2/a a"},
		"a link in a chain":        {releases + "mkdir m; ln -s ../1/a m/a; ln -s m/a a", "a", "ln -sf ../2/a m/a"},
		"a linked folder above":    {releases + "ln -s 1 current", "current/a", "ln -sfn 2 current"},
		"a Kubernetes volume":      {releases + "ln -s 1 ..data; ln -s ..data/a a", "a", "ln -sfn 2 ..data; rm -r 1"},
		"in folders that are new":  {":", "x/y/a", "mkdir -p x/y; echo 1 >x/y/a"},
		"a loop of links is ended": {"ln -s b a; ln -s a b", "a", "rm b; echo 1 >b"},
	} {
		t.Run(name, func(t *testing.T) {
			f, w := watching(t, c.layout, c.file)
			f.sh(c.change)
			f.expectChange(w)
		})
	}
}

func TestAChangeDuringAReloadIsNotLost(t *testing.T) {
	f, w := watching(t, "echo 1 >a; echo 1 >b", "a")
	f.sh("echo 22 >a")
	w.watch(f.list("a", "b"))
	f.expectChange(w)
	f.sh("echo 22 >b")
	f.expectChange(w)
}

func TestNeighboursAndANewListAreNoChange(t *testing.T) {
	f, w := watching(t, "echo 1 >a; echo 1 >b", "a")
	w.watch(f.list("b", "."))
	f.sh("echo 22 >a; echo line >log")
	select {
	case <-w.changed:
		t.Error("a change was reported")
	case <-time.After(4 * settle):
	}
}

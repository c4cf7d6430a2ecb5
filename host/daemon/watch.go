package daemon

import (
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// settle is how long files must be left alone before they are read, so that a save is seen whole.
const settle = 150 * time.Millisecond

// watcher tells when a config's files have changed.
//
// Editors and orchestrators replace a file, or a link above it, in many ways. So it listens to the
// folders around the files, and after any event there compares the files themselves. However busy
// those folders are, it compares once in each period of settle.
type watcher struct {
	changed chan struct{}

	events *fsnotify.Watcher // nil where the system gives none
	lists  chan func() []string
	done   chan struct{}
}

// newWatcher watches the files that list names, which may be others each time that it is called.
func newWatcher(log *slog.Logger, list func() []string) *watcher {
	w := &watcher{changed: make(chan struct{}, 1), lists: make(chan func() []string), done: make(chan struct{})}
	var err error
	if w.events, err = fsnotify.NewWatcher(); err != nil {
		log.Warn("the config's files cannot be watched, so only SIGHUP reloads them", "error", err)
		return w
	}
	go w.run(list, w.look(list()))
	return w
}

// watch turns to another list. The files that are new in it count as read just now.
func (w *watcher) watch(list func() []string) {
	if w.events != nil {
		w.lists <- list
	}
}

func (w *watcher) close() {
	if w.events != nil {
		close(w.done)
		_ = w.events.Close()
	}
}

func (w *watcher) run(list func() []string, seen sighting) {
	var due <-chan time.Time
	var unreported bool
	for {
		select {
		case <-w.done:
			return
		case <-w.events.Events:
		case <-w.events.Errors: //nolint:errcheck // events were dropped, which the comparison makes up for
		case list = <-w.lists:
			seen = w.look(list()).keeping(seen)
		case <-due:
			due = nil
			now := w.look(list())
			if maps.EqualFunc(now, seen, sameFile) {
				if unreported && len(w.changed) == 0 { // nobody else sends
					w.changed <- struct{}{}
				}
				unreported = false
				continue
			}
			seen, unreported = now, true
		}
		if due == nil {
			due = time.After(settle)
		}
	}
}

// sighting is how files were at one time, by path. One that was absent is nil.
type sighting map[string]os.FileInfo

// keeping takes over what an earlier sighting has of the same files, so that no change is lost.
func (s sighting) keeping(earlier sighting) sighting {
	for path := range s {
		if info, known := earlier[path]; known {
			s[path] = info
		}
	}
	return s
}

// sameFile also compares identities, since a link may be turned to a file of the same size and time.
func sameFile(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Mode() == b.Mode() && (a.IsDir() || a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()))
}

// look listens wherever a change to the files would show, and only then sees how they are.
func (w *watcher) look(paths []string) sighting {
	seen, followed := sighting{}, map[string]bool{}
	for _, path := range paths {
		w.listenAround(path, followed)
		info, err := os.Stat(path)
		if err == nil && info.IsDir() {
			_ = w.events.Add(path)
		}
		seen[path] = info
	}
	return seen
}

// listenAround listens to a path's folder, or the nearest that exists, and does the same for each
// link on the way that has not been followed, and for its target.
func (w *watcher) listenAround(path string, followed map[string]bool) {
	for heard := false; path != filepath.Dir(path); path = filepath.Dir(path) {
		target, _ := os.Readlink(path)
		if heard && target == "" {
			continue
		}
		folder, err := filepath.EvalSymlinks(filepath.Dir(path))
		heard = err == nil && w.events.Add(folder) == nil
		if link := filepath.Join(folder, filepath.Base(path)); target != "" && !followed[link] {
			followed[link] = true
			if !filepath.IsAbs(target) {
				target = filepath.Join(folder, target)
			}
			w.listenAround(target, followed)
		}
	}
}

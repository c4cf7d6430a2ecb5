package daemon

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"

	"github.com/openclawd/openclawd/host/catalog"
)

// watcher tells when a config's files have changed.
//
// Editors and orchestrators replace a file, or a link above it, in many ways. So it listens to the
// folders around the files, and on any event there compares the files themselves.
type watcher struct {
	events  *fsnotify.Watcher
	changed chan struct{}

	mu     sync.Mutex
	loaded *catalog.Loaded
	stamps map[string]string
}

func newWatcher() (*watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watching the config: %w", err)
	}
	w := &watcher{events: events, changed: make(chan struct{}, 1)}
	go func() {
		for {
			select {
			case _, open := <-events.Events:
				if !open {
					return
				}
			case <-events.Errors: // events were dropped, which the comparison makes up for
			}
			w.compare()
		}
	}()
	return w, nil
}

// watch turns to the files of a config.
func (w *watcher) watch(loaded *catalog.Loaded) {
	w.mu.Lock()
	w.loaded = loaded
	w.mu.Unlock()
	w.compare()
}

func (w *watcher) compare() {
	w.mu.Lock()
	defer w.mu.Unlock()
	stamps := map[string]string{}
	for _, path := range w.loaded.Files() {
		// A folder that does not exist yet is seen when it appears in the one above.
		_ = w.events.Add(filepath.Dir(path))
		if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
			_ = w.events.Add(filepath.Dir(target))
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			_ = w.events.Add(path)
		} else if err == nil {
			stamps[path] = fmt.Sprint(info.ModTime().UnixNano(), info.Size())
		}
	}
	if w.stamps != nil && !maps.Equal(stamps, w.stamps) {
		select {
		case w.changed <- struct{}{}:
		default:
		}
	}
	w.stamps = stamps
}

func (w *watcher) close() { _ = w.events.Close() }

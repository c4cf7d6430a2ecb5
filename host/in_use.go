package host

import "sync"

// inUse lets something that a reload has replaced close only after its last user is done.
type inUse struct {
	users   sync.RWMutex
	retired sync.Once
}

// acquire reports whether the thing may be used, in which case release must follow.
func (u *inUse) acquire() bool { return u.users.TryRLock() }

func (u *inUse) release() { u.users.RUnlock() }

// retire refuses new users, waits for the present ones, and then closes the thing.
func (u *inUse) retire(closeIt func()) {
	u.retired.Do(func() {
		u.users.Lock()
		closeIt()
	})
}

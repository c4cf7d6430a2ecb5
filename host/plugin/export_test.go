package plugin

import "errors"

// PretendUnconfinable makes the loader act as on a system without Landlock.
func (l *Loader) PretendUnconfinable() {
	l.confinable = func() error { return errors.New("the kernel has no Landlock") }
}

// Held counts the modules and instances that the loader has not freed.
func (l *Loader) Held() (modules, instances int) {
	for s := range l.supervisors {
		s.mu.Lock()
		instances += len(s.instances)
		s.mu.Unlock()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.modules), instances
}

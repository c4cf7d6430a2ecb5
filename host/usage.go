package host

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/openclawd/openclawd/host/store"
)

const (
	// saveUsageAfter is the most use that a crash leaves unbilled.
	saveUsageAfter = 10 * time.Second
	// Measuring a tenant's stored bytes reads all its keys, so it is done only for one that is
	// active: now and then, and sooner once it has written much or is full.
	measureEvery, measureSoonest = 10 * time.Minute, 10 * time.Second
)

// Usage is what a hosted tenant has used since it was made, on every daemon of the store.
type Usage struct {
	Requests      int64   `json:"requests" doc:"To the API, apart from those over the quota."`
	Turns         int64   `json:"turns" doc:"That have ended."`
	Calls         int64   `json:"calls" doc:"That delivered its turns to platforms."`
	PluginSeconds float64 `json:"pluginSeconds" doc:"Of CPU."`
	StoredBytes   int64   `json:"storedBytes" doc:"At present."`
}

func (u *Usage) add(more Usage) {
	u.Requests += more.Requests
	u.Turns += more.Turns
	u.Calls += more.Calls
	u.PluginSeconds += more.PluginSeconds
}

// meter counts a hosted tenant's use. It does nothing while the tenant is idle.
type meter struct {
	tenant *Tenant
	// These are held while the store is written and measured.
	saving, measuring sync.Mutex

	mu              sync.Mutex
	unsaved         Usage
	due             *time.Timer
	stored, written int64 // as measured, and since then
	measuredAt      time.Time
}

// Usage returns the tenant's figures. Other daemons' shares may be some seconds behind.
func (t *Tenant) Usage(ctx context.Context) (usage Usage, err error) {
	m := &t.meter
	if err := m.save(ctx); err != nil {
		return usage, err
	}
	if _, err := t.host.Store.State.GetJSON(ctx, m.key(), &usage); err != nil {
		return usage, err
	}
	usage.StoredBytes, err = m.measure(ctx)
	return usage, err
}

func (m *meter) key() store.Key { return store.Key{m.tenant.Name, "", "usage"} }

func (m *meter) count(used Usage) {
	if !m.tenant.Hosted() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unsaved.add(used)
	if m.due == nil {
		m.due = time.AfterFunc(saveUsageAfter, func() { _ = m.save(m.tenant.host.calling) })
	}
}

// save adds what has been counted to the stored figures. After a failure it tries again later.
func (m *meter) save(ctx context.Context) error {
	m.saving.Lock()
	defer m.saving.Unlock()
	m.mu.Lock()
	used := m.unsaved
	if m.due != nil {
		m.due.Stop()
	}
	m.unsaved, m.due = Usage{}, nil
	m.mu.Unlock()
	if used == (Usage{}) || m.tenant.life.Err() != nil {
		return nil
	}
	_, err := m.tenant.host.Store.State.Modify(ctx, m.key(), func(stored []byte) ([]byte, error) {
		var total Usage
		if stored != nil {
			if err := json.Unmarshal(stored, &total); err != nil {
				return nil, err
			}
		}
		total.add(used)
		return json.Marshal(total)
	})
	// A write that timed out may have been stored, and billing too little is the lesser fault.
	if err != nil && !errors.Is(err, context.DeadlineExceeded) && m.tenant.host.calling.Err() == nil {
		m.count(used)
	}
	return err
}

// close returns once nothing more is being saved.
func (m *meter) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := m.save(ctx); err != nil {
		m.tenant.log.Error("the last usage could not be stored", "error", err)
	}
}

func (m *meter) wrote(bytes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.written += int64(bytes)
}

// full reports whether the tenant has, as far as is known, stored as much as it may.
func (m *meter) full(limit int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	full, age := m.stored+m.written >= limit, time.Since(m.measuredAt)
	if age > measureEvery || age > measureSoonest && (full || m.written > limit/8) {
		m.measuredAt = time.Now()
		go func() { _, _ = m.measure(m.tenant.host.accepting) }() // after a failure the estimate stands
	}
	return full
}

func (m *meter) measure(ctx context.Context) (int64, error) {
	m.measuring.Lock()
	defer m.measuring.Unlock()
	m.mu.Lock()
	included := m.written
	m.mu.Unlock()
	size, err := m.tenant.host.Store.Size(ctx, m.tenant.Name)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.stored, m.written, m.measuredAt = size, m.written-included, time.Now()
	}
	return size, err
}

package host

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/openclawd/openclawd/host/config"
)

// burstSeconds is how many seconds of its rate of requests or plugin CPU a tenant may use at once.
const burstSeconds = 5

// quotas are a hosted tenant's limits, with the buckets that hold it to its rates.
type quotas struct {
	config.Quotas
	requests *rate.Limiter
	cpu      *rate.Limiter // in microseconds
}

func (t *Tenant) setQuotas(limits *config.Quotas) {
	switch old := t.quotas.Load(); {
	case limits == nil:
		t.quotas.Store(nil)
	case old == nil || old.Quotas != *limits:
		microseconds := limits.PluginMillicores * 1000
		t.quotas.Store(&quotas{
			Quotas:   *limits,
			requests: rate.NewLimiter(rate.Limit(limits.RequestsPerSecond), burstSeconds*limits.RequestsPerSecond),
			cpu:      rate.NewLimiter(rate.Limit(microseconds), burstSeconds*microseconds),
		})
	}
}

// CountRequest counts a request to the API, or refuses it with [ErrBusy].
func (t *Tenant) CountRequest() error {
	q := t.quotas.Load()
	if q == nil {
		return nil
	}
	if !q.requests.Allow() {
		return Errorf(ErrBusy, "the tenant's quota is %d requests a second", q.RequestsPerSecond)
	}
	t.meter.count(Usage{Requests: 1})
	return nil
}

// hasTurnRoom checks the quota of turns, with a margin for those in which the host itself answers.
func (t *Tenant) hasTurnRoom(margin int) error {
	q := t.quotas.Load()
	if q == nil {
		return nil
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	if len(t.runs)+int(t.asking.Load()) >= q.Turns+margin {
		return Errorf(ErrBusy, "the tenant's quota is %d turns at once", q.Turns)
	}
	return nil
}

// canStore says why nothing new should be stored for the tenant, if it should not.
func (t *Tenant) canStore() error { return cmp.Or(t.hasStoreRoom(), t.host.Store.Ready()) }

func (t *Tenant) hasStoreRoom() error {
	if q := t.quotas.Load(); q != nil && t.meter.full(int64(q.StoredMB)<<20) {
		return Errorf(ErrQuota, "the tenant's quota is %d MB stored; prune failed turns, or wait for data to expire", q.StoredMB)
	}
	return nil
}

// spendCPU charges plugin time that has been used, which may leave the tenant in debt.
func (t *Tenant) spendCPU(used time.Duration) {
	if q := t.quotas.Load(); q != nil && used > 0 {
		t.meter.count(Usage{PluginSeconds: used.Seconds()})
		for left := int(used.Microseconds()); left > 0; left -= q.cpu.Burst() {
			q.cpu.ReserveN(time.Now(), min(left, q.cpu.Burst()))
		}
	}
}

// awaitCPU waits until the tenant is out of debt. It looks again each second, for a new quota.
func (t *Tenant) awaitCPU(ctx context.Context) {
	for q := t.quotas.Load(); q != nil; q = t.quotas.Load() {
		debt := -q.cpu.Tokens() / float64(q.cpu.Limit())
		if debt <= 0 {
			return
		}
		select {
		case <-time.After(time.Duration(min(debt, 1) * float64(time.Second))):
		case <-t.life.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}

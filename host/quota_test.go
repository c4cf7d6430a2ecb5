package host

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclawd/openclawd/host/config"
)

func TestATenantWaitsOffThePluginTimeThatItOwesAndAnotherDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &Host{Options: Options{Log: slog.New(slog.DiscardHandler)}}
		burner, other := h.newTenant("burner"), h.newTenant("other")
		for _, tenant := range []*Tenant{burner, other} {
			tenant.meter.due = time.NewTimer(time.Hour) // there is no store to save usage in
			tenant.setQuotas(&config.Quotas{PluginMillicores: 100})
		}
		waits := func(tenant *Tenant, spent time.Duration) time.Duration {
			began := time.Now()
			tenant.spendCPU(spent)
			tenant.awaitCPU(t.Context())
			return time.Since(began).Round(time.Millisecond)
		}
		burner.spendCPU(time.Second)
		if wait := waits(other, 400*time.Millisecond); wait != 0 {
			t.Errorf("within its burst, a tenant waited %v", wait)
		}
		if wait := waits(burner, 1500*time.Millisecond); wait != 20*time.Second {
			t.Errorf("2 s past its burst, at a tenth of a core, a tenant waited %v", wait)
		}
	})
}

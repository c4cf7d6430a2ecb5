package host

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/channel"
)

// metrics are what an operator alerts on. Each series of ours has a tenant, a channel and an account.
type metrics struct {
	host     *Host
	registry *prometheus.Registry

	turns, duplicates, calls    *prometheus.CounterVec
	staleness, final            *prometheus.HistogramVec
	up, open, restarts, cpuTime *prometheus.Desc
}

func newMetrics(h *Host) *metrics {
	labels := []string{"tenant", "channel", "account"}
	counter := func(name, help string, more ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append(labels, more...))
	}
	seconds := func(name, help string) *prometheus.HistogramVec {
		buckets := []float64{0.05, 0.1, 0.25, 0.5, 1, 1.5, 2.5, 5, 10, 30, 120}
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	read := func(name, help string) *prometheus.Desc { return prometheus.NewDesc(name, help, labels, nil) }

	m := &metrics{
		host:       h,
		registry:   prometheus.NewRegistry(),
		turns:      counter("openclawd_turns_total", "Turns that have ended, by state and by their last event.", "state", "ending"),
		duplicates: counter("openclawd_possible_duplicates_total", "Turns whose chat may hold some of the reply twice."),
		calls:      counter("openclawd_calls_total", "Calls to the platform. The outcome retry_after is a 429.", "action", "outcome"),
		staleness:  seconds("openclawd_staleness_seconds", "Age of the oldest new text in a call, when the platform acknowledged it."),
		final:      seconds("openclawd_final_seconds", "Time from a turn's last event until all of it was delivered."),
		up:         read("openclawd_account_up", "1 while the account is connected to its platform."),
		open:       read("openclawd_open_turns", "Turns that are running or waiting."),
		restarts:   read("openclawd_plugin_restarts_total", "Plugin instances that failed and were replaced."),
		cpuTime:    read("openclawd_plugin_cpu_seconds_total", "CPU time spent in the account's plugin."),
	}
	m.registry.MustRegister(m, m.turns, m.duplicates, m.calls, m.staleness, m.final,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) called(a *account, kind abi.Action_Kind, outcome abi.Outcome) {
	s, name := a.setup.Load(), strings.ToLower(strings.TrimPrefix(outcome.String(), "OUTCOME_"))
	m.calls.WithLabelValues(a.tenant.Name, s.Channel, s.Name, manifest.ActionName(kind), name).Inc()
}

func (m *metrics) shown(a *account, after time.Duration) {
	s := a.setup.Load()
	m.staleness.WithLabelValues(a.tenant.Name, s.Channel, s.Name).Observe(after.Seconds())
}

func (m *metrics) ended(a *account, receipt Receipt, afterLastEvent time.Duration) {
	s := a.setup.Load()
	m.turns.WithLabelValues(a.tenant.Name, s.Channel, s.Name, string(receipt.State), string(receipt.Ending)).Inc()
	if receipt.DuplicatePossible {
		m.duplicates.WithLabelValues(a.tenant.Name, s.Channel, s.Name).Inc()
	}
	if receipt.State == Delivered {
		m.final.WithLabelValues(a.tenant.Name, s.Channel, s.Name).Observe(afterLastEvent.Seconds())
	}
}

// forget drops every series of a tenant.
func (m *metrics) forget(tenant string) {
	type vector interface{ DeletePartialMatch(prometheus.Labels) int }
	for _, vec := range []vector{m.turns, m.duplicates, m.calls, m.staleness, m.final} {
		vec.DeletePartialMatch(prometheus.Labels{"tenant": tenant})
	}
}

// Describe and Collect give the figures that are read from the accounts at each scrape.
func (m *metrics) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{m.up, m.open, m.restarts, m.cpuTime} {
		descs <- desc
	}
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, t := range m.host.Tenants() {
		for _, status := range t.Accounts() {
			report := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64) {
				out <- prometheus.MustNewConstMetric(desc, kind, value, t.Name, status.Config.Channel, status.Config.Name)
			}
			up := 0.0
			if status.Health.Status == channel.Connected {
				up = 1
			}
			report(m.up, prometheus.GaugeValue, up)
			report(m.open, prometheus.GaugeValue, float64(status.OpenTurns))
			report(m.restarts, prometheus.CounterValue, float64(status.Plugin.Restarts))
			report(m.cpuTime, prometheus.CounterValue, status.Plugin.CPU.Seconds())
		}
	}
}

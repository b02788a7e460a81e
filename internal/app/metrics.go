package app

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/retrylens/retrylens/internal/auditor"
	"github.com/retrylens/retrylens/internal/store"
)

// scrapeTimeout stays below the 10 s that Prometheus allows by default.
const scrapeTimeout = 5 * time.Second

func (a *App) measure(context.Context) error {
	a.metrics = prometheus.NewRegistry()
	a.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), queueMetrics{a.Store})
	add := promauto.With(a.metrics)

	a.audits.written = add.NewCounter(prometheus.CounterOpts{Name: "retrylens_audits_total", Help: "Audits of runs that this process wrote."})
	a.audits.setAside = add.NewCounter(prometheus.CounterOpts{Name: "retrylens_audits_set_aside_total", Help: "Audits that set a run aside, which leaves it out of all totals."})

	add.NewCounterFunc(prometheus.CounterOpts{Name: "retrylens_tap_stored_records_total", Help: "Tap records that were stored."},
		func() float64 { return float64(a.Tap.Status().Stored) })
	add.NewCounterFunc(prometheus.CounterOpts{Name: "retrylens_tap_dropped_records_total", Help: "Tap records that were lost to a full buffer."},
		func() float64 { return float64(a.Tap.Status().Dropped) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "retrylens_tap_buffered_records", Help: "Tap records that wait to be stored."},
		func() float64 { return float64(a.Tap.Status().Buffered) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "retrylens_replicas", Help: "Live servers that share the audit, this one included."}, func() float64 {
		if a.replicas == nil {
			return 1
		}
		return float64(a.replicas.Share().Of)
	})
	return nil
}

func (a *App) countAudits(_ context.Context, batch *auditor.Batch) error {
	a.audits.written.Add(float64(len(batch.Rows)))
	for i := range batch.Rows {
		if batch.Rows[i].SetAside != "" {
			a.audits.setAside.Inc()
		}
	}
	return nil
}

var (
	clickHouseUp = prometheus.NewDesc("retrylens_clickhouse_up", "Whether ClickHouse answered this scrape.", nil, nil)
	auditLag     = prometheus.NewDesc("retrylens_audit_lag_seconds", "How long the oldest live evidence has waited for its audit.", nil, nil)
	auditBacklog = prometheus.NewDesc("retrylens_audit_backlog_traces", "Traces that wait for an audit, imports and re-audits included.", nil, nil)
	auditResting = prometheus.NewDesc("retrylens_audit_resting_traces", "Growing traces whose next audit is put off for some seconds. They are not in the backlog.", nil, nil)
)

// queueMetrics reads the audit's queue at each scrape. What it cannot read is absent, not zero.
type queueMetrics struct{ store *store.Store }

func (queueMetrics) Describe(into chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{clickHouseUp, auditLag, auditBacklog, auditResting} {
		into <- description
	}
}

func (q queueMetrics) Collect(into chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	gauge := func(description *prometheus.Desc, value float64) {
		into <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value)
	}
	var waiting store.Waiting
	lag, err := q.store.AuditLag(ctx)
	if err == nil {
		waiting, err = q.store.Waiting(ctx, store.Live)
	}
	if err != nil {
		gauge(clickHouseUp, 0)
		return
	}
	gauge(clickHouseUp, 1)
	gauge(auditLag, lag.Seconds())
	gauge(auditBacklog, float64(waiting.Due))
	gauge(auditResting, float64(waiting.Resting))
}

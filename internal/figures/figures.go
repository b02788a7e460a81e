// Package figures gives Prometheus the audit's results. All are gauges that are read from the database
// at a scrape: late evidence, a new price or retention can lower a total, which a counter must never do.
package figures

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/retrylens/retrylens/internal/alert/notifier"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/query"
)

// recentFor is how far back the figures named recent go.
const recentFor = time.Hour

// readTimeout is long, since a first read of many runs can outlast a scrape. It goes on, and the reader remembers its sums.
const readTimeout = 2 * time.Minute

// Collector is a prometheus.Collector.
type Collector struct {
	Reader   *query.Reader
	Store    *store.Store
	Notifier *notifier.Notifier
	// Patience is how long a scrape waits.
	Patience time.Duration
	Log      *slog.Logger

	reading singleflight.Group
}

var up = prometheus.NewDesc("retrylens_figures_up", "Whether the figures of runs, cases and budgets were read in time for this scrape.", nil, nil)

// Describe sends nothing, which lets the set of series vary.
func (*Collector) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out what it cannot read, since zero would be a figure.
func (c *Collector) Collect(into chan<- prometheus.Metric) {
	var read series
	select {
	case result := <-c.reading.DoChan("", c.read):
		if read, _ = result.Val.(series); result.Err != nil {
			c.Log.Warn("cannot read the figures for /metrics", "error", result.Err)
		}
	case <-time.After(c.Patience):
	}
	if read == nil {
		read.add(up, 0)
	}
	for _, metric := range read {
		into <- metric
	}
}

func (c *Collector) read() (any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	now := time.Now()
	recent := query.Range{From: now.Add(-recentFor)}.Credible(now)
	var all series
	all.add(up, 1)
	if err := c.readPlaces(query.Together(ctx), recent, &all); err != nil {
		return nil, err
	}
	if err := c.readBudgets(ctx, recent, &all); err != nil {
		return nil, err
	}
	return all, nil
}

type series []prometheus.Metric

func (s *series) add(description *prometheus.Desc, value float64, labels ...string) {
	*s = append(*s, prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...))
}

package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/retrylens/retrylens/internal/bill"
)

// The past is copies of the opening's runs, since playing so many would take too long.
const (
	// Of the days of history, the first and the last are not whole.
	historyLength = 5 * bill.Day
	historyGap    = 3 * time.Minute
	// incidentTakes is how often the opening plays each scene of the incident, for variety.
	incidentTakes  = 3
	spansPerExport = 2000
)

// Backfill exports the days before now: healthy runs, but for yesterday's incident. The providers
// bill them too. Call it after Open.
func (d *Demo) Backfill(ctx context.Context, now time.Time) error {
	incident := map[string][]*take{}
	for _, s := range incidentScenes {
		for _, t := range d.takesOf(s) {
			incident[t.service()] = append(incident[t.service()], t)
		}
	}
	healthy, yesterday := lots(healthyScenes), bill.DayOf(now.Add(-bill.Day))
	var spans []sdktrace.ReadOnlySpan
	for at := now.Add(-historyLength); now.Sub(at) > historyGap; at = at.Add(historyGap) {
		t := pick(d.takesOf(pick(healthy...))...)
		if instead := incident[t.service()]; instead != nil && bill.DayOf(at) == yesterday {
			t = pick(instead...)
		}
		t, deployment := d.asItRan(t, now.Sub(at))
		shift := at.Sub(t.start())
		spans = append(spans, t.copySpans(shift, d.newOrder(), deployment)...)
		d.accounts.enter(t.setup, shift)
	}
	for some := range slices.Chunk(spans, spansPerExport) {
		if err := d.telemetry.exporter.ExportSpans(ctx, some); err != nil {
			return fmt.Errorf("export the demo's past days: %w", err)
		}
	}
	return nil
}

// record plays a scene of one run, and keeps it for Backfill.
func (d *Demo) record(ctx context.Context, s scene) {
	t := &take{}
	t.setup = d.play(context.WithValue(ctx, takeKey{}, t), s).setups[0]
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.takes == nil {
		d.takes = map[string][]*take{}
	}
	d.takes[s.name] = append(d.takes[s.name], t)
}

func (d *Demo) takesOf(s scene) []*take {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.takes[s.name]
}

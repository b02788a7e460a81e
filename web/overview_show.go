package web

import (
	"context"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// How many targets of each kind, and how many runs in each list, the overview shows.
const (
	overviewRows = 7
	overviewRuns = 5
)

func (s *server) showOverview(c echo.Context) error {
	f := query.RunFilter{Range: timeRange(c)}
	var o templates.OverviewData
	err := together(c,
		func(ctx context.Context) (err error) {
			if o.Totals, o.Absence, err = s.totalsOrAbsence(ctx, f); err == nil && !o.Totals.Empty() {
				o.Trend, err = s.loadTrend(ctx, f, &o.Totals)
			}
			return err
		},
		func(ctx context.Context) (err error) {
			o.Worst, err = s.runList(ctx, query.RunFilter{Range: f.Range, Has: "retries"}, query.Paging{Sort: "retries", Limit: overviewRuns})
			return err
		},
		func(ctx context.Context) (err error) {
			o.Wasteful, err = s.runList(ctx, query.RunFilter{Range: f.Range, Has: "waste"}, query.Paging{Sort: "waste", Limit: overviewRuns})
			return err
		},
		func(ctx context.Context) (err error) {
			o.Targets, err = s.Reader.Targets(ctx, f, overviewRows)
			return err
		},
		func(ctx context.Context) (err error) {
			o.Clocks, err = s.Reader.WrongClocks(ctx, f.Range.From, templates.ViewOf(ctx).Now)
			return err
		},
		func(ctx context.Context) (err error) { o.Releases, err = s.Reader.Releases(ctx); return err },
		func(ctx context.Context) error {
			found, err := s.loadFindings(ctx, query.FindingFilter{Range: f.Range})
			o.Findings = found.Groups
			return err
		})
	if err != nil {
		return err
	}
	return render(c, templates.Overview(o))
}

// loadTrend keeps the runs of wrong clocks from stretching a chart over years.
func (s *server) loadTrend(ctx context.Context, f query.RunFilter, all *query.Totals) (query.Trend, error) {
	first, last := all.First, all.Last
	credible := f
	if credible.Range = f.Range.Credible(templates.ViewOf(ctx).Now); first.Before(credible.Range.From) || last.After(credible.Range.To) {
		rest, err := s.Reader.Totals(ctx, credible)
		if err != nil {
			return query.Trend{}, err
		}
		if !rest.Empty() {
			first, last = rest.First, rest.Last
		}
	}
	return s.Reader.Trend(ctx, f, chartBuckets(ctx, first, last))
}

// chartBuckets starts a chart with its data, so that a first minute is not one bar in a day.
// It runs on to the end of the picked range, so that a silence shows.
func chartBuckets(ctx context.Context, first, last time.Time) query.Buckets {
	v := templates.ViewOf(ctx)
	end := v.Now
	if !v.Range.To.IsZero() && v.Range.To.Before(end) {
		end = v.Range.To.Add(-time.Nanosecond)
	}
	if v.Preset == "all" || last.After(end) {
		end = last
	}
	return query.NewBuckets(first, end, v.Zone)
}

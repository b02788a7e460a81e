package web

import (
	"context"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

const overviewRows = 7

func (s *server) showOverview(c echo.Context) error {
	f := query.RunFilter{Range: timeRange(c)}
	var o templates.OverviewData
	group, ctx := errgroup.WithContext(c.Request().Context())
	group.Go(func() (err error) {
		if o.Totals, err = s.Reader.Totals(ctx, f); err != nil {
			return err
		}
		if o.Totals.Empty() {
			o.Absence, err = s.absence(ctx, f)
		} else {
			o.Trend, err = s.Reader.Trend(ctx, f, chartBuckets(ctx, o.Totals.First, o.Totals.Last))
		}
		return err
	})
	group.Go(func() (err error) {
		retried := query.RunFilter{Range: f.Range, Has: "retries"}
		o.Worst, err = s.Reader.Runs(ctx, retried, query.Paging{Sort: "retries", Limit: overviewRows})
		return err
	})
	group.Go(func() (err error) {
		o.Targets, err = s.Reader.Targets(ctx, f, overviewRows)
		return err
	})
	group.Go(func() error {
		found, err := s.Reader.Findings(ctx, query.FindingFilter{Range: f.Range}, templates.ViewOf(ctx).Zone)
		o.Findings = found.Groups
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return render(c, templates.Overview(o))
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

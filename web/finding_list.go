package web

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func findingFilter(c echo.Context) (query.FindingFilter, error) {
	f := query.FindingFilter{Range: timeRange(c)}
	err := readFilters(c, map[string]*string{
		"rule": &f.Rule, "service": &f.Service, "target": &f.Target, "severity": &f.Severity, "sort": &f.Sort, "order": &f.Order,
	})
	return f, err
}

func (s *server) loadFindings(ctx context.Context, f query.FindingFilter) (query.Findings, error) {
	return s.Reader.Findings(ctx, f, templates.ViewOf(ctx).Zone)
}

func (s *server) listFindings(c echo.Context) error {
	f, err := findingFilter(c)
	if err != nil {
		return err
	}
	d, runs := templates.FindingsData{Filter: f}, query.RunFilter{Range: f.Range}
	err = together(c,
		func(ctx context.Context) (err error) { d.Findings, err = s.loadFindings(ctx, f); return err },
		func(ctx context.Context) (err error) { d.Fixes, err = s.Reader.Fixes(ctx); return err },
		func(ctx context.Context) (err error) { d.Names, err = s.Reader.Names(ctx, f.Range); return err },
		func(ctx context.Context) (err error) {
			d.Totals, d.Absence, err = s.totalsOrAbsence(ctx, runs)
			return err
		})
	if err != nil {
		return err
	}
	d.Mutes = d.Findings.Mutes
	return render(c, templates.Findings(d))
}

func (s *server) apiFindings(c echo.Context) error {
	f, err := findingFilter(c)
	if err != nil {
		return err
	}
	found, err := s.loadFindings(c.Request().Context(), f)
	if err != nil {
		return err
	}
	answer := map[string]any{"findings": found.Groups}
	if len(found.Groups) > 0 {
		answer["trend_start"], answer["trend_step_ns"] = found.Buckets.Start.UTC(), found.Buckets.Step
	}
	return c.JSON(http.StatusOK, answer)
}

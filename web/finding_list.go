package web

import (
	"context"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// exampleRuns is how many runs a group's page shows.
const exampleRuns = 5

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
	d, runs := templates.FindingsData{Filter: f}, query.RunFilter{Range: f.Range, Service: f.Service}
	err = together(c,
		func(ctx context.Context) (err error) { d.Findings, err = s.loadFindings(ctx, f); return err },
		func(ctx context.Context) (err error) { d.Mutes, err = s.Reader.Mutes(ctx); return err },
		func(ctx context.Context) (err error) { d.Names, err = s.Reader.Names(ctx, f.Range); return err },
		func(ctx context.Context) (err error) {
			d.Totals, d.Absence, err = s.totalsOrAbsence(ctx, runs)
			return err
		})
	if err != nil {
		return err
	}
	return render(c, templates.Findings(d))
}

func (s *server) showFinding(c echo.Context) error {
	f, err := findingFilter(c)
	if err != nil {
		return err
	}
	f.Rule = c.Param("rule")
	data := templates.FindingData{Rule: rule.ByID(f.Rule), Group: &query.FindingGroup{Topic: f.Topic}}
	if data.Rule == nil {
		return failf(http.StatusNotFound, "No rule has this id.")
	}
	found, err := s.loadFindings(c.Request().Context(), f)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(found.Groups, func(g *query.FindingGroup) bool { return g.Topic == f.Topic }); at >= 0 {
		data.Group, data.Buckets = found.Groups[at], found.Buckets
	}
	ctx := c.Request().Context()
	mutes, err := s.Reader.Mutes(ctx)
	if err != nil {
		return err
	}
	data.Group.Mute = mutes.Of(f.Topic)
	examples, err := s.Reader.Runs(ctx, query.RunFilter{Range: f.Range, Service: f.Service, Rule: f.Rule, Target: f.Target}, query.Paging{Limit: exampleRuns})
	if err != nil {
		return err
	}
	data.Examples = examples.Runs
	return render(c, templates.Finding(data))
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

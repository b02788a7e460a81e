package web

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/release"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// exampleRuns is how many runs a group's page shows.
const exampleRuns = 5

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
	ctx := c.Request().Context()
	// A link from elsewhere names no range, and its finding may be older than the default one.
	if len(found.Groups) == 0 && !pickedRange(c) {
		ever, err := s.Reader.Totals(ctx, query.RunFilter{Rule: f.Rule, Target: f.Target})
		if err == nil && !ever.Empty() {
			reach(c, ever.Last)
			f.Range = timeRange(c)
			found, err = s.loadFindings(ctx, f)
		}
		if err != nil {
			return err
		}
	}
	data.Group.Mute = found.Mutes.Of(f.Topic, view(c).Scope)
	// Where a mute covers only some of the findings, the page is about the others.
	for _, g := range found.Groups {
		if g.Topic == f.Topic && (data.Buckets.Count == 0 || g.Mute == nil) {
			data.Group, data.Buckets = g, found.Buckets
		}
	}
	if data.Buckets.Count == 0 {
		data.Narrower = found.Groups
	}
	if data.Releases, err = s.Reader.Releases(ctx); err != nil {
		return err
	}
	if data.Fixes, err = s.Reader.Fixes(ctx); err != nil {
		return err
	}
	data.Fixes = slices.DeleteFunc(data.Fixes, func(fix release.Status) bool { return fix.Rule != f.Rule || fix.Target != f.Target })
	examples, err := s.Reader.Runs(ctx, query.RunFilter{Range: f.Range, Service: f.Service, Rule: f.Rule, Target: f.Target}, query.Paging{Limit: exampleRuns})
	if err != nil {
		return err
	}
	data.Examples = examples.Runs
	return render(c, templates.Finding(data))
}

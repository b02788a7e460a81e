package web

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/audit/rule"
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

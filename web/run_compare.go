package web

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) compareRuns(c echo.Context) error {
	a, err := s.comparedRun(c, "a")
	if err != nil {
		return err
	}
	b, err := s.comparedRun(c, "b")
	if err != nil {
		return err
	}
	if a != nil && b != nil {
		viewA, errA := s.runView(c.Request().Context(), a)
		viewB, errB := s.runView(c.Request().Context(), b)
		if err := cmp.Or(errA, errB); err != nil {
			return err
		}
		return render(c, templates.Compare([2]templates.RunView{viewA, viewB}))
	}
	var filter query.RunFilter
	if a == nil {
		a = b
	}
	if a != nil {
		filter.Service = a.Service
		reach(c, a.Start)
	}
	filter.Range = timeRange(c)
	candidates, err := s.Reader.Runs(c.Request().Context(), filter, query.Paging{Cursor: c.QueryParam("cursor"), Limit: runsPerPage})
	if err != nil {
		return err
	}
	return render(c, templates.ComparePicker(a, candidates))
}

// comparedRun returns nil for a side that has not been picked.
func (s *server) comparedRun(c echo.Context, side string) (*run.Run, error) {
	id := strings.TrimSpace(c.QueryParam(side))
	if id == "" {
		return nil, nil
	}
	if len(id) > longestFilter {
		return nil, failf(http.StatusBadRequest, "%s: the value is longer than %d bytes.", side, longestFilter)
	}
	found, err := s.findRun(c, id)
	switch {
	case errors.Is(err, query.ErrNotFound):
		return nil, failf(http.StatusNotFound, "No run has the id %q. Its trace may not have arrived yet, or have expired.", id)
	case err != nil:
		return nil, err
	case found.SetAside != "":
		return nil, failf(http.StatusUnprocessableEntity, "Run %s was set aside, so it has no figures to compare.", found.ID)
	}
	return &found.Run, nil
}

// findRun also takes the start of an id, as the lists show it.
func (s *server) findRun(c echo.Context, id string) (*query.RunDetail, error) {
	found, err := s.Reader.Run(c.Request().Context(), id)
	if !errors.Is(err, query.ErrNotFound) || len(id) > longestFilter {
		return found, err
	}
	switch like, err := s.Reader.Runs(unscoped(c), query.RunFilter{Search: id}, query.Paging{Limit: 2}); {
	case err != nil:
		return nil, err
	case len(like.Runs) > 1:
		return nil, failf(http.StatusBadRequest, "Several runs have an id that starts with %q. Give more of it.", id)
	case len(like.Runs) == 1:
		return s.Reader.Run(c.Request().Context(), like.Runs[0].ID)
	}
	return nil, query.ErrNotFound
}

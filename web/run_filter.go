package web

import (
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
)

const (
	runsPerPage    = 50
	mostRunsAtOnce = 1000
)

// runFilter reads the filters that the overview, the list, its CSV and the API share.
func (s *server) runFilter(c echo.Context) (query.RunFilter, error) {
	f := query.RunFilter{Range: timeRange(c)}
	err := readFilters(c, map[string]*string{
		"model": &f.Model, "tool": &f.Tool, "task": &f.Task,
		"target": &f.Target, "class": &f.Class, "rule": &f.Rule, "outcome": &f.Outcome, "has": &f.Has, "q": &f.Search,
		"answered_without": &f.AnsweredWithout, "instance": &f.Instance,
	})
	if err != nil {
		return f, err
	}
	f.Search = strings.TrimSpace(f.Search)
	if f.Search != "" && !isAPI(c) {
		// Whoever pastes an id wants that run, however old it is.
		v := view(c)
		f.Range, v.Range, v.Preset = query.Range{}, query.Range{}, "all"
	}
	// The API keeps a muted finding, and marks it.
	if f.Has == query.HasFindings && !isAPI(c) {
		mutes, err := s.Reader.Mutes(c.Request().Context())
		if err != nil {
			return f, err
		}
		f.Unless = &mutes
	}
	if text := c.QueryParam("min_multiplication"); text != "" {
		least, err := strconv.ParseFloat(text, 64)
		if err != nil || least < 0 || math.IsNaN(least) || math.IsInf(least, 0) {
			return f, failf(http.StatusBadRequest, "min_multiplication: %q is not a number such as 1.5.", text)
		}
		f.MinMultiplication = least
	}
	return f, nil
}

// runQuery reads which runs a list wants, and which page of them.
func (s *server) runQuery(c echo.Context) (query.RunFilter, query.Paging, error) {
	p := query.Paging{Sort: c.QueryParam("sort"), Order: c.QueryParam("order"), Cursor: c.QueryParam("cursor")}
	f, err := s.runFilter(c)
	if err == nil {
		p.Limit, err = intParam(c, "limit", runsPerPage, mostRunsAtOnce)
	}
	return f, p, err
}

package web

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

const (
	casesPerPage    = 50
	casesOnRunPage  = 5
	mostCasesAtOnce = 1000
)

// caseQuery reads which cases a list wants. Pages show the queue and ignore the time picker,
// so that no case drops out of the queue by growing old.
func caseQuery(c echo.Context) (f query.CaseFilter, p query.Paging, err error) {
	var olderThan, openedFrom string
	err = readFilters(c, map[string]*string{
		"state": &f.State, "tool": &f.Tool, "step": &f.Step, "kind": &f.Kind, "outcome": &f.Outcome,
		"run": &f.Run, "drills": &f.Drills, "q": &f.Search, "older_than": &olderThan, "opened_from": &openedFrom,
		"order": &p.Order, "cursor": &p.Cursor,
	})
	if err != nil {
		return f, p, err
	}
	f.Search = strings.TrimSpace(f.Search)
	limit := mostCasesAtOnce
	if isAPI(c) {
		f.At = timeRange(c)
	} else {
		f.State, limit = cmp.Or(f.State, query.QueuedCases), casesPerPage
	}
	if olderThan != "" {
		age, err := time.ParseDuration(olderThan)
		if err != nil || age < 0 {
			return f, p, failf(http.StatusBadRequest, "older_than: %q is not a duration such as 90m or 48h.", olderThan)
		}
		if before := time.Now().Add(-age); f.At.To.IsZero() || before.Before(f.At.To) {
			f.At.To = before
		}
	}
	if openedFrom != "" {
		var ok bool
		if f.Opened.From, ok = parseTime(openedFrom, time.UTC, true); !ok {
			return f, p, failf(http.StatusBadRequest, "opened_from: %q is not an RFC 3339 time.", openedFrom)
		}
	}
	p.Limit, err = intParam(c, "limit", limit, mostCasesAtOnce)
	return f, p, err
}

func (s *server) listCases(c echo.Context) error {
	f, paging, err := caseQuery(c)
	if err != nil {
		return err
	}
	list, err := s.Reader.Cases(c.Request().Context(), f, paging)
	if err != nil {
		return err
	}
	tally, err := s.Reader.CaseTally(c.Request().Context())
	if err != nil {
		return err
	}
	return render(c, templates.Cases(templates.CasesData{Filter: f, List: list, Tally: tally}))
}

func (s *server) apiCases(c echo.Context) error {
	f, paging, err := caseQuery(c)
	if err != nil {
		return err
	}
	list, err := s.Reader.Cases(c.Request().Context(), f, paging)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{"cases": list.Cases, "next_cursor": nextCursor(list.Next)})
}

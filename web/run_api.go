package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
)

func (s *server) loadTotals(c echo.Context) (query.Totals, error) {
	f, err := s.runFilter(c)
	if err != nil {
		return query.Totals{}, err
	}
	return s.Reader.Totals(c.Request().Context(), f)
}

func (s *server) apiTotals(c echo.Context) error {
	totals, err := s.loadTotals(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, totals.Summary)
}

func (s *server) apiGaps(c echo.Context) error {
	totals, err := s.loadTotals(c)
	if err != nil {
		return err
	}
	health := auditHealth(c)
	return c.JSON(http.StatusOK, struct {
		query.Gaps
		BlindServices []string `json:"blind_services"`
		AuditBehind   float64  `json:"audit_behind_seconds,omitzero"`
		AuditFailure  string   `json:"audit_failure,omitzero"`
	}{totals.Gaps, totals.BlindServices(), health.Behind.Seconds(), health.Failure})
}

func (s *server) apiRuns(c echo.Context) error {
	f, paging, err := s.runQuery(c)
	if err != nil {
		return err
	}
	list, err := s.Reader.Runs(c.Request().Context(), f, paging)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{"runs": list.Runs, "next_cursor": nextCursor(list.Next)})
}

func (s *server) apiRun(c echo.Context) error {
	r, err := s.loadRun(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, struct {
		*query.RunDetail
		TraceURL string `json:"trace_url,omitempty"`
	}{r, s.TraceURL.To(r.TracePlace())})
}

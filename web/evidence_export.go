package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/otlp"
)

// exportEvidence sends the evidence of the runs that the list's filters pick, as a file for `retrylens audit`.
func (s *server) exportEvidence(c echo.Context) error {
	f, err := s.runFilter(c)
	if err != nil {
		return err
	}
	file := download{c, "evidence.jsonl", "application/jsonl"}
	err = s.Reader.EachEvidence(c.Request().Context(), f, func(records []evidence.Record) error { return otlp.Encode(file, records) })
	if err == nil && !c.Response().Committed {
		// An empty file would pass any gate.
		return failf(http.StatusNotFound, "No run matches, or the evidence of those that do has expired.")
	}
	return err
}

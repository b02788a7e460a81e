package web

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/templates"
)

// position reads a path parameter that counts from 1 to count.
func position(c echo.Context, name string, count int) (int, error) {
	n, err := strconv.Atoi(c.Param(name))
	if err != nil || n < 1 || n > count {
		return 0, failf(http.StatusNotFound, "The run has no such %s. Late evidence can renumber them: reload the run.", name)
	}
	return n, nil
}

// renderPartOfRun is renderFragment with a way back to the run, and there to the call unless that is 0.
func renderPartOfRun(c echo.Context, call int, title string, part templ.Component) error {
	if wantsFragment(c) {
		return render(c, part)
	}
	return render(c, templates.PartOfRun(templates.RunPart{RunID: c.Param("id"), Call: call, Title: title, Body: part}))
}

func (s *server) showCall(c echo.Context) error {
	r, err := s.loadRun(c)
	if err != nil {
		return err
	}
	call, callErr := position(c, "call", len(r.Calls))
	page, pageErr := intParam(c, "page", 1, math.MaxInt32)
	if err := cmp.Or(callErr, pageErr); err != nil {
		return err
	}
	return renderPartOfRun(c, call, "Call of "+r.Calls[call-1].Target.Name, templates.CallBody(&r.Run, call, page))
}

func (s *server) showAttempt(c echo.Context) error {
	r, err := s.loadRun(c)
	if err != nil {
		return err
	}
	call, err := position(c, "call", len(r.Calls))
	if err != nil {
		return err
	}
	attempts := r.Calls[call-1].Attempts
	attempt, err := position(c, "attempt", len(attempts))
	if err != nil {
		return err
	}
	ids := attempts[attempt-1].SpanIDs
	records, err := s.Reader.Evidence(c.Request().Context(), r.ID, ids[:min(len(ids), templates.MaxEvidence)])
	if err != nil {
		return err
	}
	return renderPartOfRun(c, call, "Attempt", templates.Attempt(&r.Run, call, attempt, records))
}

func (s *server) showEvidence(c echo.Context) error {
	ids := strings.Split(c.QueryParam("spans"), ",")
	if ids[0] == "" || len(ids) > templates.MaxEvidence {
		return failf(http.StatusBadRequest, "spans: give 1 to %d ids, separated by commas.", templates.MaxEvidence)
	}
	records, err := s.Reader.Evidence(c.Request().Context(), c.Param("id"), ids)
	if err != nil {
		return err
	}
	return renderPartOfRun(c, 0, "Evidence", templates.Evidence(records, len(ids)))
}

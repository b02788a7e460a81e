package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func billFilter(c echo.Context) (query.BillFilter, error) {
	if err := pickDays(c, false); err != nil {
		return query.BillFilter{}, err
	}
	if v := view(c); !isAPI(c) && !pickedRange(c) {
		// The usual 24 hours would hardly hold one closed day.
		v.Preset, v.Range.From = "30d", v.Now.Add(-30*bill.Day)
	}
	f := query.BillFilter{Range: timeRange(c)}
	err := readFilters(c, map[string]*string{
		"provider": &f.Provider, "model": &f.Model, "account": &f.Account,
		"key": &f.Key, "project": &f.Project, "workspace": &f.Workspace, "service": &f.Service,
	})
	return f, err
}

func (s *server) loadBills(c echo.Context) (*query.Bills, error) {
	f, err := billFilter(c)
	if err != nil {
		return nil, err
	}
	return s.Reader.Bills(c.Request().Context(), f)
}

func (s *server) showBills(c echo.Context) error {
	bills, err := s.loadBills(c)
	if err != nil {
		return err
	}
	return render(c, templates.Bills(bills))
}

func (s *server) apiBills(c echo.Context) error {
	bills, err := s.loadBills(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, bills)
}

const mostBilledCalls = 100_000

func (s *server) billedCalls(c echo.Context, usually int) ([]query.BilledCall, error) {
	f, err := billFilter(c)
	if err != nil {
		return nil, err
	}
	limit, err := intParam(c, "limit", usually, mostBilledCalls)
	if err != nil {
		return nil, err
	}
	return s.Reader.BilledCalls(c.Request().Context(), f, limit)
}

func (s *server) apiBilledCalls(c echo.Context) error {
	calls, err := s.billedCalls(c, 1000)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{"calls": calls})
}

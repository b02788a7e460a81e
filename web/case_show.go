package web

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) loadCase(c echo.Context) (*query.CaseDetail, error) {
	found, err := s.Reader.Case(c.Request().Context(), c.Param("id"))
	if errors.Is(err, query.ErrNotFound) {
		return nil, failf(http.StatusNotFound, "No case has this id.")
	}
	return found, err
}

func (s *server) showCase(c echo.Context) error {
	return s.renderCase(c, http.StatusOK, templates.DecisionForm{})
}

func (s *server) renderCase(c echo.Context, status int, form templates.DecisionForm) error {
	found, err := s.loadCase(c)
	if err != nil {
		return err
	}
	_, err = s.Reader.Run(c.Request().Context(), found.RunID)
	expired := errors.Is(err, query.ErrNotFound)
	if err != nil && !expired {
		return err
	}
	return renderStatus(c, status, templates.Case(found, expired, form))
}

func (s *server) apiCase(c echo.Context) error {
	found, err := s.loadCase(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, struct {
		*query.CaseDetail
		Handoff string `json:"handoff"`
	}{found, found.Handoff()})
}

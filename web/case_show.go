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
	found, err := s.loadCase(c)
	if err != nil {
		return err
	}
	d := templates.CaseData{CaseDetail: found}
	_, err = s.Reader.Run(c.Request().Context(), found.RunID)
	if d.RunExpired = errors.Is(err, query.ErrNotFound); err != nil && !d.RunExpired {
		return err
	}
	if d.NextID, err = s.nextCase(c, &found.Case); err != nil {
		return err
	}
	return render(c, templates.Case(d))
}

// nextCase is the case that follows one in the queue as it was filtered, or else the first.
// It is empty when there is no other.
func (s *server) nextCase(c echo.Context, after *query.Case) (string, error) {
	f, paging, err := caseQuery(c)
	if err != nil {
		return "", err
	}
	f.State, paging.Limit = query.QueuedCases, 1
	for _, paging.Cursor = range []string{after.Cursor(), ""} {
		list, err := s.Reader.Cases(c.Request().Context(), f, paging)
		if err != nil {
			return "", err
		}
		if len(list.Cases) > 0 && list.Cases[0].ID != after.ID {
			return list.Cases[0].ID, nil
		}
	}
	return "", nil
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

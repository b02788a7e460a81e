package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) loadBreakers(c echo.Context) (query.Breakers, error) {
	return s.Reader.Breakers(c.Request().Context(), timeRange(c), "")
}

func (s *server) listBreakers(c echo.Context) error {
	breakers, err := s.loadBreakers(c)
	if err != nil {
		return err
	}
	return render(c, templates.Breakers(breakers))
}

func (s *server) apiBreakers(c echo.Context) error {
	breakers, err := s.loadBreakers(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, breakers)
}

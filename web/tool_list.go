package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) listTools(c echo.Context) error {
	ctx := c.Request().Context()
	tools, err := s.Reader.Tools(ctx, timeRange(c), "")
	if err != nil {
		return err
	}
	var absence templates.Absence
	if len(tools) == 0 {
		if absence, err = s.absence(ctx, query.RunFilter{}); err != nil {
			return err
		}
	}
	return render(c, templates.Tools(tools, absence))
}

func (s *server) apiTools(c echo.Context) error {
	tools, err := s.Reader.Tools(c.Request().Context(), timeRange(c), "")
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{"tools": tools})
}

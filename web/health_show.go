package web

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// showHealth does not ask ClickHouse, since restarting this process would not bring that back.
func showHealth(c echo.Context) error { return c.String(http.StatusOK, "alive\n") }

func (s *server) showMetrics(c echo.Context) error {
	if s.Metrics == nil {
		return echo.ErrNotFound
	}
	return echo.WrapHandler(s.Metrics)(c)
}

package web

import (
	"context"
	"net/http"
	"time"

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

const readinessTimeout = 5 * time.Second

// showReadiness needs no token, so the cause of a failure goes only to the log.
func (s *server) showReadiness(c echo.Context) error {
	ctx, cancel := context.WithTimeout(c.Request().Context(), readinessTimeout)
	defer cancel()
	if err := s.Ready(ctx); err != nil {
		s.Log.Warn("not ready", "error", err)
		return c.String(http.StatusServiceUnavailable, "not ready: ingest cannot store\n")
	}
	return c.String(http.StatusOK, "ready\n")
}

package web

import (
	"context"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/auditor"
)

const auditKey = "audit"

// withAudit lets whatever renders a page ask how the audit is, so that other requests pay nothing for it.
func (s *server) withAudit(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Set(auditKey, s.Audit)
		return next(c)
	}
}

// noteWatcher leaves out what probes and scrapers ask all day.
func (s *server) noteWatcher(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if s.Watched != nil && c.Path() != "/metrics" && !slices.Contains(publicRoutes, c.Path()) {
			s.Watched()
		}
		return next(c)
	}
}

func auditHealth(c echo.Context) auditor.Health {
	if ask, _ := c.Get(auditKey).(func(context.Context) auditor.Health); ask != nil {
		return ask(c.Request().Context())
	}
	return auditor.Health{}
}

package web

import (
	"context"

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

func auditHealth(c echo.Context) auditor.Health {
	if ask, _ := c.Get(auditKey).(func(context.Context) auditor.Health); ask != nil {
		return ask(c.Request().Context())
	}
	return auditor.Health{}
}

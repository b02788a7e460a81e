package web

import (
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// withScope reads the scope that all pages and API routes share, and narrows their reads to it.
func withScope(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		v := view(c)
		picked := scope.Of(v.Query)
		if err := checkScope(picked); err != nil {
			return err
		}
		v.Scope = picked
		// A provider's bill covers every environment and team, so the telemetry beside it must too.
		if !strings.Contains(c.Path(), "/bills") || strings.Contains(c.Path(), "/bills/compare") {
			c.SetRequest(c.Request().WithContext(scope.Within(c.Request().Context(), picked)))
		}
		return next(c)
	}
}

func checkScope(s scope.Scope) error {
	if key, problem := s.Check(); problem != "" {
		return failf(http.StatusBadRequest, "%s: %s.", key, problem)
	}
	return nil
}

// unscoped is the request's context for a read that the picked scope must not narrow.
func unscoped(c echo.Context) context.Context {
	return scope.Within(c.Request().Context(), scope.Scope{})
}

// offerScopes completes a form's scope fields with the values that runs have.
func (s *server) offerScopes(c echo.Context) error {
	values, err := s.Reader.ScopeValues(unscoped(c), query.Range{})
	if err != nil {
		return err
	}
	return renderFragment(c, "Scopes", templates.ScopeOffer(templates.ScopeOfferData{Form: c.QueryParam("form"), Values: values}))
}

package web

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
)

const defaultBodyLimit = 1 << 20

var secureHeaders = middleware.SecureWithConfig(middleware.SecureConfig{
	ContentSecurityPolicy: "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	ContentTypeNosniff: "nosniff",
	ReferrerPolicy:     "same-origin",
})

// noStore keeps answers out of shared caches, and out of the history after a sign-out. Assets overrule it.
func noStore(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		return next(c)
	}
}

// refuseForeignHost stops DNS rebinding: a site that points its own name at this machine
// would otherwise count as the same origin.
func (s *server) refuseForeignHost(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if host := hostName(c); !s.answersTo(host) {
			return failf(http.StatusForbidden,
				"This server does not answer to the name %q. Open it as localhost, or give the name in --public-url or --allow-host.", host)
		}
		return next(c)
	}
}

// refuseCrossSite lets through clients that are no browser, as they send no Origin.
func (s *server) refuseCrossSite() echo.MiddlewareFunc {
	var protection http.CrossOriginProtection
	// A proxy may replace Host with our own address. With no public URL this fails, and adds nothing.
	_ = protection.AddTrustedOrigin(s.origin())
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if protection.Check(c.Request()) != nil {
				return failf(http.StatusForbidden, "This request came from another site, so nothing was changed.")
			}
			return next(c)
		}
	}
}

func limitBody(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request, limit := c.Request(), cmp.Or(bodyLimits[c.Path()], defaultBodyLimit)
		if request.ContentLength > limit {
			return &http.MaxBytesError{Limit: limit}
		}
		request.Body = http.MaxBytesReader(c.Response().Writer, request.Body, limit)
		return next(c)
	}
}

package web

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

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

// refuseForeignHost stops DNS rebinding: a site that points its own name at this machine
// would otherwise count as the same origin.
func refuseForeignHost(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		host := (&url.URL{Host: c.Request().Host}).Hostname()
		if !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
			return failf(http.StatusForbidden, "This server does not answer to the name %q. Open it as localhost or 127.0.0.1.", host)
		}
		return next(c)
	}
}

// refuseCrossSite lets through clients that are no browser, as they send no Origin.
func refuseCrossSite(next echo.HandlerFunc) echo.HandlerFunc {
	var protection http.CrossOriginProtection
	return func(c echo.Context) error {
		if protection.Check(c.Request()) != nil {
			return failf(http.StatusForbidden, "This request came from another site, so nothing was changed.")
		}
		return next(c)
	}
}

func (s *server) requireToken(next echo.HandlerFunc) echo.HandlerFunc {
	// Comparing hashes hides the token's length too.
	want := sha256.Sum256([]byte(s.Token))
	return func(c echo.Context) error {
		if s.Token == "" || slices.Contains(publicRoutes, c.Path()) {
			return next(c)
		}
		scheme, token, _ := strings.Cut(c.Request().Header.Get(echo.HeaderAuthorization), " ")
		got := sha256.Sum256([]byte(token))
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="retrylens"`)
			return failf(http.StatusUnauthorized, "Send the value of --token in the header Authorization: Bearer.")
		}
		return next(c)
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

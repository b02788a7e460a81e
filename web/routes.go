package web

import "github.com/labstack/echo/v4"

// publicRoutes need no token.
var publicRoutes = []string{"/readyz", "/static/*"}

// bodyLimits holds the routes that take more than defaultBodyLimit.
var bodyLimits = map[string]int64{}

func (s *server) route(e *echo.Echo) {
	e.GET("/readyz", s.showReadiness)
	e.GET("/static/*", serveAsset)
}

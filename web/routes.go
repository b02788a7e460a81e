package web

import "github.com/labstack/echo/v4"

// publicRoutes need no token.
var publicRoutes = []string{"/readyz", "/static/*"}

// bodyLimits holds the routes that take more than defaultBodyLimit.
var bodyLimits = map[string]int64{}

func (s *server) route(e *echo.Echo) {
	e.GET("/readyz", s.showReadiness)
	e.GET("/static/*", serveAsset)

	e.GET("/", s.showOverview)
	e.GET("/runs", s.listRuns)
	e.GET("/runs.csv", s.exportRuns)
	e.GET("/runs/:id", s.showRun)
	e.GET("/runs/:id/calls/:call", s.showCall)
	e.GET("/runs/:id/calls/:call/attempts/:attempt", s.showAttempt)
	e.GET("/runs/:id/evidence", s.showEvidence)

	e.GET("/api/v1/totals", s.apiTotals)
	e.GET("/api/v1/gaps", s.apiGaps)
	e.GET("/api/v1/runs", s.apiRuns)
	e.GET("/api/v1/runs/:id", s.apiRun)
}

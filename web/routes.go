package web

import (
	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/templates"
)

// publicRoutes need no login.
var publicRoutes = []string{"/healthz", "/readyz", "/static/*", "/login", "/login/oidc", "/login/callback", "/logout"}

// bodyLimits holds the routes that take more than defaultBodyLimit.
var bodyLimits = map[string]int64{
	"/import": templates.LargestTraceUpload, "/api/v1/imports": templates.LargestTraceUpload,
	"/bills/preview": billBodyLimit, "/bills/imports": billBodyLimit, "/api/v1/bills/imports": billBodyLimit,
}

func (s *server) route(e *echo.Echo) {
	e.GET("/healthz", showHealth)
	e.GET("/readyz", s.showReadiness)
	e.GET("/metrics", s.showMetrics)
	e.GET("/static/*", serveAsset)
	s.routeLogin(e)

	e.GET("/", s.showOverview)
	e.GET("/runs", s.listRuns)
	e.GET("/runs.csv", s.exportRuns)
	e.GET("/runs/:id", s.showRun)
	e.GET("/runs/:id/calls/:call", s.showCall)
	e.GET("/runs/:id/calls/:call/attempts/:attempt", s.showAttempt)
	e.GET("/runs/:id/evidence", s.showEvidence)
	e.GET("/tasks/:id", s.showTask)
	e.GET("/breakers", s.listBreakers)
	e.GET("/setup", s.showSetup)
	e.GET("/import", showTraceImport)
	e.POST("/import", s.importTraces)
	e.GET("/compare", s.compareRuns)
	e.GET("/scopes", s.offerScopes)

	e.GET("/costs", s.showCosts)
	e.GET("/costs.csv", s.exportCosts)
	e.GET("/releases", s.listReleases)
	e.GET("/releases/compare", s.compareReleases)
	e.POST("/fixes", s.markFixed)
	e.POST("/fixes/:id/remove", s.unmarkFixed)

	e.GET("/findings", s.listFindings)
	e.GET("/findings/:rule", s.showFinding)
	e.POST("/mutes", s.muteFinding)
	e.POST("/mutes/lift", s.unmuteFinding)
	e.GET("/cases", s.listCases)
	e.GET("/cases.csv", s.exportCases)
	e.POST("/cases/decisions", s.decideCases)
	e.GET("/cases/:id", s.showCase)
	e.POST("/cases/:id/decisions", s.decideCase)
	e.GET("/tools", s.listTools)
	e.GET("/tools/edit", s.showTool)
	e.POST("/tools/edit", s.declareTool)

	e.GET("/api/v1/openapi.json", s.showOpenAPI)
	e.POST(mcpPath, s.serveMCP)
	e.POST("/api/v1/imports", s.importTraces)
	e.GET("/api/v1/totals", s.apiTotals)
	e.GET("/api/v1/gaps", s.apiGaps)
	e.GET("/api/v1/runs", s.apiRuns)
	e.GET("/api/v1/runs/:id", s.apiRun)
	e.GET("/api/v1/evidence", s.exportEvidence)
	e.GET("/api/v1/tasks/:id", s.apiTask)
	e.GET("/api/v1/breakers", s.apiBreakers)
	e.GET("/api/v1/setup", s.apiSetup)
	e.GET("/api/v1/breakdown", s.apiBreakdown)
	e.GET("/api/v1/releases", s.apiReleases)
	e.GET("/api/v1/releases/compare", s.apiCompareReleases)
	e.GET("/api/v1/fixes", s.apiFixes)
	e.POST("/api/v1/fixes", s.markFixed)
	e.DELETE("/api/v1/fixes/:id", s.unmarkFixed)
	e.POST("/api/v1/erasures", s.apiErase)
	e.GET("/api/v1/findings", s.apiFindings)
	e.GET("/api/v1/mutes", s.apiMutes)
	e.POST("/api/v1/mutes", s.apiMute)
	e.DELETE("/api/v1/mutes", s.apiUnmute)
	e.GET("/api/v1/cases", s.apiCases)
	e.POST("/api/v1/cases/decisions", s.apiDecideCases)
	e.GET("/api/v1/cases/:id", s.apiCase)
	e.POST("/api/v1/cases/:id/decisions", s.apiDecideCase)
	e.GET("/api/v1/tools", s.apiTools)
	e.GET("/api/v1/tools/:name", s.apiTool)
	e.PUT("/api/v1/tools/:name", s.apiDeclareTool)
	e.DELETE("/api/v1/tools/:name", s.apiDeclareTool)

	s.routePrices(e)
	s.routeBills(e)
	s.routeAlerts(e)
	s.routeStops(e)
}

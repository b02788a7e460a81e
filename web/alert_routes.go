package web

import "github.com/labstack/echo/v4"

func (s *server) routeAlerts(e *echo.Echo) {
	e.GET("/alerts", s.showAlerts)
	e.GET("/alerts/deliveries", s.listDeliveries)
	e.POST("/alerts/deliveries/:id/resend", s.resendMessage)
	e.GET("/alerts/preview", s.previewBudget)
	e.GET("/alerts/digest", s.previewDigest)
	e.GET("/alerts/new", s.newTrigger)
	e.POST("/alerts/new", s.saveTrigger)
	e.GET("/alerts/triggers/:id", s.showTrigger)
	e.POST("/alerts/triggers/:id", s.saveTrigger)
	e.POST("/alerts/triggers/:id/remove", s.removeTrigger)
	e.POST("/alerts/triggers/:id/test", s.testTrigger)
	e.POST("/alerts/silences", s.addSilence)
	e.POST("/alerts/silences/:id/end", s.endSilence)
	e.GET("/what-if", s.showWhatIf)

	for _, path := range []string{budgetsPath, "/api/v1/watches"} {
		e.GET(path, s.apiTriggers)
		e.POST(path, s.apiSaveTrigger)
		e.GET(path+"/:id", s.apiTrigger)
		e.PUT(path+"/:id", s.apiSaveTrigger)
		e.DELETE(path+"/:id", s.removeTrigger)
		e.POST(path+"/:id/test", s.testTrigger)
	}
	e.GET(budgetsPath+"/preview", s.previewBudget)
	e.GET("/api/v1/alerts", s.apiAlerts)
	e.GET("/api/v1/deliveries", s.listDeliveries)
	e.POST("/api/v1/deliveries/:id/resend", s.resendMessage)
	e.GET("/api/v1/digest", s.previewDigest)
	e.GET("/api/v1/silences", s.apiSilences)
	e.POST("/api/v1/silences", s.addSilence)
	e.DELETE("/api/v1/silences/:id", s.endSilence)
	e.GET("/api/v1/what-if", s.showWhatIf)
}

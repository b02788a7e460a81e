package web

import "github.com/labstack/echo/v4"

func (s *server) routeBills(e *echo.Echo) {
	e.GET("/bills", s.showBills)
	e.GET("/bills.csv", s.exportBills)
	e.GET("/bills/calls.csv", s.exportBilledCalls)
	e.GET("/bills/compare", s.showComparison)
	e.GET("/bills/compare.csv", s.exportComparison)
	e.GET("/bills/imports", s.listBillImports)
	e.POST("/bills/imports", s.importBill)
	e.GET("/bills/meters", s.listBillMeters)
	e.POST("/bills/meters", s.mapBillMeter)
	e.POST("/bills/preview", s.previewBill)
	e.POST("/bills/imports/:id/undo", s.undoBillImport)

	e.GET("/api/v1/bills", s.apiBills)
	e.GET("/api/v1/bills/calls", s.apiBilledCalls)
	e.GET("/api/v1/bills/compare", s.showComparison)
	e.GET("/api/v1/bills/imports", s.listBillImports)
	e.POST("/api/v1/bills/imports", s.apiImportBill)
	e.GET("/api/v1/bills/meters", s.listBillMeters)
	e.POST("/api/v1/bills/meters", s.mapBillMeter)
	e.DELETE("/api/v1/bills/imports/:id", s.undoBillImport)
}

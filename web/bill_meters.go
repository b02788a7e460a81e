package web

import (
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) listBillMeters(c echo.Context) error {
	meters, err := s.Reader.BillMeters(c.Request().Context())
	if err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusOK, map[string]any{"meters": meters})
	}
	return render(c, templates.BillMeters(meters))
}

func (s *server) mapBillMeter(c echo.Context) error {
	ctx := c.Request().Context()
	mapping, err := readMapping(c)
	if err != nil {
		return err
	}
	if err := mapping.Tidy(); err != nil {
		return failf(http.StatusBadRequest, "Nothing was mapped: %v.", err)
	}
	if err := s.inTurn(c, subject{"meter", mapping.Meter}, func() error { return s.Store.MapMeter(ctx, mapping) }); err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusOK, mapping)
	}
	message := fmt.Sprintf("Mapped %s, in all bills.", mapping.Meter)
	if mapping.Kind == "" {
		message = fmt.Sprintf("Withdrew the mapping of %s.", mapping.Meter)
	}
	return redirect(c, templates.Link(ctx, "/bills/meters"), message)
}

func readMapping(c echo.Context) (mapping bill.Mapping, err error) {
	if isAPI(c) {
		err = readJSON(c, &mapping)
		return mapping, err
	}
	form, err := readForm(c)
	return bill.Mapping{Meter: form.Get("meter"), Model: form.Get("model"), Kind: bill.Kind(form.Get("kind"))}, err
}

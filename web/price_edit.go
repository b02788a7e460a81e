package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) routePrices(e *echo.Echo) {
	e.Use(s.withPriceList)
	e.GET("/prices", s.showPrices)
	e.POST("/prices", s.savePrice)
	e.POST("/prices/remove", s.removePrice)
}

// withPriceList lets any page ask for the list's date, which few need.
func (s *server) withPriceList(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx := c.Request().Context()
		list := sync.OnceValues(func() (*price.List, error) { return s.Store.PriceList(ctx) })
		c.SetRequest(c.Request().WithContext(templates.WithPriceList(ctx, list)))
		return next(c)
	}
}

func (s *server) showPrices(c echo.Context) (err error) {
	ctx, d := c.Request().Context(), templates.PricesData{Typed: c.QueryParams()}
	if d.Unpriced, err = s.Reader.UnpricedModels(ctx, timeRange(c)); err != nil {
		return err
	}
	if d.Declared, err = s.Store.DeclaredPrices(ctx); err != nil {
		return err
	}
	if d.Config, err = s.Store.ConfigPrices(ctx); err != nil {
		return err
	}
	if d.List, err = s.Store.PriceList(ctx); err != nil {
		return err
	}
	return render(c, templates.Prices(d))
}

func (s *server) savePrice(c echo.Context) error {
	fields, err := readForm(c)
	if err != nil {
		return err
	}
	ctx := c.Request().Context()
	o, problem := typedPrice(fields)
	if problem != "" {
		return failf(http.StatusBadRequest, "%s", problem)
	}
	if err := s.declarePrice(c, o, false); err != nil {
		return err
	}
	return redirect(c, templates.Link(ctx, "/prices"), "Saved. The runs that used "+o.Model+" will be priced again.")
}

func (s *server) declarePrice(c echo.Context, o price.Override, remove bool) error {
	return s.inTurn(c, subject{"price", strings.ToLower(o.Provider), strings.ToLower(o.Model)}, func() error {
		err := s.Store.DeclarePrice(c.Request().Context(), o, remove, author(c))
		if errors.Is(err, store.ErrPricedInConfig) {
			return failf(http.StatusConflict, "The --config file prices this model, and wins. Change it there.")
		}
		return err
	})
}

func (s *server) removePrice(c echo.Context) error {
	fields, err := readForm(c)
	if err != nil {
		return err
	}
	ctx, o := c.Request().Context(), price.Override{Provider: strings.TrimSpace(fields.Get("provider")), Model: strings.TrimSpace(fields.Get("model"))}
	if !price.IsPattern(o.Model) {
		return failf(http.StatusBadRequest, "model: give the name of the model whose price is to go.")
	}
	if err := s.declarePrice(c, o, true); err != nil {
		return err
	}
	return redirect(c, templates.Link(ctx, "/prices"), "Removed. The runs that used "+o.Model+" will be priced again.")
}

func typedPrice(fields url.Values) (o price.Override, problem string) {
	o.Provider, o.Model = strings.TrimSpace(fields.Get("provider")), strings.TrimSpace(fields.Get("model"))
	if !price.IsPattern(o.Model) || len(o.Model)+len(o.Provider) > price.MaxNameLength {
		return o, "Model: give its name as telemetry spells it, with * only at its end."
	}
	rate := func(label, name string, required bool) *decimal.Decimal {
		text := strings.TrimSpace(fields.Get(name))
		if text == "" && !required {
			return nil
		}
		amount, valid := price.ParseRate(text)
		if !valid && problem == "" {
			problem = fmt.Sprintf("%s: %.40q is not %s.", label, text, price.RateExample)
		}
		return &amount
	}
	o.Input, o.Output = *rate("Input", "input", true), *rate("Output", "output", true)
	o.CacheRead, o.CacheWrite = rate("Cache read", "cache_read", false), rate("Cache write", "cache_write", false)
	return o, problem
}

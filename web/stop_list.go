package web

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/enforce/keeper"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) routeStops(e *echo.Echo) {
	e.GET("/stops", s.listStops)
	e.GET("/stops/new", s.newStop)
	e.POST("/stops", s.addStop)
	e.POST("/stops/:id/lift", s.liftStop)
	e.GET("/api/v1/stops", s.apiStops)
	e.POST("/api/v1/stops", s.addStop)
	e.DELETE("/api/v1/stops/:id", s.liftStop)
}

const keeperKey = "keeper"

// withKeeper lets whatever renders a page ask for the stops, so that other requests pay nothing for it.
func (s *server) withKeeper(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Set(keeperKey, s.Keeper)
		return next(c)
	}
}

func stopsInForce(c echo.Context) []enforce.Stop {
	if k, _ := c.Get(keeperKey).(*keeper.Keeper); k != nil {
		return k.Stops(c.Request().Context())
	}
	return nil
}

// stoppable is what a page is about, if that can be stopped. A service's pages are the overview and its runs.
func stoppable(c echo.Context) enforce.Subject {
	var s enforce.Subject
	switch c.Path() {
	case "/runs/:id":
		s.Run = c.Param("id")
	case "/tasks/:id":
		s.Task = strings.TrimPrefix(c.Request().URL.Path, "/tasks/")
	case "/", "/runs":
		s.Service = view(c).Scope.Service
	}
	if s, err := s.Clean(); err == nil {
		return s
	}
	return enforce.Subject{}
}

func (s *server) listStops(c echo.Context) (err error) {
	ctx, d := unscoped(c), templates.StopsData{}
	if d.InForce, err = s.Reader.Stops(ctx); err != nil {
		return err
	}
	if d.Lifted, err = s.Reader.LiftedStops(ctx); err != nil {
		return err
	}
	var ids []string
	for _, stop := range append(d.Lifted, d.InForce...) {
		ids = append(ids, stop.ID)
	}
	if d.Enforced, err = s.Reader.Enforced(ctx, ids, query.Range{}); err != nil {
		return err
	}
	if d.Names, err = s.Reader.Names(ctx, timeRange(c)); err != nil {
		return err
	}
	return render(c, templates.Stops(d))
}

func (s *server) apiStops(c echo.Context) error {
	ctx := c.Request().Context()
	inForce, err := s.Reader.Stops(ctx)
	if err != nil {
		return err
	}
	lifted, err := s.Reader.LiftedStops(ctx)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{"stops": inForce, "lifted": lifted})
}

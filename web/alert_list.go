package web

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func alertFilter(c echo.Context, perPage int) (f query.AlertFilter, err error) {
	f.Range = timeRange(c)
	if f.Limit, err = intParam(c, "limit", perPage, mostRunsAtOnce); err != nil {
		return f, err
	}
	return f, readFilters(c, map[string]*string{"trigger": &f.Trigger, "cursor": &f.Cursor})
}

func (s *server) showAlerts(c echo.Context) error {
	const alertsShown, deliveriesShown = 15, 6
	f, err := alertFilter(c, alertsShown)
	if err != nil {
		return err
	}
	var d templates.AlertsData
	newest := query.AlertFilter{Range: f.Range, Trigger: f.Trigger, Paging: query.Paging{Limit: deliveriesShown}}
	err = together(c,
		func(ctx context.Context) (err error) { d.Triggers, err = s.Store.Triggers(ctx); return err },
		func(ctx context.Context) (err error) { d.Counts, err = s.Reader.AlertCounts(ctx, f.Range); return err },
		func(ctx context.Context) (err error) { d.Firing, err = s.Reader.FiringAlerts(ctx); return err },
		func(ctx context.Context) (err error) { d.Silences, err = s.Reader.Silences(ctx); return err },
		func(ctx context.Context) (err error) { d.Alerts, d.Next, err = s.Reader.Alerts(ctx, f); return err },
		func(ctx context.Context) (err error) {
			d.Deliveries, _, err = s.Reader.Deliveries(ctx, newest)
			return err
		})
	if err != nil {
		return err
	}
	return render(c, templates.Alerts(d))
}

func (s *server) apiAlerts(c echo.Context) error {
	f, err := alertFilter(c, runsPerPage)
	if err != nil {
		return err
	}
	alerts, next, err := s.Reader.Alerts(c.Request().Context(), f)
	if err != nil {
		return err
	}
	alert.LinkTraces(alerts, s.TraceURL)
	return c.JSON(http.StatusOK, map[string]any{"alerts": alerts, "next_cursor": nextCursor(next)})
}

func (s *server) listDeliveries(c echo.Context) error {
	f, err := alertFilter(c, runsPerPage)
	if err != nil {
		return err
	}
	messages, next, err := s.Reader.Deliveries(c.Request().Context(), f)
	if err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusOK, map[string]any{"deliveries": messages, "next_cursor": nextCursor(next)})
	}
	return render(c, templates.Deliveries(messages, next))
}

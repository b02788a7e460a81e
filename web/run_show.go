package web

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) loadRun(c echo.Context) (*query.RunDetail, error) {
	r, err := s.Reader.Run(c.Request().Context(), c.Param("id"))
	if errors.Is(err, query.ErrNotFound) {
		return nil, failf(http.StatusNotFound, "No run has this id. Its trace may not have arrived yet, hold no model or tool call, or have expired.")
	}
	return r, err
}

func (s *server) showRun(c echo.Context) error {
	page, pageErr := intParam(c, "page", 1, math.MaxInt32)
	focus, focusErr := intParam(c, "call", 0, math.MaxInt32)
	loop, loopErr := intParam(c, "loop", 0, math.MaxInt32)
	if err := cmp.Or(pageErr, focusErr, loopErr); err != nil {
		return err
	}
	r, err := s.loadRun(c)
	if err != nil {
		return err
	}
	if r.SetAside != "" {
		return render(c, templates.SetAsideRun(&r.Run, r.SetAside))
	}
	view, err := s.runView(c.Request().Context(), &r.Run)
	if err != nil {
		return err
	}
	view.Page, view.Focus, view.Loop, view.TroubleOnly = page, focus, loop, c.QueryParam("show") == "trouble"
	return render(c, templates.Run(view))
}

// runView adds what people have decided about a run.
func (s *server) runView(ctx context.Context, r *run.Run) (view templates.RunView, err error) {
	view.Run = r
	if len(r.Cases) > 0 {
		view.Cases, err = s.Reader.Cases(ctx, query.CaseFilter{Run: r.ID}, query.Paging{Order: "asc", Limit: casesOnRunPage})
	}
	return view, err
}

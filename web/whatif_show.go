package web

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/whatif"
	"github.com/retrylens/retrylens/templates"
)

func readPolicy(c echo.Context) (p whatif.Policy, err error) {
	const most = 1_000_000
	if p.Layer = c.QueryParam("layer"); p.Layer != "" && !slices.Contains(whatif.Layers, p.Layer) {
		return p, failf(http.StatusBadRequest, "layer: %q is not one of %s.", p.Layer, strings.Join(whatif.Layers, ", "))
	}
	if text := c.QueryParam("budget"); text != "" {
		limit, err := budget.Retries.ParseLimit(text)
		if err != nil {
			return p, failf(http.StatusBadRequest, "budget: %v.", err)
		}
		p.Budget = new(int(limit.IntPart()))
	}
	if text := c.QueryParam("stop_on_permanent"); text != "" {
		if p.StopOnPermanent, err = strconv.ParseBool(text); err != nil {
			return p, failf(http.StatusBadRequest, "stop_on_permanent: %q is not true or false.", text)
		}
	}
	if text := c.QueryParam("cooldown"); text != "" {
		var ok bool
		if p.Cooldown, ok = budget.ParseDuration(text); !ok {
			return p, failf(http.StatusBadRequest, "cooldown: %q is not %s.", text, budget.Durations)
		}
	}
	p.BreakerAfter, err = intParam(c, "breaker_after", 0, most)
	return p, err
}

func (s *server) showWhatIf(c echo.Context) error {
	ctx := c.Request().Context()
	policy, err := readPolicy(c)
	if err != nil {
		return err
	}
	f, err := runFilter(c)
	if err != nil {
		return err
	}
	runs, matching, err := s.Reader.RunsToReplay(ctx, f)
	if err != nil {
		return err
	}
	d := templates.WhatIfData{Report: whatif.NewReport(runs, f.Target, policy), MatchingRuns: matching}
	if isAPI(c) {
		return c.JSON(http.StatusOK, d)
	}
	if d.Names, err = s.Reader.Names(ctx, f.Range); err == nil && matching == 0 {
		d.Absence, err = s.absence(ctx, f)
	}
	if err != nil {
		return err
	}
	return render(c, templates.WhatIf(d))
}

package web

import (
	"cmp"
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
	if p.StopOnPermanent, err = policySwitch(c, "stop_on_permanent"); err != nil {
		return p, err
	}
	if p.Resume, err = policySwitch(c, "resume"); err != nil {
		return p, err
	}
	if p.LoopRounds, err = intParam(c, "loop_rounds", 0, most); err != nil {
		return p, err
	}
	if p.LoopRounds > 0 && p.LoopRounds < whatif.FewestLoopRounds {
		return p, failf(http.StatusBadRequest, "loop_rounds: give %d or more, since shorter runs of repeats are not recorded as loops.", whatif.FewestLoopRounds)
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

func policySwitch(c echo.Context, name string) (bool, error) {
	on, err := strconv.ParseBool(cmp.Or(c.QueryParam(name), "false"))
	if err != nil {
		return false, failf(http.StatusBadRequest, "%s: %q is not true or false.", name, c.QueryParam(name))
	}
	return on, nil
}

func (s *server) showWhatIf(c echo.Context) error {
	ctx := c.Request().Context()
	policy, err := readPolicy(c)
	if err != nil {
		return err
	}
	f, err := s.runFilter(c)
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

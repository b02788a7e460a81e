package web

import (
	"cmp"
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// How many groups are named unless the address says, on the page and elsewhere, and at most.
const (
	groupsOnPage = 25
	groupsInAPI  = 100
	mostGroups   = 1000
)

func (s *server) breakdownQuestion(c echo.Context, limit int) (q query.BreakdownQuestion, err error) {
	if q.Filter, err = s.runFilter(c); err != nil {
		return q, err
	}
	if err := readFilters(c, map[string]*string{"by": &q.By, "sort": &q.Sort}); err != nil {
		return q, err
	}
	q.By = cmp.Or(q.By, scope.Service)
	q.Limit, err = intParam(c, "limit", limit, mostGroups)
	return q, err
}

func (s *server) showCosts(c echo.Context) error {
	q, err := s.breakdownQuestion(c, groupsOnPage)
	if err != nil {
		return err
	}
	d := templates.CostsData{By: q.By}
	err = together(c,
		func(ctx context.Context) (err error) {
			if d.Totals, d.Absence, err = s.totalsOrAbsence(ctx, q.Filter); err != nil {
				return err
			}
			if !d.Totals.Empty() {
				q.Buckets = chartBuckets(ctx, d.Totals.First, d.Totals.Last)
			}
			d.Buckets = q.Buckets
			d.Breakdown, err = s.Reader.Breakdown(ctx, q)
			return err
		},
		func(ctx context.Context) (err error) { d.Releases, err = s.Reader.Releases(ctx); return err },
		func(ctx context.Context) (err error) {
			d.Values, err = s.Reader.ScopeValues(ctx, q.Filter.Range)
			return err
		})
	if err != nil {
		return err
	}
	return render(c, templates.Costs(d))
}

func (s *server) loadBreakdown(c echo.Context, limit int) (query.BreakdownQuestion, query.Breakdown, error) {
	q, err := s.breakdownQuestion(c, limit)
	if err != nil {
		return q, query.Breakdown{}, err
	}
	b, err := s.Reader.Breakdown(c.Request().Context(), q)
	return q, b, err
}

func (s *server) apiBreakdown(c echo.Context) error {
	q, b, err := s.loadBreakdown(c, groupsInAPI)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{"by": q.By, "groups": b.Groups})
}

func (s *server) exportCosts(c echo.Context) error {
	q, b, err := s.loadBreakdown(c, mostGroups)
	if err != nil {
		return err
	}
	header := []string{
		q.By, "runs", "succeeded_runs", "model_attempts", "tool_attempts", "retries", "input_tokens", "output_tokens",
		"cost_usd", "retry_cost_usd", "loop_cost_usd", "waste_usd", "cost_per_run_usd", "cost_per_successful_run_usd",
		"unpriced_attempts", "usage_missing_attempts", "cost_at_most_attempts", "cost_at_least_attempts",
		"uncosted_retry_attempts", "uncosted_loop_attempts",
	}
	return sendTable(c, "costs.csv", header, b.Groups, func(group **query.Group) []any {
		g := *group
		f := g.Figures()
		per := func(runs int64) string {
			if runs == 0 {
				return ""
			}
			return moneyCell(f.Cost().Per(runs))
		}
		return []any{
			g.Key, g.Runs, g.SucceededRuns, g.ModelAttempts, g.ToolAttempts, g.Retries, g.InputTokens, g.OutputTokens,
			moneyCell(f.Cost()), moneyCell(f.RetryCost()), moneyCell(f.LoopCost()), moneyCell(f.Waste()), per(g.RunsUsing), per(g.SucceededRuns),
			g.UnpricedAttempts, g.UsageMissingAttempts, g.CostAtMostAttempts, g.CostAtLeastAttempts, g.UncostedRetryAttempts, g.UncostedLoopAttempts,
		}
	})
}

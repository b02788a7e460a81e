package figures

import (
	"context"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/query"
)

// mostBudgets bounds a scrape's work too, since each takes a query.
const mostBudgets = 50

var (
	budgetLabels = []string{"budget_id", "budget", "metric", "per", "service", "environment"}
	budgetLimit  = prometheus.NewDesc("retrylens_budget_limit", "A budget's limit, in the unit of its metric.", budgetLabels, nil)
	budgetUsed   = prometheus.NewDesc("retrylens_budget_used",
		"What is spent of a budget's window. For one per run or task, the most that one spent in the last hour.", budgetLabels, nil)
	budgetsLeftOut = prometheus.NewDesc("retrylens_budgets_left_out", "Budgets that have no series, as there are too many.", nil, nil)
)

func (c *Collector) readBudgets(ctx context.Context, recent query.Range, into *series) error {
	triggers, err := c.Store.Triggers(ctx)
	if err != nil {
		return err
	}
	budgets := slices.DeleteFunc(slices.Clone(triggers), func(t alert.Trigger) bool { return !t.IsBudget() })
	slices.SortFunc(budgets, func(a, b alert.Trigger) int { return strings.Compare(a.Name+a.ID, b.Name+b.ID) })
	into.add(budgetsLeftOut, float64(max(len(budgets)-mostBudgets, 0)))
	for _, b := range budgets[:min(len(budgets), mostBudgets)] {
		used, err := c.Notifier.Used(ctx, &b.Budget, recent)
		if err != nil {
			return err
		}
		labels := []string{b.ID, b.Name, string(b.Metric), b.Per, b.Service, b.Environment}
		into.add(budgetLimit, b.Limit.InexactFloat64(), labels...)
		into.add(budgetUsed, used.InexactFloat64(), labels...)
	}
	return nil
}

package notifier

import (
	"fmt"
	"slices"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/store"
)

// withBlockAlerts adds an alert for each run or task that the budget refused and that has none.
// A block can hold a run at the limit, which it then never passes.
func withBlockAlerts(alerts []alert.Alert, t *alert.Trigger, rows []store.Row) []alert.Alert {
	for _, row := range rows {
		r := row.Run
		for _, block := range r.Blocks {
			if block.By != t.ID || block.Observed {
				continue
			}
			a, who := newAlert(t, "run", r.ID), "A run"
			if t.Per == budget.PerTask && r.Task != "" {
				a, who = newAlert(t, "task", r.Task), "The task "+r.Task
			}
			if !slices.ContainsFunc(alerts, func(other alert.Alert) bool { return other.ID == a.ID }) {
				a.Scope, a.RunID, a.Task, a.URL, a.Limit = r.Scope(), r.ID, r.Task, "/runs/"+r.ID, t.Limit.String()
				a.Summary, a.Cause = fmt.Sprintf("%s of %s was blocked.", who, r.Service), block.Why
				alerts = append(alerts, a)
			}
		}
	}
	return alerts
}

// isOver reports whether a window's use calls for an alert. One that blocks does at its limit already.
func isOver(t *alert.Trigger, spent budget.Spend) bool {
	held := t.Action == budget.Block && t.Metric.Blamed().Of(spent).IsPositive() && t.Refuses(spent, true)
	return held || t.Passed(spent)
}

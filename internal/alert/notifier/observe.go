package notifier

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/cases"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/query"
)

// tripPatience is how long after a run arrived its neighbours may still show that it saw a trip.
const tripPatience = 10 * time.Minute

// passPatience is how long after a run arrived another may still start its job over, which turns its cost into waste.
const passPatience = 12 * time.Hour

func isRedoneElsewhere(p run.Pass) bool { return p.Redone && p.NextRun != "" }

// spends reports whether a run can count against any budget.
func spends(r *run.Run) bool { return r.CostUSD.IsPositive() || len(budget.Charges(r)) > 0 }

// tasksOf lists the tasks in which one of the runs spent some of a budget.
func tasksOf(b *budget.Budget, runs []*run.Run) (tasks []string) {
	for _, r := range runs {
		if _, last := b.Spent(r); r.Task != "" && !last.IsZero() {
			tasks = append(tasks, r.Task)
		}
	}
	slices.Sort(tasks)
	return slices.Compact(tasks)
}

// Amend gives freshly audited runs their budget-exceeded findings.
func (n *Notifier) Amend(ctx context.Context, fresh []*run.Run) error {
	if !slices.ContainsFunc(fresh, spends) {
		return nil
	}
	triggers, err := n.store.Triggers(ctx)
	if err != nil {
		return err
	}
	fresh = slices.SortedFunc(slices.Values(fresh), run.ByStart)
	for _, b := range alert.Budgets(triggers) {
		var others []budget.Share
		if b.Per == budget.PerTask {
			if others, err = n.reader.TaskSpends(ctx, query.TaskQuestion{Budget: &b, Tasks: tasksOf(&b, fresh), AtHand: fresh}); err != nil {
				return err
			}
		}
		rule.ApplyBudget(&b, fresh, others)
	}
	return nil
}

// Observe raises the alerts of rows that were just written.
func (n *Notifier) Observe(ctx context.Context, cause store.Cause, rows []store.Row) error {
	n.audits.Add(1)
	var live, tripped []store.Row
	var repeating []string
	for _, row := range rows {
		r := row.Run
		// A provisional run is audited again when its tap records settle, unless they prove to be another run's.
		if row.Imported || r.Drill != "" || r.Provisional {
			continue
		}
		redelivered := cause == store.Reaudit && n.now().Sub(row.Found) < passPatience && slices.ContainsFunc(r.Passes, isRedoneElsewhere)
		if redelivered || cause == store.Live && (len(r.Cases) > 0 || spends(r) || r.WasBlocked()) {
			live = append(live, row)
		}
		// Another run of the task can add to a case, so the audit's cause does not matter.
		if slices.ContainsFunc(r.Cases, func(c run.Case) bool { return c.AtMost > 1 }) {
			repeating = append(repeating, r.ID)
		}
		if r.BreakerTrips > 0 && (cause == store.Live || cause == store.Reaudit && n.now().Sub(row.Found) < tripPatience) {
			tripped = append(tripped, row)
		}
	}
	if len(live)+len(tripped)+len(repeating) == 0 {
		return nil
	}
	triggers, err := n.store.Triggers(ctx)
	if err != nil {
		return err
	}
	var grown []query.Case
	if len(repeating) > 0 && slices.ContainsFunc(triggers, func(t alert.Trigger) bool { return t.Event == alert.UnknownWrite }) {
		if grown, err = n.reader.GrownCases(ctx, repeating); err != nil {
			return err
		}
	}
	var alerts []alert.Alert
	for i := range triggers {
		switch t := &triggers[i]; {
		case t.Event == alert.UnknownWrite:
			alerts = slices.Concat(alerts, writeAlerts(t, live), grownAlerts(t, grown))
		case t.Event == alert.BreakerTrip:
			alerts = append(alerts, tripAlerts(t, tripped)...)
		case t.IsBudget() && t.Window() == 0:
			found, err := n.budgetAlerts(ctx, t, live)
			if err != nil {
				return err
			}
			alerts = append(alerts, withBlockAlerts(found, t, live)...)
		}
	}
	return n.raise(ctx, alerts)
}

// isNews reports whether something that happened at a time, in a run, is the trigger's to tell.
// It is not if the run was known and the thing had happened before the trigger was saved.
func isNews(t *alert.Trigger, row *store.Row, at time.Time) bool {
	return t.Scope.Covers(row.Run.Scope()) && (row.Found.After(t.Changed) || at.After(t.Changed))
}

func (n *Notifier) budgetAlerts(ctx context.Context, t *alert.Trigger, rows []store.Row) (alerts []alert.Alert, err error) {
	var runs []*run.Run
	for i := range rows {
		if _, last := t.Spent(rows[i].Run); !last.IsZero() && isNews(t, &rows[i], last) {
			runs = append(runs, rows[i].Run)
		}
	}
	// A finding counts a task's earlier runs; an alert counts all, whichever came last.
	tasks := map[string]budget.Spend{}
	if t.Per == budget.PerTask {
		shares, err := n.reader.TaskSpends(ctx, query.TaskQuestion{Budget: &t.Budget, Tasks: tasksOf(&t.Budget, runs), OnlyAlerting: true})
		if err != nil {
			return nil, err
		}
		for _, share := range shares {
			tasks[share.Task] = tasks[share.Task].Plus(share.Spend)
		}
	}
	for _, r := range runs {
		a, who := newAlert(t, "run", r.ID), "A run"
		spent, inTask := tasks[r.Task]
		if inTask {
			a, who = newAlert(t, "task", r.Task), "The task "+r.Task
		} else {
			spent, _ = t.Spent(r)
		}
		if t.Passed(spent) {
			cause := t.MainCause(r)
			a.Scope, a.Target, a.RunID, a.Task, a.URL = r.Scope(), cause.Target.Name, r.ID, r.Task, "/runs/"+r.ID
			a.Value, a.Limit = t.Metric.Of(spent).String(), t.Limit.String()
			a.Summary, a.Cause = fmt.Sprintf("%s of %s reached %s.", who, r.Service, t.Excess(spent)), cause.Text
			alerts = append(alerts, a)
		}
	}
	return alerts, nil
}

func caseAlert(t *alert.Trigger, c *cases.Record, summary string) alert.Alert {
	a := newAlert(t, c.ID)
	a.Scope, a.Target, a.RunID, a.Task, a.CaseID, a.URL = c.Scope(), c.Tool, c.RunID, c.Task, c.ID, "/cases/"+c.ID
	a.Summary, a.Cause = summary, c.Summary()+" "+c.StepTaken()
	return a
}

func writeAlerts(t *alert.Trigger, rows []store.Row) (alerts []alert.Alert) {
	for i := range rows {
		for _, c := range cases.Of(rows[i].Run) {
			if !c.Deduplicated && t.AimsAt(c.Tool) && isNews(t, &rows[i], c.At) {
				alerts = append(alerts, caseAlert(t, &c, fmt.Sprintf("%s of %s %s.", c.Tool, c.Service, c.HowOften())))
			}
		}
	}
	return alerts
}

// grownAlert is raised once for each decision that later evidence overtakes.
func grownAlert(t *alert.Trigger, c *query.Case, summary string) alert.Alert {
	a := caseAlert(t, &c.Record, summary)
	a.ID = newAlert(t, c.ID, c.Decision.At.Format(time.RFC3339Nano)).ID
	return a
}

func grownAlerts(t *alert.Trigger, grown []query.Case) (alerts []alert.Alert) {
	for i := range grown {
		if c := &grown[i]; t.AimsAt(c.Tool) && t.Scope.Covers(c.Scope()) {
			alerts = append(alerts, grownAlert(t, c, fmt.Sprintf("A decided case has new evidence: %s of %s %s.", c.Tool, c.Service, c.HowOften())))
		}
	}
	return alerts
}

func tripAlerts(t *alert.Trigger, rows []store.Row) (alerts []alert.Alert) {
	for i := range rows {
		r := rows[i].Run
		// Where no event says that a breaker opened, its first rejection shows the trip.
		var sign *run.BreakerEvent
		for _, change := range []run.BreakerChange{run.BreakerOpened, run.BreakerRejected} {
			if at := slices.IndexFunc(r.BreakerEvents, func(e run.BreakerEvent) bool {
				return e.Change == change && (t.AimsAt(e.Target.Name) || t.AimsAt(e.Name))
			}); at >= 0 {
				sign = cmp.Or(sign, &r.BreakerEvents[at])
			}
		}
		if sign == nil || !isNews(t, &rows[i], sign.At) {
			continue
		}
		a := newAlert(t, r.ID)
		a.Scope, a.Target, a.URL = r.Scope(), cmp.Or(sign.Target.Name, sign.Name), "/breakers"
		a.Summary = fmt.Sprintf("The breaker %s of %s tripped.", sign.Name, r.Service)
		if r.IsRun() {
			a.RunID, a.URL, a.Cause = r.ID, "/runs/"+r.ID, failuresOf(r, a.Target)
		}
		alerts = append(alerts, a)
	}
	return alerts
}

func failuresOf(r *run.Run, target string) string {
	failures, why := 0, ""
	for i := range r.Calls {
		for _, attempt := range r.Calls[i].Attempts {
			if attempt.Target.Name == target && attempt.Failure != "" {
				failures, why = failures+1, cmp.Or(attempt.Cause, string(attempt.Failure))
			}
		}
	}
	if failures == 0 {
		return ""
	}
	return fmt.Sprintf("In this run %s failed %s (%s).", target, format.Plural(failures, "time"), why)
}

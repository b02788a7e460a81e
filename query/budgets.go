package query

import (
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// This file is budget.Spent in SQL. A test holds the two against each other.

const spendSums = `sum(n_calls), sum(n_attempts), sum(n_retries), sum(usd)`

func spendFields(s *budget.Spend) []any {
	return []any{&s.Calls, &s.Attempts, &s.Retries, &s.USD}
}

// budgetedRuns selects the runs that a budget applies to.
func budgetedRuns(b *budget.Budget) *where {
	w := &where{}
	w.add("is_run")
	w.in(b.Scope, store.RunScope)
	return w
}

// alerting narrows runs to those that can raise an alert.
const alerting = "drill = '' AND NOT imported"

func chargedUSD(b *budget.Budget) string {
	if b.Metric == budget.Waste {
		return "arrayMap((retry, loop) -> retry + loop, charges.retry_cost_usd, charges.loop_cost_usd)"
	}
	return "charges.retry_cost_usd"
}

// spending is SQL for a row for each call and charge of the runs that is on the budget's target.
func spending(b *budget.Budget, runs *where) (string, []any) {
	const entry = `Array(Tuple(String, String, DateTime64(9, 'UTC'), Int64, Int64, Int64, Decimal(38, 18)))`
	charges := `arrayMap((name, tool, at, n, usd) -> (name, tool, at, 0, 0, n, usd), charges.target, charges.tool, charges.at, charges.retries, ` + chargedUSD(b) + `)`
	if b.Metric == budget.Cost {
		charges = `arrayMap((name, at, usd) -> (name, '', at, 0, 0, 0, usd), model_tries.name, model_tries.start, model_tries.cost_usd)`
	}
	return `(SELECT id, task, service, start, tap_only, provisional, if(e.2 = '', e.1, e.2) AS target, e.3 AS at,
			e.4 AS n_calls, e.5 AS n_attempts, e.6 AS n_retries, e.7 AS usd
		FROM (SELECT id, task, service, start, toBool(logged_attempts = 0) AS tap_only, provisional, arrayConcat(
				CAST(arrayFilter(call -> call.5 > 0,
					arrayMap((name, at, n) -> (name, '', at, 1, n, 0, 0), ` + store.EveryAttempt("name") + `, ` + store.EveryAttempt("start") + `, ` + store.EveryAttempt("opens") + `)) AS ` + entry + `),
				CAST(` + charges + ` AS ` + entry + `)) AS entries
			FROM runs FINAL` + runs.String() + `)
		ARRAY JOIN entries AS e WHERE ? = '' OR e.1 = ? OR e.2 = ?)`, append(slices.Clone(runs.args), b.Target, b.Target, b.Target)
}

func previewedRuns(b *budget.Budget, within Range) *where {
	runs := budgetedRuns(b)
	runs.add("drill = ''")
	runs.within("start", within)
	return runs
}

// PreviewBudget says how a budget would have fared with the runs that started in a range.
func (r *Reader) PreviewBudget(ctx context.Context, b *budget.Budget, within Range) (budget.Preview, error) {
	rows, args := spending(b, previewedRuns(b, within))
	if b.Window() > 0 {
		sliced, err := collect(ctx, r, `SELECT intDiv(toUnixTimestamp64Nano(at), toInt64(?)) AS number, `+spendSums+` FROM `+rows+
			` GROUP BY number ORDER BY number`, append([]any{int64(b.Step())}, args...),
			func(s *budget.Slice) []any { return append([]any{&s.Number}, spendFields(&s.Spend)...) })
		return b.PreviewWindows(sliced), err
	}
	unit := "id"
	if b.Per == budget.PerTask {
		unit = "task, if(task = '', id, '')"
	}
	alike := "spend"
	if b.Metric == budget.Cost {
		// Hardly two runs cost the same, so those that agree in four digits, on one side of the limit, are taken together.
		alike = "spend.4 > toDecimal128(?, 18), ceil(log10(toFloat64(spend.4))) AS size, ceil(toFloat64(spend.4) / exp10(size - 4))"
		args = append(args, b.Limit.String())
	}
	tallies, err := collect(ctx, r, `SELECT toInt64(count()), max(spend.1), max(spend.2), max(spend.3), max(spend.4)
		FROM (SELECT (`+spendSums+`) AS spend FROM `+rows+` GROUP BY `+unit+`) GROUP BY `+alike, args,
		func(t *budget.Tally) []any { return append([]any{&t.Count}, spendFields(&t.Spend)...) })
	return b.Preview(tallies), err
}

// TaskQuestion asks what the stored runs of some tasks spent of a budget.
type TaskQuestion struct {
	Budget *budget.Budget
	Tasks  []string
	// AtHand are left out, and a task's other runs are added up only between their starts.
	AtHand []*run.Run
	// OnlyAlerting leaves out drills and imports.
	OnlyAlerting bool
}

// TaskSpends answers by start. The sums are made in ClickHouse, so a long task gives no more of them than a short one.
func (r *Reader) TaskSpends(ctx context.Context, q TaskQuestion) ([]budget.Share, error) {
	starts := []int64{-1}
	for _, audited := range q.AtHand {
		starts = append(starts, nanos(audited.Start))
	}
	slices.Sort(starts)
	return r.taskSpends(ctx, q, "roundDown(toUnixTimestamp64Nano(start) - 1, ?)", starts)
}

// taskSpends adds up the runs of a task that agree in an expression.
func (r *Reader) taskSpends(ctx context.Context, q TaskQuestion, together string, more ...any) ([]budget.Share, error) {
	if len(q.Tasks) == 0 {
		return nil, nil
	}
	runs := budgetedRuns(q.Budget)
	var atHand []string
	for _, audited := range q.AtHand {
		atHand = append(atHand, audited.ID)
	}
	if runs.add("task IN ? AND id NOT IN ?", q.Tasks, atHand); q.OnlyAlerting {
		runs.add(alerting)
	}
	rows, args := spending(q.Budget, runs)
	return collect(ctx, r, `SELECT argMax(id, start), task, max(start) AS last, `+spendSums+` FROM `+rows+` GROUP BY task, `+together+` ORDER BY last`,
		append(args, more...), func(s *budget.Share) []any {
			return append([]any{&s.RunID, &s.Task, &s.Start}, spendFields(&s.Spend)...)
		})
}

// WindowShare is what a service spent on one target within a window.
type WindowShare struct {
	budget.Spend
	Service, Target string
	// TapOnly runs have no model or tool span. Provisional ones are those that telemetry may still claim.
	TapOnly, Provisional bool
	// Runs counts those that spent some, and WorstRun is the one that spent most.
	Runs     uint64
	WorstRun string
	// Deprecated: use USD, which is the retry cost unless the budget limits cost or waste.
	RetryCost decimal.Decimal
}

// inWindow selects the runs, and of their spending the rows, that lie in the window which ends now.
func inWindow(b *budget.Budget, now time.Time) (runs, rows *where) {
	// An agent's clock may be a little ahead.
	const skew = time.Minute
	runs, rows = budgetedRuns(b), &where{}
	runs.add("audited >= toDateTime(?)", max(now.Add(-b.Window()-skew).Unix(), 0))
	rows.within("at", Range{From: now.Add(-b.Window()), To: now.Add(skew)})
	return runs, rows
}

// WindowShares returns what was spent in the window that ends now, by the attempts' own clocks.
func (r *Reader) WindowShares(ctx context.Context, b *budget.Budget, now time.Time) ([]WindowShare, error) {
	runs, window := inWindow(b, now)
	runs.add(alerting)
	rows, args := spending(b, runs)
	weight := "(spend.3, spend.4)"
	if b.Metric.InDollars() {
		weight = "(spend.4, spend.3)"
	}
	return collect(ctx, r, `SELECT service, target, tap_only, provisional, countIf(spend.3 > 0 OR spend.4 > 0), argMax(id, `+weight+`),
			sum(spend.1), sum(spend.2), sum(spend.3), sum(spend.4), sum(spend.4)
		FROM (SELECT service, target, tap_only, provisional, id, (`+spendSums+`) AS spend FROM `+rows+window.String()+`GROUP BY ALL)
		GROUP BY ALL ORDER BY service, target, provisional, tap_only`, append(args, window.args...),
		func(s *WindowShare) []any {
			return slices.Concat([]any{&s.Service, &s.Target, &s.TapOnly, &s.Provisional, &s.Runs, &s.WorstRun}, spendFields(&s.Spend), []any{&s.RetryCost})
		})
}

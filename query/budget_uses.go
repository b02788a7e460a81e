package query

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/rule"
)

// This file holds what a gate learns from the stored runs. A drill's runs count, as their requests are real.

// Places says where the audit puts those of some runs that it knows.
func (r *Reader) Places(ctx context.Context, runs []string) ([]enforce.Place, error) {
	if len(runs) == 0 {
		return nil, nil
	}
	w := &where{}
	w.add("id IN ?", runs)
	return r.places(ctx, w, "", len(runs))
}

// Suspects asks for the runs, audited since a time, of which a gate should know before it meets them.
type Suspects struct {
	Since time.Time
	Stops []enforce.Stop
	// Passing adds, after the runs that are over a budget, blocked or stopped, any that have passed a gate.
	Passing bool
	Most    int
}

// SuspectPlaces answers with the last audited first.
func (r *Reader) SuspectPlaces(ctx context.Context, q Suspects) ([]enforce.Place, error) {
	var services, tasks []string
	for _, stop := range q.Stops {
		services, tasks = append(services, stop.Service), append(tasks, stop.Task)
	}
	const suspect = "has(findings.rule, ?) OR notEmpty(blocks.source) OR service IN ? OR task != '' AND task IN ?"
	args := []any{rule.BudgetExceeded.ID, services, tasks}
	w := &where{}
	w.add("audited >= toDateTime(?)", q.Since.Unix())
	w.add(suspect+" OR ? AND passage != ''", append(args, q.Passing)...)
	w.args = append(w.args, args...)
	return r.places(ctx, w, "ORDER BY "+suspect+" DESC, audited DESC", q.Most)
}

func (r *Reader) places(ctx context.Context, w *where, order string, most int) ([]enforce.Place, error) {
	type row struct {
		enforce.Place
		keys, values []string
	}
	rows, err := collect(ctx, r, `SELECT id, task, service, user, tags.key, tags.value FROM runs FINAL`+w.String()+`AND NOT imported `+order+` LIMIT ?`,
		append(w.args, most), func(r *row) []any { return []any{&r.Run, &r.Task, &r.Scope.Service, &r.Scope.User, &r.keys, &r.values} })
	places := make([]enforce.Place, len(rows))
	for i, row := range rows {
		for j, key := range row.keys {
			row.Scope = row.Scope.With(key, row.values[j])
		}
		places[i] = row.Place
	}
	return places, err
}

// Uses says what some runs and tasks have spent of a budget per run or task.
func (r *Reader) Uses(ctx context.Context, b *enforce.Budget, of enforce.Question) ([]enforce.Use, error) {
	runs, task := budgetedRuns(&b.Budget), "''"
	if b.Per == budget.PerTask {
		task = "task"
		runs.add("id IN ? AND task = '' OR task IN ?", of.Runs, of.Tasks)
	} else {
		runs.add("id IN ?", of.Runs)
	}
	return r.uses(ctx, b, runs, "if("+task+" = '', id, ''), "+task+", toInt64(0)", nil, &where{})
}

// WindowUses says what was spent in each slice of the window that ends now.
func (r *Reader) WindowUses(ctx context.Context, b *enforce.Budget, now time.Time) ([]enforce.Use, error) {
	runs, window := inWindow(&b.Budget, now)
	return r.uses(ctx, b, runs, "'', '', intDiv(toUnixTimestamp64Nano(at), toInt64(?))", []any{int64(b.SliceLength())}, window)
}

// uses adds up by key, which is SQL for a run, a task and a slice. Telemetry and a provisional run can
// tell of the same requests, so the two are never added: the greater counts.
func (r *Reader) uses(ctx context.Context, b *enforce.Budget, runs *where, key string, keyArgs []any, entries *where) ([]enforce.Use, error) {
	type row struct {
		enforce.Use
		tapped budget.Spend
	}
	sumsIf := func(condition string) (sums string) {
		for _, column := range []string{"n_calls", "n_attempts", "n_retries", "usd"} {
			sums += ", sumIf(" + column + ", " + condition + ")"
		}
		return sums
	}
	runs.add("NOT imported")
	spent, args := spending(&b.Budget, runs)
	rows, err := collect(ctx, r, `SELECT key.1, key.2, key.3`+sumsIf("NOT provisional")+sumsIf("tap_only")+
		` FROM (SELECT (`+key+`) AS key, * FROM `+spent+entries.String()+`) GROUP BY key`, append(append(keyArgs, args...), entries.args...),
		func(r *row) []any {
			return append(append([]any{&r.Run, &r.Task, &r.Slice}, spendFields(&r.Spend)...), spendFields(&r.tapped)...)
		})
	uses := make([]enforce.Use, len(rows))
	for i, row := range rows {
		if row.Budget = b.ID; b.Metric.Of(row.tapped).GreaterThan(b.Metric.Of(row.Spend)) {
			row.Spend = row.tapped
		}
		uses[i] = row.Use
	}
	return uses, err
}

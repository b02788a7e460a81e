package query

import (
	"context"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

// Point is the runs that started in one bucket.
type Point struct {
	Calls, Retries        int64
	CostUSD, RetryCostUSD decimal.Decimal
}

// Trend has one Point for each bucket.
type Trend struct {
	Buckets
	Points []Point
}

// Trend adds up the runs that meet f by the bucket of their start.
func (r *Reader) Trend(ctx context.Context, f RunFilter, buckets Buckets) (Trend, error) {
	w, err := f.where()
	if err != nil {
		return Trend{}, err
	}
	w.within("start", Range{buckets.Start, buckets.Range(buckets.Count).From})
	type row struct {
		index int64
		Point
	}
	rows, err := collect(ctx, r, `SELECT `+buckets.index("start")+` AS bucket,
			sum(model_calls + tool_calls), sum(retries), sum(cost_usd), sum(retry_cost_usd)
		FROM runs FINAL`+w.String()+`GROUP BY bucket`,
		w.args, func(r *row) []any { return []any{&r.index, &r.Calls, &r.Retries, &r.CostUSD, &r.RetryCostUSD} })
	if err != nil {
		return Trend{}, fmt.Errorf("chart runs: %w", err)
	}
	trend := Trend{buckets, make([]Point, buckets.Count)}
	for _, row := range rows {
		trend.Points[row.index] = row.Point
	}
	return trend, nil
}

// TargetTally adds up the calls that began at one model or tool, fallbacks included.
type TargetTally struct {
	Kind run.TargetKind
	Name string
	// Totals holds calls, attempts, retries, costs and the attempts that have no cost.
	run.Totals
	// FailedCalls never succeeded.
	FailedCalls int64
	TimeLost    time.Duration
	Blind       bool
}

// Targets returns up to limit models and as many tools of the runs that meet f, most retried first.
func (r *Reader) Targets(ctx context.Context, f RunFilter, limit int) ([]TargetTally, error) {
	w, err := f.where()
	if err != nil {
		return nil, err
	}
	targets, err := collect(ctx, r, `SELECT t.kind, t.name, toInt64(sum(t.calls)) AS made, toInt64(sum(t.attempts)) - made AS repeated,
			toInt64(sum(t.failed_calls)), toInt64(sum(t.unpriced)), toInt64(sum(t.usage_missing)),
			sum(t.cost_usd), sum(t.retry_cost_usd), sum(t.time_lost_ns), max(t.blind)
		FROM runs FINAL ARRAY JOIN targets AS t`+w.String()+`
		GROUP BY t.kind, t.name ORDER BY repeated DESC, made DESC, t.name LIMIT ? BY t.kind`,
		append(w.args, limit), func(t *TargetTally) []any {
			return []any{
				(*string)(&t.Kind), &t.Name, &t.ToolCalls, &t.Retries, &t.FailedCalls, &t.UnpricedAttempts,
				&t.UsageMissingAttempts, &t.CostUSD, &t.RetryCostUSD, (*int64)(&t.TimeLost), &t.Blind,
			}
		})
	if err != nil {
		return nil, fmt.Errorf("add up targets: %w", err)
	}
	for i := range targets {
		if t := &targets[i]; t.Kind == run.ModelTarget {
			t.ModelCalls, t.ModelAttempts, t.ToolCalls = t.ToolCalls, t.ToolCalls+t.Retries, 0
		} else {
			t.ToolAttempts = t.ToolCalls + t.Retries
		}
	}
	return targets, nil
}

// Names are the values that a filter can offer, sorted.
type Names struct {
	Services, Models, Tools []string
}

// Names returns up to 500 each of the services, models and tools seen in a range.
func (r *Reader) Names(ctx context.Context, during Range) (Names, error) {
	w := &where{}
	w.add("is_run")
	w.within("start", during)
	// Without FINAL a replaced audit may add a name that finds nothing, which is cheap and harmless.
	rows, err := collect(ctx, r, `SELECT arraySort(groupUniqArrayIf(500)(toString(service), service != '')),
			arraySort(groupUniqArrayArray(500)(models)), arraySort(groupUniqArrayArray(500)(tools))
		FROM runs`+w.String(), w.args, func(n *Names) []any { return []any{&n.Services, &n.Models, &n.Tools} })
	if err != nil || len(rows) == 0 {
		return Names{}, err
	}
	return rows[0], nil
}

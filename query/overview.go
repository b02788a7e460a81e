package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

// costMayBeMore is above zero for a run whose cost is a lower bound, as in run.Totals.CostBound.
const costMayBeMore = "unpriced_attempts + usage_missing_attempts + cost_at_least_attempts"

// wasteMayBeMore is the same for its waste.
const wasteMayBeMore = "uncosted_retry_attempts + uncosted_loop_attempts"

// Point is the runs that started in one bucket.
type Point struct {
	Calls, Retries        int64
	CostUSD, RetryCostUSD decimal.Decimal
	LoopCostUSD           decimal.Decimal
	// Bound is how the amounts may be off.
	Bound run.Bound
}

// Trend has one Point for each bucket.
type Trend struct {
	Buckets
	Points []Point
}

// Trend adds up the runs that meet f by the bucket of their start.
func (r *Reader) Trend(ctx context.Context, f RunFilter, buckets Buckets) (Trend, error) {
	w, err := f.whereByBlock()
	if err != nil {
		return Trend{}, err
	}
	type row struct {
		number int64
		Point
	}
	rows, err := sumsByBlock(ctx, r, runFacts.unless(f.needsRuns() || buckets.needRuns()), f.Range, `SELECT {block}, `+buckets.number("start")+` AS bucket,
			sum({model_calls} + {tool_calls}), sum({retries}), sum({cost_usd}), sum({retry_cost_usd}), sum({loop_cost_usd}),
			sum({unpriced_runs}) > 0, sum({cost_at_most_attempts}) > 0
		FROM {facts}`+w.String()+`GROUP BY block, bucket`,
		w.args, func(r *row) []any {
			return []any{&r.number, &r.Calls, &r.Retries, &r.CostUSD, &r.RetryCostUSD, &r.LoopCostUSD, &r.Bound.MayBeMore, &r.Bound.MayBeLess}
		})
	if err != nil {
		return Trend{}, fmt.Errorf("chart runs: %w", err)
	}
	trend := Trend{buckets, make([]Point, buckets.Count)}
	for _, row := range rows {
		if at, ok := buckets.index(row.number); ok {
			p := &trend.Points[at]
			p.Calls, p.Retries, p.CostUSD = p.Calls+row.Calls, p.Retries+row.Retries, run.AddUSD(p.CostUSD, row.CostUSD)
			p.RetryCostUSD, p.LoopCostUSD = run.AddUSD(p.RetryCostUSD, row.RetryCostUSD), run.AddUSD(p.LoopCostUSD, row.LoopCostUSD)
			p.Bound = p.Bound.Or(row.Bound)
		}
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
	w, err := f.whereByBlock()
	if err != nil {
		return nil, err
	}
	targets, err := sumsByBlock(ctx, r, targetFacts.unless(f.needsRuns()), f.Range, `SELECT {block}, {kind}, {name}, sum({calls}) AS made, sum({attempts}) - made,
			sum({failed_calls}), sum({unpriced}), sum({usage_missing}), sum({cost_at_most}), sum({cost_at_least}), sum({uncosted_retries}), sum({uncosted_loops}),
			sum({cost_usd}), sum({retry_cost_usd}), sum({loop_cost_usd}), sum({time_lost_ns}), sum({blind}) > 0
		FROM {facts}`+w.String()+`GROUP BY block, {kind}, {name}`,
		w.args, func(t *TargetTally) []any {
			return []any{
				(*string)(&t.Kind), &t.Name, &t.ToolCalls, &t.Retries, &t.FailedCalls, &t.UnpricedAttempts,
				&t.UsageMissingAttempts, &t.CostAtMostAttempts, &t.CostAtLeastAttempts, &t.UncostedRetryAttempts, &t.UncostedLoopAttempts,
				&t.CostUSD, &t.RetryCostUSD, &t.LoopCostUSD, (*int64)(&t.TimeLost), &t.Blind,
			}
		})
	if err != nil {
		return nil, fmt.Errorf("add up targets: %w", err)
	}
	targets = addUp(targets, func(t *TargetTally) run.Target { return run.Target{Kind: t.Kind, Name: t.Name} }, func(sum, t *TargetTally) {
		sum.Add(&t.Totals)
		sum.FailedCalls, sum.TimeLost, sum.Blind = sum.FailedCalls+t.FailedCalls, sum.TimeLost+t.TimeLost, sum.Blind || t.Blind
	})
	slices.SortFunc(targets, func(a, b TargetTally) int {
		return cmp.Or(cmp.Compare(b.Retries, a.Retries), cmp.Compare(b.ToolCalls, a.ToolCalls), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	listed := map[run.TargetKind]int{}
	targets = slices.DeleteFunc(targets, func(t TargetTally) bool {
		listed[t.Kind]++
		return listed[t.Kind] > limit
	})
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
	// Without FINAL a replaced audit may add a name that finds nothing, which is cheap and harmless.
	blocks, err := byBlock(ctx, r, during, `SELECT {block}, groupUniqArrayIf(500)(toString(service), service != ''),
			groupUniqArrayArray(500)(models), groupUniqArrayArray(500)(tools)
		FROM runs WHERE is_run AND {blocks} GROUP BY block`, nil, func(n *Names) []any { return []any{&n.Services, &n.Models, &n.Tools} })
	var all Names
	for _, n := range blocks {
		all = Names{append(all.Services, n.Services...), append(all.Models, n.Models...), append(all.Tools, n.Tools...)}
	}
	const most = 500
	return Names{firstNames(all.Services, most), firstNames(all.Models, most), firstNames(all.Tools, most)}, err
}

func firstNames(names []string, most int) []string {
	slices.Sort(names)
	names = slices.Compact(names)
	return orEmpty(names[:min(len(names), most)])
}

// extent returns the first and the last start of the runs in a range that meet a condition on runFacts, if any does.
func (r *Reader) extent(ctx context.Context, during Range, runs *where) (starts Range, found bool, err error) {
	blocks, err := sumsByBlock(ctx, r, runFacts, during, `SELECT {block}, min(start), max({last}) FROM {facts}`+runs.String()+`GROUP BY block`,
		runs.args, func(r *Range) []any { return []any{&r.From, &r.To} })
	for i, b := range blocks {
		if i == 0 || b.From.Before(starts.From) {
			starts.From = b.From
		}
		if b.To.After(starts.To) {
			starts.To = b.To
		}
	}
	return starts, len(blocks) > 0, err
}

package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/release"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store"
)

// comparedRuns leaves out drills, whose faults were made on purpose.
const comparedRuns = ` WHERE is_run AND drill = '' AND {blocks} `

// Releases returns the versions of each service in all time, the newest first.
func (r *Reader) Releases(ctx context.Context) ([]release.Release, error) {
	version, args := store.RunScope(scope.Version)
	rows, err := sumsByBlock(ctx, r, runFacts, Range{}, `SELECT {block}, service, `+version+` AS named, min(start), max({last}), sum({runs}), sum({retries}),
			sum({cost_usd}), sum({retry_cost_usd} + {loop_cost_usd}), sum({unpriced_runs}), sum({uncosted_runs})
		FROM {facts}`+comparedRuns+`AND named != '' GROUP BY block, service, named`,
		args, func(v *release.Release) []any {
			return []any{&v.Service, &v.Version, &v.First, &v.Last, &v.Runs, &v.Retries, &v.CostUSD, &v.WasteUSD, &v.UnpricedRuns, &v.UncostedWasteRuns}
		})
	if err != nil {
		return nil, fmt.Errorf("list releases: %w", err)
	}
	all := addUp(rows, func(v *release.Release) [2]string { return [2]string{v.Service, v.Version} }, func(sum, v *release.Release) {
		sum.First, sum.Last = run.Earlier(sum.First, v.First), run.Later(sum.Last, v.Last)
		sum.Runs, sum.Retries, sum.UnpricedRuns = sum.Runs+v.Runs, sum.Retries+v.Retries, sum.UnpricedRuns+v.UnpricedRuns
		sum.UncostedWasteRuns += v.UncostedWasteRuns
		sum.CostUSD, sum.WasteUSD = run.AddUSD(sum.CostUSD, v.CostUSD), run.AddUSD(sum.WasteUSD, v.WasteUSD)
	})
	release.Order(all)
	return all, nil
}

// ReleasePair is two versions or periods to compare.
type ReleasePair struct{ A, B release.Selection }

// CompareReleases sets B against A, within the context's scope.
func (r *Reader) CompareReleases(ctx context.Context, pair ReleasePair) (release.Comparison, error) {
	sides := []*release.Measured{{Selection: pair.A}, {Selection: pair.B}}
	picked := scope.Apply(ctx)
	for _, side := range sides {
		within := picked
		if side.Version != "" {
			within = picked.With(scope.Version, side.Version)
		}
		if err := r.measure(scope.Within(ctx, within), side); err != nil {
			return release.Comparison{}, fmt.Errorf("compare releases: %w", err)
		}
	}
	traffic, err := r.runsPerMonth(scope.Within(ctx, picked.With(scope.Version, "")))
	if err != nil {
		return release.Comparison{}, err
	}
	compared := release.Compare(sides[0], sides[1], traffic)
	mutes, err := r.sharedMutes(ctx)
	for _, list := range [][]release.Change{compared.Findings.New, compared.Findings.Gone, compared.Findings.Persisting, compared.Findings.Undecided} {
		for i := range list {
			mutedIn := func(side release.Selection, runs int64) bool {
				topic := run.Topic{Rule: list[i].Rule, Service: picked.Service, Target: list[i].Target}
				return runs == 0 || mutes.Of(topic, picked.With(scope.Version, cmp.Or(side.Version, picked.Version))) != nil
			}
			list[i].Muted = mutedIn(pair.A, list[i].RunsA) && mutedIn(pair.B, list[i].RunsB)
		}
	}
	return compared, err
}

func (r *Reader) measure(ctx context.Context, side *release.Measured) error {
	type row struct {
		release.Sums
		findings map[string]int64
	}
	moments := func(figure string) string {
		return fmt.Sprintf("sum(toFloat64(%[1]s)), sum(pow(toFloat64(%[1]s), 2))", figure)
	}
	failedFirst := func(tries string) string {
		return fmt.Sprintf("arrayCount((opens, failed) -> opens > 0 AND failed, %[1]s.opens, %[1]s.failed)", tries)
	}
	rows, err := sumsByBlock(ctx, r, runFacts.unless(true), Range{side.From, side.To},
		`SELECT {block}, sum({runs}), toInt64(countIf(outcome = 'failed')), sum({unpriced_runs}), sum({uncosted_runs}),
			sum(model_calls + tool_calls), toInt64(sum(`+failedFirst("model_tries")+` + `+failedFirst("tool_tries")+`)),
			`+moments("cost_usd")+`, `+moments(wasteSQL)+`, `+moments("retries")+`,
			sumMap(mapFromArrays(arrayDistinct(arrayMap((rule, name) -> concat(rule, ' ', name), findings.rule, findings.name)) AS subjects,
				arrayMap(subject -> toInt64(1), subjects))) FROM {facts}`+comparedRuns+`GROUP BY block`,
		nil, func(s *row) []any {
			return []any{
				&s.Runs, &s.FailedRuns, &s.UnpricedRuns, &s.UncostedWasteRuns, &s.Calls, &s.FailedFirst,
				&s.Cost.Sum, &s.Cost.Squares, &s.Waste.Sum, &s.Waste.Squares, &s.Retries.Sum, &s.Retries.Squares, &s.findings,
			}
		})
	for _, row := range rows {
		row.Findings = map[release.Subject]int64{}
		for subject, runs := range row.findings {
			rule, target, _ := strings.Cut(subject, " ")
			row.Findings[release.Subject{Rule: rule, Target: target}] = runs
		}
		side.Add(&row.Sums)
	}
	return err
}

// runsPerMonth goes by the week up to the latest run. Less than a day of runs counts as a day, so that a burst is not a rate.
func (r *Reader) runsPerMonth(ctx context.Context) (int64, error) {
	// A run's hour is near enough, and lets one remembered answer give both the week's end and its runs.
	type hour struct {
		first, last time.Time
		runs        int64
	}
	hours, err := sumsByBlock(ctx, r, runFacts, Range{To: time.Now().Add(time.Minute)}, `SELECT {block}, min(start), max({last}), sum({runs})
		FROM {facts} WHERE is_run AND {blocks} GROUP BY block, toStartOfHour(start)`, nil, func(h *hour) []any { return []any{&h.first, &h.last, &h.runs} })
	if err != nil || len(hours) == 0 {
		return 0, err
	}
	last := slices.MaxFunc(hours, func(a, b hour) int { return a.last.Compare(b.last) }).last
	weekAgo, since, runs := last.Add(-7*day), last, int64(0)
	for _, h := range hours {
		if since = run.Earlier(since, h.first); !h.first.Before(weekAgo) {
			runs += h.runs
		}
	}
	return int64(float64(runs) * float64(30*day) / float64(max(last.Sub(run.Later(since, weekAgo)), day))), nil
}

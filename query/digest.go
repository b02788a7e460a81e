package query

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/release"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

// digestChanges is how many groups of findings a digest names.
const digestChanges = 3

// Digest sums up, in the context's scope, the seven days of end's calendar that lead up to it.
func (r *Reader) Digest(ctx context.Context, end time.Time) (d *alert.Digest, err error) {
	d = &alert.Digest{}
	week := Range{From: end.AddDate(0, 0, -7), To: end}
	if d.Week, err = r.weekOf(ctx, week); err != nil {
		return nil, err
	}
	if d.WeekBefore, err = r.weekOf(ctx, Range{From: end.AddDate(0, 0, -14), To: week.From}); err != nil {
		return nil, err
	}
	if d.Changes, err = r.leadingChanges(ctx, week); err != nil {
		return nil, err
	}
	if d.Fixes, d.Regressions, err = r.fixesDuring(ctx, week); err != nil {
		return nil, err
	}
	cases, err := r.CaseTally(ctx)
	d.OpenCases, d.GrownCases = cases.Open, cases.Grown
	return d, err
}

func (r *Reader) weekOf(ctx context.Context, during Range) (alert.Week, error) {
	totals, err := r.Totals(ctx, RunFilter{Range: during})
	f := totals.Figures()
	return alert.Week{From: during.From, To: during.To, Totals: totals.Summary, Blind: f.Blind, Partial: f.Partial, Sighted: f.Sighted}, err
}

func (r *Reader) leadingChanges(ctx context.Context, during Range) ([]alert.Change, error) {
	found, err := r.Findings(ctx, FindingFilter{Range: during}, during.To.Location())
	changes := []alert.Change{}
	for _, g := range found.Groups {
		if g.Mute != nil || len(changes) == digestChanges {
			continue
		}
		grade, waste := run.GradeObserved, &g.Observed
		if g.Observed.Runs == 0 || g.Inferred.USD.GreaterThan(g.Observed.USD) {
			grade, waste = run.GradeInferred, &g.Inferred
		}
		changes = append(changes, alert.Change{
			Topic: g.Topic, Grade: grade, Runs: waste.Runs, WastedUSD: waste.USD, Bound: run.Bound{MayBeMore: waste.Unpriced, MayBeLess: waste.UpperBound},
		})
	}
	return changes, err
}

// fixesDuring returns the confirmed fixes that runs of a range had, the greatest saving first, and the findings that were back in it.
func (r *Reader) fixesDuring(ctx context.Context, during Range) ([]alert.ConfirmedFix, []alert.Relapse, error) {
	fixes, err := r.Fixes(ctx)
	if err != nil {
		return nil, nil, err
	}
	confirmed, relapses := []alert.ConfirmedFix{}, []alert.Relapse{}
	for _, status := range fixes {
		if status.State == release.Waiting {
			continue
		}
		// Only the runs that lie in both scopes count.
		narrowed := status.Fix
		for key, value := range scope.Apply(ctx).All() {
			narrowed.Scope = narrowed.Scope.With(key, value)
		}
		seen, err := r.sightings(ctx, &narrowed, Range{From: run.Later(during.From, status.At), To: during.To})
		if err != nil {
			return nil, nil, err
		}
		switch week := narrowed.Judge(seen); {
		case week.Regression != nil:
			relapses = append(relapses, alert.Relapse{Subject: status.Subject, Scope: narrowed.Scope, Runs: week.Affected})
		case status.State == release.Confirmed && week.Runs > 0:
			each, err := r.wastePerAffectedRun(ctx, &status.Fix)
			if err != nil {
				return nil, nil, fmt.Errorf("price a fix: %w", err)
			}
			saved := each.Mul(decimal.NewFromFloat(status.Rate * float64(week.Runs))).Round(6)
			confirmed = append(confirmed, alert.ConfirmedFix{Subject: status.Subject, Scope: narrowed.Scope, Runs: week.Runs, SavedUSD: saved})
		}
	}
	slices.SortStableFunc(confirmed, func(a, b alert.ConfirmedFix) int { return b.SavedUSD.Cmp(a.SavedUSD) })
	return confirmed, relapses, nil
}

// wastePerAffectedRun is the observed waste of a fix's finding, for each run that had it before.
func (r *Reader) wastePerAffectedRun(ctx context.Context, fix *release.Fix) (decimal.Decimal, error) {
	f := FindingFilter{Range: Range{To: fix.At}, Topic: run.Topic{Rule: fix.Rule, Target: fix.Target}}
	found, err := r.Findings(scope.Within(ctx, fix.Scope), f, time.UTC)
	var usd decimal.Decimal
	var runs int64
	for _, g := range found.Groups {
		if g.Target == fix.Target {
			usd, runs = run.AddUSD(usd, g.Observed.USD), runs+g.Observed.Runs+g.Inferred.Runs
		}
	}
	return usd.Div(decimal.NewFromInt(max(runs, 1))), err
}

package query

import (
	"context"
	"fmt"

	"github.com/retrylens/retrylens/internal/release"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store"
)

// mostFixes bounds the marks that are followed, as each takes a read.
const mostFixes = 200

// Fixes returns the newest marks that bear on the context's scope, each as the runs since make it stand.
func (r *Reader) Fixes(ctx context.Context) ([]release.Status, error) {
	fixes, err := collect(ctx, r, `SELECT definition FROM (SELECT * FROM fixes ORDER BY at DESC LIMIT 1 BY id) WHERE NOT removed ORDER BY at DESC LIMIT ?`,
		[]any{mostFixes}, func(f *release.Fix) []any { return []any{asJSON{f}} })
	if err != nil {
		return nil, fmt.Errorf("read fixes: %w", err)
	}
	all := []release.Status{}
	for _, fix := range fixes {
		if !scope.Apply(ctx).Overlaps(fix.Scope) {
			continue
		}
		since, err := r.sightings(ctx, &fix, Range{From: fix.At})
		if err != nil {
			return nil, err
		}
		all = append(all, fix.Judge(since))
	}
	return all, nil
}

// LearnFix fills in which versions are known to have the finding that fix is about.
func (r *Reader) LearnFix(ctx context.Context, fix *release.Fix) error {
	before, err := r.sightings(ctx, fix, Range{To: fix.At})
	if err == nil && !fix.Learn(before) {
		return invalidf("No stored run in this scope has the finding %s, so there is nothing to compare later runs with.", fix.Rule)
	}
	return err
}

func (r *Reader) sightings(ctx context.Context, fix *release.Fix, during Range) ([]release.Sighting, error) {
	version, args := store.RunScope(scope.Version)
	rows, err := byBlock(scope.Within(ctx, fix.Scope), r, during, `WITH arrayExists((rule, name) -> rule = ? AND name = ?, findings.rule, findings.name) AS affected
		SELECT {block}, `+version+` AS named, toInt64(count()), toInt64(countIf(affected)),
			argMinIf(id, start, affected), minIf(start, affected), toBool(max(affected AND NOT imported)) FROM runs FINAL`+comparedRuns+`GROUP BY block, named`,
		append([]any{fix.Rule, fix.Target}, args...), func(s *release.Sighting) []any {
			return []any{&s.Version, &s.Runs, &s.Affected, &s.Run, &s.At, &s.Live}
		})
	if err != nil {
		return nil, fmt.Errorf("follow a fix: %w", err)
	}
	return addUp(rows, func(s *release.Sighting) string { return s.Version }, func(sum, s *release.Sighting) {
		if s.Affected > 0 && (sum.Affected == 0 || s.At.Before(sum.At)) {
			sum.Run, sum.At = s.Run, s.At
		}
		sum.Runs, sum.Affected, sum.Live = sum.Runs+s.Runs, sum.Affected+s.Affected, sum.Live || s.Live
	}), nil
}

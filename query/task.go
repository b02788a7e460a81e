package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// A task's passes are read whole, so only the first runs that stay within both limits are.
const (
	mostPassRuns     = 24
	mostPassAttempts = 20_000
)

// Pass is one go at a job, with the run that holds it. The JSON names are those of the API.
type Pass struct {
	run.Pass
	RunID string `json:"run_id"`
	// Position is the pass's own in Run.Passes, from 1.
	Position int      `json:"-"`
	Run      *run.Run `json:"-"`
}

// Passes are the goes at a task's jobs, by start. More is set where later ones are left out.
type Passes struct {
	List []Pass
	More bool
}

// TaskPasses returns the passes of those of a task's jobs that had several.
func (r *Reader) TaskPasses(ctx context.Context, task string) (Passes, error) {
	const ofTask = ` FROM runs FINAL WHERE task = ? AND has_passes `
	passes := Passes{List: []Pass{}}
	var all uint64
	if err := r.conn.QueryRow(ctx, `SELECT count()`+ofTask, task).Scan(&all); err != nil || all == 0 {
		return passes, err
	}
	runs, err := collect(ctx, r, `SELECT `+store.WholeRun+` FROM runs FINAL WHERE (anchor, id) IN (
			SELECT anchor, id FROM (
				SELECT anchor, id, sum(size) OVER (ORDER BY start, id ROWS UNBOUNDED PRECEDING) - size AS before
				FROM (SELECT anchor, id, start, model_attempts + tool_attempts AS size`+ofTask+`ORDER BY start, id LIMIT ?))
			WHERE before < ?)`, []any{task, mostPassRuns, mostPassAttempts},
		func(r **run.Run) []any { return []any{store.Detail{Into: r}} })
	if err != nil {
		return passes, fmt.Errorf("read a task's passes: %w", err)
	}
	slices.SortFunc(runs, run.ByStart)
	for _, whole := range runs {
		for i, pass := range whole.Passes {
			passes.List = append(passes.List, Pass{pass, whole.ID, i + 1, whole})
		}
	}
	passes.More = uint64(len(runs)) < all
	return passes, nil
}

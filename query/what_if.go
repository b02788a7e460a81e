package query

import (
	"context"
	"slices"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// A replay holds its runs in memory, so it takes the newest that stay within both limits.
const (
	mostReplayedRuns     = 5000
	mostReplayedAttempts = 50_000
)

// RunsToReplay returns the newest runs that meet f, oldest first, and how many meet it. Drills are left out.
func (r *Reader) RunsToReplay(ctx context.Context, f RunFilter) (runs []*run.Run, matching int64, err error) {
	w, err := f.where()
	if err != nil {
		return nil, 0, err
	}
	w.add("is_run AND drill = ''")
	w.inPickedScope(ctx)
	if err := r.conn.QueryRow(ctx, `SELECT toInt64(count()) FROM runs FINAL`+w.String(), w.args...).Scan(&matching); err != nil {
		return nil, 0, err
	}
	runs, err = collect(ctx, r, `SELECT `+store.WholeRun+` FROM runs FINAL PREWHERE (anchor, id) IN (
			SELECT anchor, id FROM (
				SELECT anchor, id, sum(size) OVER (ORDER BY start DESC, id ROWS UNBOUNDED PRECEDING) - size AS newer
				FROM (SELECT anchor, id, start, model_attempts + tool_attempts AS size FROM runs FINAL`+w.String()+`ORDER BY start DESC, id LIMIT ?))
			WHERE newer < ?)`, append(w.args, mostReplayedRuns, mostReplayedAttempts),
		func(r **run.Run) []any { return []any{store.Detail{Into: r}} })
	slices.SortFunc(runs, run.ByStart)
	return runs, matching, err
}

package app

import (
	"context"

	"github.com/retrylens/retrylens/internal/auditor"
	"github.com/retrylens/retrylens/internal/neighbour"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// checkAcrossRuns sets each batch among its stored neighbours before it is written.
func (a *App) checkAcrossRuns(context.Context) error {
	neighbours := neighbour.New(a.Store)
	a.Auditor.Stages = append(a.Auditor.Stages, func(ctx context.Context, batch *auditor.Batch) error {
		runs := make([]*run.Run, len(batch.Rows))
		for i := range batch.Rows {
			runs[i] = batch.Rows[i].Run
		}
		return neighbours.Amend(ctx, runs, batch.Cause != store.Reaudit)
	})
	return nil
}

package app

import (
	"context"

	"github.com/retrylens/retrylens/internal/auditor"
	"github.com/retrylens/retrylens/internal/auditor/neighbour"
	"github.com/retrylens/retrylens/internal/store"
)

// checkAcrossRuns sets each batch among its stored neighbours before it is written.
func (a *App) checkAcrossRuns(context.Context) error {
	neighbours := neighbour.New(a.Store)
	a.Auditor.Stages = append(a.Auditor.Stages, func(ctx context.Context, batch *auditor.Batch) error {
		return neighbours.Amend(ctx, batch.Runs(), batch.Cause != store.Reaudit)
	})
	return nil
}

package app

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/auditor"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/query"
)

const (
	// The rollup is brought up to date every few minutes, and sooner after a batch of at least manyRuns.
	shortestRollupGap, longestRollupGap = 10 * time.Second, 5 * time.Minute
	manyRuns                            = 100
)

func (a *App) keepRollup(context.Context) error {
	a.rollupDue = make(chan struct{}, 1)
	reader := query.New(a.Store.Conn)
	a.alone("rollup", func(ctx context.Context) {
		for ctx.Err() == nil {
			if err := reader.RollUp(store.OnOneThread(ctx)); err != nil && ctx.Err() == nil && !store.IsUnavailable(err) {
				a.log.Warn("the first view of a long range may be slow", "error", err)
			}
			awaitRollup(ctx, shortestRollupGap, nil)
			awaitRollup(ctx, longestRollupGap, a.rollupDue)
		}
	})
	return nil
}

func awaitRollup(ctx context.Context, longest time.Duration, due <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-time.After(longest):
	case <-due:
	}
}

func (a *App) askForRollup(_ context.Context, batch *auditor.Batch) error {
	if len(batch.Rows) >= manyRuns {
		select {
		case a.rollupDue <- struct{}{}:
		default:
		}
	}
	return nil
}

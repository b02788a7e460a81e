package app

import (
	"context"
	"fmt"

	"github.com/retrylens/retrylens/internal/auditor/replica"
	"github.com/retrylens/retrylens/internal/store"
)

// joinReplicas divides the work with other servers. The built-in engine has only one.
func (a *App) joinReplicas(ctx context.Context) (err error) {
	if a.ownDSN != "" {
		return nil
	}
	// On a full disk the next heartbeat announces it.
	if a.replicas, err = replica.Join(ctx, a.Store, a.log); err != nil && !store.IsFull(err) {
		return fmt.Errorf("announce this replica: %w", err)
	}
	a.background(a.replicas.Run)
	a.Auditor.Share = a.replicas.Share
	return nil
}

// alone runs a loop in the background on only one of the replicas that offer the job.
func (a *App) alone(job string, loop func(context.Context)) {
	if a.replicas == nil {
		a.background(loop)
		return
	}
	a.background(func(ctx context.Context) { a.replicas.Alone(ctx, job, loop) })
}

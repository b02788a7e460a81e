package app

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/store"
)

// Import stores what read passes to its argument, and waits until it is audited.
func (a *App) Import(ctx context.Context, read func(use func([]evidence.Record) error) error) error {
	if a.Options.Config != "" && !a.serves {
		if err := a.publish(ctx, a.givenConfig()); err != nil {
			return err
		}
	}
	const commitRecords = 20_000
	var waiting []evidence.Record
	commit := func() (err error) {
		if len(waiting) > 0 {
			_, err = a.Store.Commit(ctx, parcel.Pack(waiting), store.Import, time.Now())
		}
		waiting = waiting[:0]
		return err
	}
	err := read(func(records []evidence.Record) error {
		if waiting = append(waiting, records...); len(waiting) < commitRecords {
			return nil
		}
		return commit()
	})
	if err != nil {
		return err
	}
	if err := commit(); err != nil {
		return err
	}
	return a.drain(ctx)
}

// Reaudit audits every trace that still has its evidence again, and counts them. It uses the
// given config, else the one that serve was last started with.
func (a *App) Reaudit(ctx context.Context) (int, error) {
	c := a.givenConfig()
	if a.Options.Config == "" {
		revision, err := a.Store.Revision(ctx)
		if err != nil {
			return 0, err
		}
		if c, err = parseAuditConfig(revision.ServeConfig); err != nil {
			return 0, err
		}
	}
	if err := a.publish(ctx, c); err != nil {
		return 0, err
	}
	traces, err := a.Store.TouchAll(ctx)
	if err != nil {
		return 0, err
	}
	return traces, a.drain(ctx)
}

// drain returns when no import or re-audit is waiting. A running serve does the work; where
// none does, this process takes over. Live touches are left for serve, which alerts on them.
func (a *App) drain(ctx context.Context) error {
	const pollGap, patience = 100 * time.Millisecond, 5 * time.Second
	a.Auditor.Wake()
	alone := a.ownDSN != "" && !a.serves
	var before uint64
	for progressed := time.Now(); ; {
		backlog, err := a.Store.Backlog(ctx, store.Import)
		if err != nil || backlog == 0 {
			return err
		}
		if backlog != before {
			before, progressed = backlog, time.Now()
		}
		if alone = alone || time.Since(progressed) > patience; alone {
			if traces, err := a.Auditor.Pass(ctx, store.Import); err != nil {
				return err
			} else if traces > 0 {
				continue
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollGap):
		}
	}
}

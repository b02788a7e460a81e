package app

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store"
)

// scopeOldRuns gives the runs of format 1 their environment, version, team and labels, in the background.
// It is no new audit, so their prices and findings stay as they were.
func (a *App) scopeOldRuns(context.Context) error {
	a.background(func(ctx context.Context) {
		scoped := 0
		for upTo := uint32(math.MaxUint32); ctx.Err() == nil; {
			rows, err := a.Store.UnscopedRuns(ctx, upTo)
			if err == nil && len(rows) > 0 {
				err = a.addScopes(ctx, rows)
			}
			if err != nil && ctx.Err() == nil {
				a.log.Warn("older runs have not all got their scope; the next start goes on with them", "error", err)
			}
			if err != nil || len(rows) == 0 {
				break
			}
			scoped += len(rows)
			upTo = slices.MinFunc(rows, func(x, y store.Row) int { return cmp.Compare(x.Anchor, y.Anchor) }).Anchor
		}
		if scoped > 0 {
			a.log.Info("read the scope of older runs from their evidence", "runs", scoped)
		}
	})
	return nil
}

func (a *App) addScopes(ctx context.Context, rows []store.Row) error {
	traces, byTrace := make([]evidence.TraceID, len(rows)), map[evidence.TraceID]*store.Row{}
	for i := range rows {
		traces[i], _ = evidence.ParseTraceID(rows[i].Run.ID)
		byTrace[traces[i]] = &rows[i]
	}
	err := a.Store.EachEvidence(ctx, traces, func(records []evidence.Record) error {
		if len(records) > 0 {
			r := byTrace[records[0].Trace].Run
			found, cut := audit.ScopeOf(records, r.Service, a.Config.Naming)
			r.User, r.Tags, r.TagsCut = cmp.Or(r.User, found.User), found.Tags, cut
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Of two equal versions the later insert wins, and any new audit has a higher one.
	return a.Store.WriteRuns(ctx, rows)
}

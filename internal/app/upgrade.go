package app

import (
	"cmp"
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store"
)

// upgradeRuns brings the rows of an earlier release to this one's format, before anything reads or audits.
// Pages read either format, so on a full disk serve starts, and the upgrade goes on once there is room.
func (a *App) upgradeRuns(ctx context.Context) error {
	const reportGap = 2 * time.Second
	var reported time.Time
	upgrade := store.Upgrade{Amend: a.addScopes, Progress: func(done, all, damaged uint64) {
		switch {
		case done == all && damaged > 0:
			a.log.Warn("some stored runs are damaged and were not upgraded; retrylens reaudit restores those that have their evidence", "runs", damaged)
		case done == all:
			a.log.Info("the stored runs are upgraded", "runs", all)
		case time.Since(reported) > reportGap:
			reported = time.Now()
			a.log.Info("upgrading the stored runs; it is safe to interrupt", "done", done, "of", all)
		}
	}}
	return a.despiteFullDisk(ctx, "upgrade the stored runs", func(ctx context.Context) error { return a.Store.UpgradeRuns(ctx, upgrade) })
}

// addScopes gives runs the environment, version, team and labels that their evidence shows, if they still have it.
func (a *App) addScopes(ctx context.Context, rows []store.Row) error {
	traces, byTrace := make([]evidence.TraceID, len(rows)), map[evidence.TraceID]*store.Row{}
	for i := range rows {
		traces[i], _ = evidence.ParseTraceID(rows[i].Run.ID)
		byTrace[traces[i]] = &rows[i]
	}
	return a.Store.EachEvidence(ctx, traces, func(records []evidence.Record) error {
		if len(records) > 0 {
			r := byTrace[records[0].Trace].Run
			found, cut := audit.ScopeOf(records, r.Service, a.Config.Naming)
			r.User, r.Tags, r.TagsCut = cmp.Or(r.User, found.User), found.Tags, cut
		}
		return nil
	})
}

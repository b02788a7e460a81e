package auditor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/intake/scrub"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// auditBatch reads the jobs' evidence, audits it, and takes the runs through the stages.
func (l *lane) auditBatch(ctx context.Context, jobs []job) error {
	l.recall(jobs)
	var pieces, stored []store.Piece
	parcels := make(map[store.PieceKey][]parcel.Parcel, len(jobs))
	for _, j := range jobs {
		if j.last == nil {
			pieces = append(pieces, j.pieces...)
		}
		for _, piece := range store.Readable(j.pieces) {
			if fresh := l.fresh.of(&piece); len(fresh) > 0 {
				parcels[piece.Key()] = fresh
			} else {
				stored = append(stored, piece)
			}
		}
	}
	read, err := l.store.ReadParcels(ctx, stored)
	if err != nil {
		return err
	}
	maps.Copy(parcels, read)
	headers, err := l.store.RowHeaders(ctx, pieces)
	if err != nil {
		return err
	}
	batch := &Batch{Cause: jobs[0].cause, Settings: l.settings, revision: l.revision.Number, began: time.Now(), earlier: headers, filed: map[string]store.Filed{}}
	for _, j := range jobs {
		if j.last != nil && len(j.last.headers) > 0 {
			headers[j.trace.String()], batch.filed[j.trace.String()] = j.last.headers, j.last.filed
		}
	}
	if batch.Rows, err = l.auditAll(ctx, *batch, slices.Clone(jobs), parcels); err != nil {
		return err
	}
	for i := 0; i < len(l.Stages) && len(batch.Rows) > 0; i++ {
		stage := l.Stages[i]
		if err := l.watch(ctx, func(ctx context.Context, _ func()) error { return stage.Process(ctx, batch) }); err != nil {
			return fmt.Errorf("%s failed: %w", stage.Name, err)
		}
	}
	l.remember(jobs, batch)
	cut := slices.DeleteFunc(batch.Runs(), func(r *run.Run) bool { return !r.Cut })
	for i := range jobs {
		jobs[i].audited, jobs[i].cut = true, slices.ContainsFunc(cut, func(r *run.Run) bool { return r.ID == jobs[i].trace.String() })
	}
	return nil
}

// auditAll knows which run it is at, so one that crashes or never ends is set aside with no search.
func (a *Auditor) auditAll(ctx context.Context, batch Batch, jobs []job, parcels map[store.PieceKey][]parcel.Parcel) ([]store.Row, error) {
	audited := make(chan []store.Row, len(jobs))
	err := a.watch(ctx, func(ctx context.Context, progress func()) error {
		var opener parcel.Opener
		var whole []parcel.Parcel
		for i := 0; i < len(jobs) && ctx.Err() == nil; i++ {
			j := jobs[i]
			whole = whole[:0]
			for i := range j.pieces {
				whole = append(whole, parcels[j.pieces[i].Key()]...)
			}
			trace := opener.Open(whole)
			trace.Cut = trace.Cut || len(store.Readable(j.pieces)) < len(j.pieces)
			audited <- a.rowsOf(&batch, j, trace)
			progress()
		}
		return ctx.Err()
	})
	done := len(audited)
	rows := make([]store.Row, 0, len(jobs))
	for range done {
		rows = append(rows, <-audited...)
	}
	if done == len(jobs) {
		return rows, nil
	}
	if ctx.Err() != nil || jobs[done].aside != "" {
		return nil, err
	}
	rest := slices.Clone(jobs[done:])
	rest[0].aside = "its audit failed: " + err.Error()
	if _, stuck := errors.AsType[stuckError](err); stuck {
		a.endless.Store(rest[0].trace, rest[0].aside)
	}
	others, err := a.auditAll(ctx, batch, rest, parcels)
	return append(rows, others...), err
}

// rowsOf audits a trace and returns what replaces its earlier rows, if anything should.
func (a *Auditor) rowsOf(batch *Batch, j job, trace *parcel.Trace) []store.Row {
	earlier := batch.earlier[j.trace.String()]
	if len(trace.Records) == 0 || len(earlier) > 0 && isFrozen(trace, earlier[0]) {
		return nil
	}
	row := a.auditTrace(batch.Settings, j, trace)
	if len(earlier) == 0 && !row.Run.IsRun() && len(row.Run.BreakerEvents) == 0 && row.SetAside == "" {
		return nil
	}
	row.Version, row.Arrived = store.Version(batch.revision, len(trace.Records)), trace.Arrived
	row.HadNoCases = j.last != nil && !j.last.hasCases
	if len(earlier) == 0 {
		oldest := slices.IndexFunc(j.pieces, func(p store.Piece) bool { return !p.Arrived.Before(trace.Arrived) })
		row.Anchor, row.Found, row.Imported = j.pieces[max(oldest, 0)].Anchor, batch.began, j.cause == store.Import
		return []store.Row{row}
	}
	row.Anchor, row.Found, row.Imported = earlier[0].Anchor, earlier[0].Found, earlier[0].Imported
	if trace.Cut {
		// Which records fill a cut run can vary, and so can their number.
		row.Version = max(row.Version, earlier[0].Version)
	}
	var rows []store.Row
	for _, twin := range earlier[1:] {
		twin.Version++
		rows = append(rows, store.Row{RowHeader: twin, Run: stub(row.Run)})
	}
	return append(rows, row)
}

// isFrozen reports whether some of the evidence behind a row has expired. An audit of the
// rest would replace true figures with lower ones.
func isFrozen(trace *parcel.Trace, row store.RowHeader) bool {
	return trace.Arrived.After(row.Arrived) || !trace.Cut && len(trace.Records) < row.Evidence()
}

func (a *Auditor) auditTrace(settings audit.Settings, j job, trace *parcel.Trace) store.Row {
	if j.aside != "" {
		reason := scrub.Text(j.aside)
		a.log.Error("a run is set aside", "run", j.trace, "reason", reason)
		return store.Row{Run: stub(identify(trace)), SetAside: reason}
	}
	audited := a.Audit(trace.Records, settings)
	audited.Cut = audited.Cut || trace.Cut
	return store.Row{Run: audited}
}

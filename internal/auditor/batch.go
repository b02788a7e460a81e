package auditor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/intake/parcel"
	"github.com/retrylens/retrylens/internal/intake/scrub"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

func (a *Auditor) auditBatch(ctx context.Context, jobs []job) error {
	var pieces, stored []store.Piece
	parcels := make(map[store.PieceKey][]parcel.Parcel, len(jobs))
	for _, j := range jobs {
		pieces = append(pieces, j.pieces...)
		for _, piece := range store.Readable(j.pieces) {
			if fresh := a.fresh.of(&piece); fresh != nil {
				parcels[piece.Key()] = fresh
			} else {
				stored = append(stored, piece)
			}
		}
	}
	read, err := a.store.ReadParcels(ctx, stored)
	if err != nil {
		return err
	}
	maps.Copy(parcels, read)
	headers, err := a.store.RowHeaders(ctx, pieces)
	if err != nil {
		return err
	}
	batch := &Batch{Cause: jobs[0].cause, Settings: a.settings}
	var opener parcel.Opener
	var whole []parcel.Parcel
	for _, j := range jobs {
		whole = whole[:0]
		for i := range j.pieces {
			whole = append(whole, parcels[j.pieces[i].Key()]...)
		}
		trace := opener.Open(whole)
		trace.Cut = trace.Cut || len(store.Readable(j.pieces)) < len(j.pieces)
		batch.Rows = append(batch.Rows, a.rowsOf(j, trace, headers[j.trace.String()])...)
	}
	if len(batch.Rows) == 0 {
		return nil
	}
	if err := a.runHooks(ctx, a.Stages, batch); err != nil {
		return err
	}
	if err := a.write(ctx, batch.Rows); err != nil {
		return err
	}
	return a.runHooks(ctx, a.Observers, batch)
}

// rowsOf audits a trace and returns what replaces its earlier rows, if anything should.
func (a *Auditor) rowsOf(j job, trace *parcel.Trace, earlier []store.RowHeader) []store.Row {
	if len(trace.Records) == 0 || len(earlier) > 0 && isFrozen(trace, earlier[0]) {
		return nil
	}
	row := a.auditTrace(j, trace)
	if len(earlier) == 0 && !row.Run.IsRun() && len(row.Run.BreakerEvents) == 0 && row.SetAside == "" {
		return nil
	}
	row.Version, row.Arrived = store.Version(a.revision.Number, len(trace.Records)), trace.Arrived
	if len(earlier) == 0 {
		oldest := slices.IndexFunc(j.pieces, func(p store.Piece) bool { return !p.Arrived.Before(trace.Arrived) })
		row.Anchor, row.Found, row.Imported = j.pieces[max(oldest, 0)].Anchor, time.Now(), j.cause == store.Import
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

func (a *Auditor) auditTrace(j job, trace *parcel.Trace) (row store.Row) {
	if j.fatal {
		return a.setAside(identify(trace), "its audit ended the process")
	}
	defer func() {
		if crash := recover(); crash != nil {
			row = a.setAside(identify(trace), fmt.Sprint(crash), "stack", string(debug.Stack()))
		}
	}()
	row.Run = a.Audit(trace.Records, a.settings)
	row.Run.Cut = row.Run.Cut || trace.Cut
	return row
}

func (a *Auditor) setAside(r *run.Run, reason string, details ...any) store.Row {
	reason = scrub.Text(reason)
	a.log.Error("a run is set aside", append([]any{"run", r.ID, "reason", reason}, details...)...)
	return store.Row{Run: stub(r), SetAside: reason}
}

// write sets aside a run that the table cannot hold, as it would block all others for good.
func (a *Auditor) write(ctx context.Context, rows []store.Row) error {
	err := a.store.WriteRuns(ctx, rows)
	switch {
	case !errors.Is(err, store.ErrUnstorable):
		return err
	case len(rows) > 1:
		return errors.Join(a.write(ctx, rows[:len(rows)/2]), a.write(ctx, rows[len(rows)/2:]))
	}
	aside := a.setAside(rows[0].Run, err.Error())
	rows[0].Run, rows[0].SetAside = aside.Run, aside.SetAside
	return a.store.WriteRuns(ctx, rows)
}

// runHooks skips a hook that panics, since it would do so again on every repeat.
func (a *Auditor) runHooks(ctx context.Context, hooks []Hook, batch *Batch) (err error) {
	for i := 0; i < len(hooks) && err == nil; i++ {
		func() {
			defer func() {
				if crash := recover(); crash != nil {
					a.log.Error("a step after the audit crashed and was skipped", "reason", crash, "stack", string(debug.Stack()))
				}
			}()
			err = hooks[i](ctx, batch)
		}()
	}
	return err
}

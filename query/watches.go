package query

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/bill"
)

// OverdueCases returns the cases that have waited for a person since before a time: the open ones that the
// watch has not alerted on, and all that have grown, which wait from their run's last audit.
func (r *Reader) OverdueCases(ctx context.Context, watch *alert.Trigger, before time.Time) ([]Case, error) {
	w := &where{}
	w.add(caseIsQueued + " AND drill = ''")
	w.in(watch.Scope, caseScope)
	w.addIfSet("tool = ?", watch.Target)
	w.within("opened", Range{To: before})
	w.add("grown OR id NOT IN (SELECT case_id FROM alerts WHERE trigger = ?)", watch.ID)
	w.add(`(run_id, grown) NOT IN (SELECT id, arrayJoin(if(imported, [0, 1], [1])) FROM runs
		WHERE (imported OR audited > toDateTime(?)) AND id IN (SELECT run_id FROM cases))`, max(before.Unix(), 0))
	return r.cases(ctx, w.String()+"ORDER BY opened LIMIT 5000", w.args...)
}

// GrownCases returns the decided cases of some runs that later evidence has put in doubt again.
func (r *Reader) GrownCases(ctx context.Context, runs []string) ([]Case, error) {
	return r.cases(ctx, "WHERE grown AND run_id IN ?", runs)
}

// LastSign is when a service was last heard from.
type LastSign struct {
	Service, RunID string
	At             time.Time
}

// LastSigns returns the services that sent live evidence since a time.
func (r *Reader) LastSigns(ctx context.Context, service string, since time.Time) ([]LastSign, error) {
	w := &where{}
	w.add("is_run AND "+alerting+" AND audited >= toDateTime(?)", max(since.Unix(), 0))
	w.addIfSet("service = ?", service)
	w.inPickedScope(ctx)
	// A long run is heard from until its end. That is by the agent's clock, so our own bounds it.
	// Older versions of a row show no later sign, which spares FINAL.
	return collect(ctx, r, `SELECT service, argMax(id, heard), max(heard) AS last FROM (
			SELECT service, id, greatest(found, least(start + toIntervalNanosecond(duration_ns), toDateTime64(audited, 9, 'UTC'))) AS heard
			FROM runs`+w.String()+`) GROUP BY service HAVING last >= toDateTime(?)`, append(w.args, max(since.Unix(), 0)),
		func(s *LastSign) []any { return []any{&s.Service, &s.RunID, &s.At} })
}

// BillRows sets the bills of a range against the runs, model by model and day by day.
func (r *Reader) BillRows(ctx context.Context, within Range) ([]bill.Row, error) {
	bills, err := r.reconcile(ctx, BillFilter{Range: within})
	if err != nil {
		return nil, err
	}
	return bills.Rows, nil
}

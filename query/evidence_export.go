package query

import (
	"context"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store"
)

// runsPerRead is small, since one run's evidence can be large.
const runsPerRead = 50

// EachEvidence visits what is still stored of each run that meets f, with every revision.
func (r *Reader) EachEvidence(ctx context.Context, f RunFilter, visit func([]evidence.Record) error) error {
	stored := &store.Store{Conn: r.conn}
	for p := (Paging{Limit: runsPerRead}); ; {
		list, err := r.Runs(ctx, f, p)
		if err != nil || len(list.Runs) == 0 {
			return err
		}
		ids := make([]evidence.TraceID, len(list.Runs))
		for i := range ids {
			ids[i], _ = evidence.ParseTraceID(list.Runs[i].ID)
		}
		if err := stored.EachEvidence(ctx, ids, visit); err != nil {
			return err
		}
		if p.Cursor = list.Next; p.Cursor == "" {
			return nil
		}
	}
}

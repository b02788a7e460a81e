package auditor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

var errTooManySummaries = errors.New("these runs bear on more summaries than one batch may read")

// review is what CheckAcrossRuns leaves for FileSummaries.
type review struct {
	*crossrun.Review
	// rows has one for each run, and so leaves out the emptied rows of twins.
	rows     map[string]*store.Row
	reader   *store.SummaryReader
	entries  map[string]crossrun.Entry
	outdated []string
}

func (a *Auditor) archive(ctx context.Context, r *review) crossrun.Archive {
	return crossrun.Archive{
		Nearest: func(wants []crossrun.Want) (map[crossrun.Key][]*crossrun.Summary, error) {
			return r.reader.Nearest(ctx, wants)
		},
		Sharing: func(keys []crossrun.Key) (map[crossrun.Key][]*crossrun.Summary, error) {
			return r.reader.Sharing(ctx, keys, slices.Collect(maps.Keys(r.rows)))
		},
		FirstSuccesses: func(gaps []crossrun.Gap) ([]crossrun.Success, error) {
			return a.store.FirstSuccesses(ctx, gaps, slices.Collect(maps.Keys(r.rows)))
		},
	}
}

// CheckAcrossRuns is the stage that adds to a batch's runs what they show among the stored ones.
func (a *Auditor) CheckAcrossRuns(ctx context.Context, batch *Batch) error {
	r := &review{rows: make(map[string]*store.Row, len(batch.Rows)), reader: a.store.NewSummaryReader()}
	for i := range batch.Rows {
		r.rows[batch.Rows[i].Run.ID] = &batch.Rows[i]
	}
	batch.filings = a.filings.Load()
	var runs []*run.Run
	var known []store.Row
	for id, row := range r.rows {
		_, remembered := batch.filed[id]
		if runs = append(runs, row.Run); len(batch.earlier[id]) > 0 && !remembered {
			known = append(known, *row)
		}
	}
	filed, err := a.store.Filed(ctx, known)
	if err != nil {
		return err
	}
	maps.Copy(batch.filed, filed)
	// What a run no longer says can outdate others too.
	var wants []crossrun.Want
	for _, filed := range batch.filed {
		wants = append(wants, filed.Wants()...)
	}
	r.Review = crossrun.NewReview(runs)
	if err := r.Read(a.archive(ctx, r), wants...); err != nil {
		return err
	}
	// Half the batch may fit. A single run makes do with the nearest.
	if r.reader.Cut && len(runs) > 1 {
		return errTooManySummaries
	}
	r.outdated, batch.review = r.Apply(), r
	r.entries = r.Entries()
	for id, row := range r.rows {
		row.Unfiled = r.entries[id].Unfiled
	}
	return nil
}

// FileSummaries is the stage that stores the summaries of written runs, and asks for a new audit of the
// stored runs that they outdate. That audit changes no summary, so it does not spread in turn.
func (a *Auditor) FileSummaries(ctx context.Context, batch *Batch) error {
	r := batch.review
	var filing store.Filing
	for id, row := range r.rows {
		filed, err := filing.Replace(row, batch.filed[id], r.entries[id])
		if err != nil {
			return err
		}
		batch.filed[id] = filed
	}
	// Without new evidence or a changed summary, the batch has told the others nothing new.
	if batch.Cause == store.Reaudit && filing.IsEmpty() {
		r.outdated = nil
	}
	// The touch goes first: once the summaries are filed, a repeat of this stage sees no change.
	if err := a.touch(ctx, r.outdated); err != nil {
		return err
	}
	defer a.filings.Add(1)
	return a.store.File(ctx, &filing)
}

// RecheckAmongReplicas is the stage that mends what two replicas, or two lanes, conclude from batches that they audit
// at once. Neither sees the other's, but whichever is filed last sees both afterwards.
func (a *Auditor) RecheckAmongReplicas(ctx context.Context, batch *Batch) error {
	if a.Share().Of > 1 {
		if err := a.store.TouchTwins(ctx, batch.Runs()); err != nil {
			return err
		}
	} else if a.filings.Load() == batch.filings+1 {
		return nil
	}
	r := batch.review
	outdated, err := r.Recheck(a.archive(ctx, r))
	if err != nil {
		return err
	}
	// Another replica may have taken the first touch before the summaries were filed.
	return a.touch(ctx, append(outdated, r.outdated...))
}

func (a *Auditor) touch(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	traces := make([]evidence.TraceID, len(ids))
	for i, id := range ids {
		traces[i], _ = evidence.ParseTraceID(id) // The audit wrote it.
	}
	defer a.Wake()
	return a.store.WriteTouches(ctx, store.NewTouch(store.Reaudit, time.Now(), traces))
}

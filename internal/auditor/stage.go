package auditor

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// Batch is some runs that were audited together.
type Batch struct {
	Cause    store.Cause
	Settings audit.Settings
	// Rows also holds traces that are no runs, and runs that were set aside.
	Rows []store.Row

	revision uint32
	began    time.Time
	// earlier holds the rows that these replace, by run.
	earlier map[string][]store.RowHeader
	// filed holds where the summaries of runs are: at first of those that the lane remembers, and in the end of all.
	filed  map[string]store.Filed
	review *review
	// filings is the auditor's count before the batch was checked across runs.
	filings int64
}

// Runs returns the rows' runs.
func (b *Batch) Runs() []*run.Run {
	runs := make([]*run.Run, len(b.Rows))
	for i := range b.Rows {
		runs[i] = b.Rows[i].Run
	}
	return runs
}

// Stage is a step that every batch goes through. After an error the runs are audited again, so it must be safe to repeat.
type Stage interface {
	Process(context.Context, *Batch) error
}

// StageFunc makes a function a Stage.
type StageFunc func(context.Context, *Batch) error

// Process calls f.
func (f StageFunc) Process(ctx context.Context, batch *Batch) error { return f(ctx, batch) }

// NamedStage has the name by which users are told that it failed.
type NamedStage struct {
	Name string
	Stage
}

// WriteRuns is the stage that replaces the runs' rows. Those before it may amend the runs.
func (a *Auditor) WriteRuns(ctx context.Context, batch *Batch) error {
	return a.store.WriteRuns(ctx, batch.Rows)
}

package capture

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/evidence"
)

const (
	// A model request waits for the audit of its run, so a run's records are taken in parts of this many.
	recordsPerAudit = 2000
	recentFor       = 10 * time.Minute
)

// recentRuns holds the records of the runs that may go on. A gate sees only model requests, and learns
// of a tool's retries, re-asks and the model's repeats from their audits. A nil one has no budget on those.
type recentRuns struct {
	settings audit.Settings

	mu      sync.Mutex
	traces  map[evidence.TraceID]*part
	changed map[*part]bool
}

type part struct {
	records []evidence.Record
	last    time.Time
}

func newRecentRuns(options Options) *recentRuns {
	if !slices.ContainsFunc(options.Budgets, func(b budget.Budget) bool { return b.Metric != budget.Cost }) {
		return nil
	}
	return &recentRuns{settings: options.Audit, traces: map[evidence.TraceID]*part{}, changed: map[*part]bool{}}
}

func (r *recentRuns) add(record *evidence.Record) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.traces[record.Trace]
	if p == nil || len(p.records) == recordsPerAudit {
		p = &part{}
		r.traces[record.Trace] = p
	}
	p.records, p.last, r.changed[p] = append(p.records, *record), time.Now(), true
}

func (r *recentRuns) audit(gate *enforce.Gate) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for p := range r.changed {
		audited := audit.Run(p.records, r.settings)
		// To the gate each part is a run of its own, or a later one would take the place of an earlier.
		audited.ID += p.records[0].ID.String()
		gate.Audited(audited)
	}
	clear(r.changed)
}

func (r *recentRuns) forget(now time.Time) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.traces, func(_ evidence.TraceID, p *part) bool { return now.Sub(p.last) > recentFor })
}

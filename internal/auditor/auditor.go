// Package auditor audits touched runs and replaces their rows. Every step can be repeated,
// and touches are marked done last, so a crash only repeats work.
package auditor

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

const (
	// passTraces and batchBytes bound a pass's duration and a batch's memory. A larger batch costs more in
	// garbage collection than it saves in statements.
	passTraces = 5000
	batchBytes = 28 << 20
	// auditedBytes is about what a record adds to a run in memory.
	auditedBytes = 500
	// passTimeout ends a pass on a connection that has gone silent.
	passTimeout = 5 * time.Minute
	// searchPerPass is how long a pass goes on with touches that are tried alone, before live ones have their turn again.
	searchPerPass = time.Second
)

// Auditor is the loop. Set its exported fields before it runs.
type Auditor struct {
	// Settings loads the current settings. It is called whenever the store's revision has moved.
	Settings func(context.Context, store.Revision) (audit.Settings, error)
	// Stages take each batch in turn, before its touches are done. One of them must be WriteRuns.
	// Each lane has a batch, so a stage can run twice at once.
	Stages []NamedStage
	// Share says which touches are this process's.
	Share func() store.Share
	// Hurried reports whether something waits on audits, such as a budget, so that no run may rest long.
	Hurried func(context.Context) bool
	// Audit is audit.Run.
	Audit func([]evidence.Record, audit.Settings) *run.Run

	store   *store.Store
	log     *slog.Logger
	fresh   freshEvidence
	started time.Time
	// patience is how long a stage or the audit of one run may take, and pause how long a run rests after an error.
	patience, pause time.Duration
	health          health

	smallLane, largeLane *lane
	rests                rests
	// trying is held by each lane's turn, and alone by a turn with a touch that is tried alone.
	trying sync.RWMutex
	// filings counts the batches that were filed, and lastLarge is when one of large runs was last seen, in Unix nanoseconds.
	filings, lastLarge atomic.Int64
	// lastWatched is in Unix nanoseconds too.
	lastWatched atomic.Int64
	// endless holds why runs were set aside whose audit is still running, lest their next evidence start another.
	endless sync.Map
}

// New returns an auditor with no prices, tools or stages.
func New(s *store.Store, log *slog.Logger) *Auditor {
	a := &Auditor{
		Settings: func(context.Context, store.Revision) (audit.Settings, error) { return audit.Settings{}, nil },
		Share:    func() store.Share { return store.Share{} },
		Hurried:  func(context.Context) bool { return false },
		Audit:    audit.Run,
		store:    s, log: log, started: time.Now(), patience: time.Minute, pause: time.Second,
	}
	a.smallLane, a.largeLane, a.rests.runs = newLane(a, false), newLane(a, true), map[evidence.TraceID]rest{}
	a.health.failures = map[bool]string{}
	return a
}

// Wake makes the loop look for touches.
func (a *Auditor) Wake() { signal(a.smallLane.wake) }

// Watched says that someone looks at the runs, so that a trickle's passes stay close for a while.
func (a *Auditor) Watched() {
	wasWatched := a.isWatched()
	if a.lastWatched.Store(time.Now().UnixNano()); !wasWatched {
		signal(a.smallLane.alarm)
	}
}

func (a *Auditor) isWatched() bool {
	return time.Since(time.Unix(0, a.lastWatched.Load())) < watchedFor
}

// Committed tells the auditor of a commit. It keeps the parcels for a while, which spares reading them back.
func (a *Auditor) Committed(touch store.Touch, parcels []parcel.Parcel) {
	a.fresh.keep(touch, parcels)
	a.Wake()
}

// Reaudit starts a new settings revision and audits the runs again that meet a condition
// on the runs table. Call it after storing a change that Settings will load.
func (a *Auditor) Reaudit(ctx context.Context, condition string, args ...any) (int, error) {
	defer a.Wake()
	if err := a.store.Revise(ctx); err != nil {
		return 0, err
	}
	return a.store.TouchRuns(ctx, store.Reaudit, condition, args...)
}

// Run audits until ctx ends.
func (a *Auditor) Run(ctx context.Context) {
	var large sync.WaitGroup
	large.Go(func() { a.largeLane.run(ctx) })
	a.smallLane.run(ctx)
	large.Wait()
}

// Pass works through the next due touches of cause from or later, in one lane after the other, and counts their traces.
func (a *Auditor) Pass(ctx context.Context, from store.Cause) (traces int, err error) {
	small, err := a.smallLane.pass(ctx, from)
	if err != nil || !small.besideLarge {
		return small.traces, err
	}
	large, err := a.largeLane.pass(ctx, from)
	return small.traces + large.traces, err
}

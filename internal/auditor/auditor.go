// Package auditor audits touched runs and replaces their rows. Every step can be repeated,
// and touches are marked done last, so a crash only repeats work.
package auditor

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

const (
	// A pass costs a round of queries however few spans it finds, so passes begin this far apart:
	// the further, the longer they take.
	passGap, longestPassGap = 400 * time.Millisecond, 1200 * time.Millisecond
	gapPerPassTime          = 6
	// pollGap is how soon an idle auditor sees touches that it was not told of.
	pollGap = 2 * time.Second
	// passTraces and batchBytes bound a pass's duration and a batch's memory.
	passTraces = 5000
	batchBytes = 80 << 20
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
	Stages []NamedStage
	// Share says which touches are this process's.
	Share func() store.Share
	// Audit is audit.Run.
	Audit func([]evidence.Record, audit.Settings) *run.Run

	store   *store.Store
	log     *slog.Logger
	wake    chan struct{}
	fresh   freshEvidence
	started time.Time
	// patience is how long a stage or the audit of one run may take, and pause how long a run rests after an error.
	patience, pause time.Duration
	health          health

	// passing guards what follows.
	passing  sync.Mutex
	revision *store.Revision
	settings audit.Settings
	resting  map[evidence.TraceID]rest
	charged  map[uint64]bool
	// errors counts the failures of runs that were tried alone, and blocked is why one could not be set aside.
	errors    map[evidence.TraceID]int
	blocked   error
	blockedAt time.Time
	// endless holds the runs whose audit is still running, lest their next evidence start another.
	endless map[evidence.TraceID]string
}

// New returns an auditor with no prices, tools or stages.
func New(s *store.Store, log *slog.Logger) *Auditor {
	return &Auditor{
		Settings: func(context.Context, store.Revision) (audit.Settings, error) { return audit.Settings{}, nil },
		Share:    func() store.Share { return store.Share{} },
		Audit:    audit.Run,
		store:    s, log: log, wake: make(chan struct{}, 1), started: time.Now(), patience: time.Minute, pause: time.Second,
		resting: map[evidence.TraceID]rest{}, charged: map[uint64]bool{}, errors: map[evidence.TraceID]int{}, endless: map[evidence.TraceID]string{},
	}
}

// Wake makes the loop look for touches now.
func (a *Auditor) Wake() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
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
	waits := backoff.NewExponentialBackOff()
	waits.MaxInterval = 10 * time.Second
	for ctx.Err() == nil {
		began := time.Now()
		traces, err := a.Pass(ctx, store.Live)
		switch {
		case err != nil && ctx.Err() == nil:
			a.log.Error("the audit failed and will be repeated", "error", err)
			sleep(ctx, waits.NextBackOff(), nil)
			continue
		case traces == 0:
			sleep(ctx, pollGap, a.wake)
		case traces < passTraces:
			took := time.Since(began)
			sleep(ctx, min(max(gapPerPassTime*took, passGap), longestPassGap)-took, nil)
		}
		waits.Reset()
	}
}

func sleep(ctx context.Context, duration time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(duration):
	}
}

package auditor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// One run must not stop the others, so one that does harm is searched for and set aside. The search
// goes through the queue: a part of the runs becomes a touch that is tried alone, in turn with live ones.
const (
	// fatalTries means that a touch has twice been tried alone by a process that then ended.
	// A stack overflow or exhausted memory cannot be recovered from.
	fatalTries = store.AloneTries + 2
	// Each step of a search for such a run costs a restart, so it halves four times at once.
	partsAfterCrash = 16
	// An error may pass, so a run must meet it this often, some time apart.
	errorsToSetAside = 3
	// longerPause, in pauses, is for a run that cannot even be set aside, where the fault is not its own.
	longerPause  = 10
	probeTimeout = 10 * time.Second
)

// charge records a try of the touches that may take this process down, as they may have an earlier one.
func (l *lane) charge(ctx context.Context, touches []store.Touch) error {
	var tried []store.Touch
	for _, touch := range touches {
		inherited := touch.Due.Before(l.started) || touch.Tries >= store.AloneTries
		if inherited && !l.charged[touch.ID] && touch.Tries < fatalTries {
			l.charged[touch.ID] = true
			touch.Tries++
			tried = append(tried, touch)
		}
	}
	if len(tried) == 0 {
		return nil
	}
	return l.store.WriteTouches(ctx, tried...)
}

// split queues the jobs again, as so many touches that are each tried alone.
func (l *lane) split(ctx context.Context, jobs []job, parts int, wait time.Duration) error {
	var touches []store.Touch
	for part := range slices.Chunk(jobs, max((len(jobs)+parts-1)/parts, 1)) {
		for _, batch := range batches(part) {
			touch := store.NewTouch(batch[0].cause, time.Now().Add(wait), nil)
			touch.Tries, touch.Large = store.AloneTries, l.large
			touch.Arrived = slices.MinFunc(batch, func(x, y job) int { return x.asked.Compare(y.asked) }).asked
			for _, j := range batch {
				touch.Pieces = append(touch.Pieces, store.Piece{Trace: j.trace})
			}
			touches = append(touches, touch)
		}
	}
	if len(touches) == 0 {
		return nil
	}
	defer l.wakeFor(touches[len(touches)-1])
	return l.store.WriteTouches(ctx, touches...)
}

// tryBatch audits a batch. If that fails though the database works, it takes the search for the run at fault one step on.
func (l *lane) tryBatch(ctx context.Context, jobs []job) error {
	failure := l.auditBatch(ctx, jobs)
	if failure == nil {
		for i := 0; i < len(jobs) && len(l.errors) > 0; i++ {
			delete(l.errors, jobs[i].trace)
		}
		return nil
	}
	probe, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if store.IsUnavailable(failure) || l.store.Probe(probe) != nil {
		return failure
	}
	if len(jobs) > 1 {
		l.log.Warn("a batch of runs failed, and is tried in halves", "runs", len(jobs), "error", failure)
		return l.split(ctx, jobs, 2, 0)
	}
	j := jobs[0]
	// A stage that took too long may only have waited for the database.
	_, panicked := errors.AsType[panicError](failure)
	switch l.errors[j.trace]++; {
	case j.aside != "":
		l.blocked, l.blockedAt = failure, time.Now()
		l.log.Error("a run cannot be set aside, and will be tried again", "run", j.trace, "error", failure)
		return l.split(ctx, jobs, 1, longerPause*l.pause)
	case panicked || errors.Is(failure, store.ErrUnstorable) || l.errors[j.trace] >= errorsToSetAside:
		j.aside = failure.Error()
		return l.tryBatch(ctx, []job{j})
	}
	return l.split(ctx, jobs, 1, l.pause)
}

type panicError struct{ value any }

func (e panicError) Error() string { return fmt.Sprint(e.value) }

// watch runs work until it returns, panics, or goes without calling progress for too long. Go cannot
// end a goroutine, so work that is stuck is left running and must share nothing with what follows.
func (a *Auditor) watch(ctx context.Context, work func(ctx context.Context, progress func()) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	patience, done := a.patience, make(chan error, 1)
	stuck := time.NewTimer(patience)
	defer stuck.Stop()
	go func() {
		defer func() {
			if crash := recover(); crash != nil {
				a.log.Error("the auditor crashed", "reason", crash, "stack", string(debug.Stack()))
				done <- panicError{crash}
			}
		}()
		done <- work(ctx, func() { stuck.Reset(patience) })
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-stuck.C:
		return stuckError(patience)
	}
}

type stuckError time.Duration

func (e stuckError) Error() string {
	return "it did not end within " + format.Duration(time.Duration(e))
}

// identify describes a trace without auditing it.
func identify(trace *parcel.Trace) *run.Run {
	first := slices.MinFunc(trace.Records, func(a, b evidence.Record) int { return cmp.Compare(a.Start, b.Start) })
	return &run.Run{
		ID: first.Trace.String(), Service: first.Origin.Service, Name: first.Name,
		Start: evidence.Time(first.Start), End: evidence.Time(first.End), Evidence: len(trace.Records),
	}
}

// stub keeps what identifies a run and none of its figures.
func stub(r *run.Run) *run.Run {
	return &run.Run{
		ID: r.ID, Service: r.Service, Name: r.Name, Start: r.Start, End: r.End, Evidence: r.Evidence,
		Outcome: run.Unfinished, Calls: []run.Call{}, Findings: []run.Finding{},
	}
}

package auditor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/parcel"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// A stack overflow or exhausted memory cannot be recovered from, and would end every restart
// too. So a touch that outlived a process counts its tries: a suspect is split into single
// traces, each tried alone, and the one that still never finishes is set aside.
const (
	suspectTries = 3
	fatalTries   = 5
)

func isSuspect(touch store.Touch) bool { return touch.Tries >= suspectTries }

// guard picks the touches to work on and records the try of those that an earlier process left.
func (a *Auditor) guard(ctx context.Context, touches []store.Touch) ([]store.Touch, error) {
	if at := slices.IndexFunc(touches, isSuspect); at >= 0 {
		touches = touches[at : at+1]
	}
	var tried []store.Touch
	for _, touch := range touches {
		inherited := touch.Due.Before(a.started) || isSuspect(touch)
		if inherited && !a.charged[touch.ID] && touch.Tries < fatalTries {
			a.charged[touch.ID] = true
			touch.Tries++
			tried = append(tried, touch)
		}
	}
	if len(tried) == 0 {
		return touches, nil
	}
	return touches, a.store.WriteTouches(ctx, tried...)
}

func (a *Auditor) isolate(ctx context.Context, jobs []job) error {
	touches := make([]store.Touch, len(jobs))
	for i, j := range jobs {
		touches[i] = store.NewTouch(j.cause, time.Now(), []evidence.TraceID{j.trace})
		touches[i].Tries = suspectTries
	}
	return a.store.WriteTouches(ctx, touches...)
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

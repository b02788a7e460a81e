package auditor

import (
	"context"
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store"
)

// prolongRest makes a rest outlast the test however busy the machine is, and returns how much was left of it.
func (r *rig) prolongRest(trace evidence.TraceID) time.Duration {
	resting := r.rests.runs[trace]
	left := time.Until(resting.until)
	resting.until = resting.until.Add(time.Hour)
	r.rests.runs[trace] = resting
	return left
}

// padded adds spans that are no calls under a run's root, which is its first record.
func padded(records []evidence.Record, count int) []evidence.Record {
	for i := range count {
		filler := evidence.Record{Trace: records[0].Trace, Kind: evidence.Span, Parent: records[0].ID, Origin: records[0].Origin, Start: records[0].Start, End: records[0].Start}
		binary.BigEndian.PutUint64(filler.ID[:], uint64(1<<40+i))
		records = append(records, filler)
	}
	return records
}

func TestAGrowingRunRestsUntilItsRootArrives(t *testing.T) {
	r := newRig(t)
	r.Hurried = func(context.Context) bool { return true }
	records := padded(r.spans(0, 1), 2000)
	send := func(records []evidence.Record) (audited int, waiting store.Waiting) {
		r.Committed(r.commitParcels(records, 0))
		rows := r.settle()
		waiting, err := r.store.Waiting(t.Context(), store.Live)
		r.must(err)
		return rows[0].Evidence(), waiting
	}
	send(records[3:])
	if left := r.prolongRest(records[0].Trace); left > hurriedRest || left < -time.Minute {
		t.Errorf("beside a budget it rests for %s", left)
	}
	for _, i := range []int{1, 2} {
		if audited, waiting := send(records[i : i+1]); audited != len(records)-3 || waiting != (store.Waiting{Resting: 1}) {
			t.Errorf("%d records are audited, with %+v", audited, waiting)
		}
	}
	if audited, _ := send(records[:1]); audited != len(records) {
		t.Errorf("with the root, %d of %d records are audited", audited, len(records))
	}
}

func TestAShortRunPassesALargeOneAndBothConcludeAsAtOnce(t *testing.T) {
	r := newRig(t)
	records := traces("rr")
	large, short := padded(traceOf(records, 1), largeRecords), traceOf(records, 0)
	// The large run has been checked, as the first to see a trip, when the short one comes that saw it earlier.
	passed := false
	r.addStage(1, func(ctx context.Context, batch *Batch) error {
		if passed || batch.Rows[0].Evidence() < largeRecords {
			return nil
		}
		r.commit(short, 0)
		done, err := r.smallLane.pass(ctx, store.Live)
		passed = done.traces == 1
		return err
	})
	r.commit(large, 0)
	if want := r.expectAsAtOnce(slices.Concat(short, large)); !passed || !slices.Contains(want, "0 trip") {
		t.Errorf("the short run passed: %v; it concludes %q", passed, want)
	}
}

func TestPassesAreFarApartOnlyWhereThatGathersExports(t *testing.T) {
	longPauses := func(next func(pause time.Duration) outcome, hurried bool) (count int, longest time.Duration) {
		var p pace
		var pause time.Duration
		for range 100 {
			if pause = p.pauseAfter(time.Now(), next(pause), hurried); pause > longestPassGap {
				count, longest = count+1, max(longest, pause.Round(time.Second/2))
			}
		}
		return count, longest
	}
	everySecond := func(pause time.Duration) outcome { return outcome{commits: max(int(pause/time.Second), 1)} }
	for name, c := range map[string]struct {
		next    func(pause time.Duration) outcome
		hurried bool
		count   int
		longest time.Duration
	}{
		"an export a second":     {next: everySecond, count: 96, longest: 10 * time.Second},
		"the same with a budget": {next: everySecond, hurried: true, count: 96, longest: 2500 * time.Millisecond},
		"a sender that waits":    {next: func(time.Duration) outcome { return outcome{commits: 1} }, count: 4, longest: 2500 * time.Millisecond},
		"a flood":                {next: func(time.Duration) outcome { return outcome{commits: 9, records: trickleRecords} }},
		"a large run beside it":  {next: func(time.Duration) outcome { return outcome{commits: 9, besideLarge: true} }},
	} {
		if count, longest := longPauses(c.next, c.hurried); count != c.count || longest != c.longest {
			t.Errorf("%s: %d long pauses in 100 passes, of up to %v; want %d of up to %v", name, count, longest, c.count, c.longest)
		}
	}
}

func TestOnlyTheFirstLookEndsAPause(t *testing.T) {
	a := New(nil, nil)
	for look, want := range []int{1, 0} {
		if a.Watched(); len(a.smallLane.alarm) != want || !a.isWatched() {
			t.Fatalf("look %d rang %d alarms, want %d", look+1, len(a.smallLane.alarm), want)
		}
		a.smallLane.alarm = make(chan struct{}, 1)
	}
}

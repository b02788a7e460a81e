package auditor

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/otlp/otlptest"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

func TestARunThatCrashesTheAuditIsSetAside(t *testing.T) {
	r := newRig(t)
	records := r.spans(0, 3)
	r.Audit = func(trace []evidence.Record, s audit.Settings) *run.Run {
		audited := audit.Run(trace, s)
		switch trace[0].Trace {
		case records[0].Trace:
			panic("index out of range")
		case records[otlptest.SpansPerRun].Trace:
			audited.Multiplication = math.NaN()
		}
		return audited
	}
	r.commit(records, 0)
	rows := r.settle()
	if len(rows) != 3 || rows[0].SetAside != "its audit failed: index out of range" || rows[0].Run.Service != "shop" ||
		!strings.Contains(rows[1].SetAside, "NaN") || rows[1].Run.IsRun() || !rows[2].Run.IsRun() {
		t.Fatalf("%+v", rows)
	}
	r.Audit = audit.Run
	_, err := r.Reaudit(t.Context(), "set_aside != ''")
	r.must(err)
	if rows := r.settle(); len(rows) != 3 || rows[0].SetAside != "" || !rows[0].Run.IsRun() {
		t.Errorf("after the repair: %+v", rows)
	}
}

// expectSetAside checks that of so many rows, exactly that of the trace is set aside, for that reason.
func (r *rig) expectSetAside(rows []store.Row, all int, trace evidence.TraceID, reason string) {
	r.t.Helper()
	if len(rows) != all {
		r.t.Errorf("%d rows, want %d", len(rows), all)
	}
	for _, row := range rows {
		if guilty := row.Run.ID == trace.String(); guilty && row.SetAside != reason || guilty == row.Run.IsRun() {
			r.t.Errorf("run %s: set aside for %q", row.Run.ID, row.SetAside)
		}
	}
}

func holds(batch *Batch, trace evidence.TraceID) bool {
	return slices.ContainsFunc(batch.Runs(), func(r *run.Run) bool { return r.ID == trace.String() && r.IsRun() })
}

func TestARunThatEndsTheProcessIsSetAside(t *testing.T) {
	r := newRig(t)
	records := r.spans(0, 20)
	r.commit(records, time.Second)
	// Each loop is a process, which dies where the audit cancels its context.
	deaths := 0
	for died := true; died && deaths < 20; {
		ctx, die := context.WithCancel(t.Context())
		process := newProcess(r.store)
		process.Audit = func(trace []evidence.Record, s audit.Settings) *run.Run {
			if trace[0].Trace == records[0].Trace {
				die()
			}
			return audit.Run(trace, s)
		}
		for traces := 1; traces > 0; {
			traces, _ = process.Pass(ctx, store.Live)
		}
		if died = ctx.Err() != nil; died {
			deaths++
		}
		die()
	}
	// Twice with all, once with a sixteenth, and twice alone.
	if deaths != 5 {
		t.Errorf("the process ended %d times", deaths)
	}
	r.expectSetAside(r.settle(), 20, records[0].Trace, "its audit ended the process")
}

func TestARunThatFailsAStageIsFoundByHalvingWhileLiveRunsKeepTheirTurn(t *testing.T) {
	r := newRig(t)
	records, live := r.spans(0, 16), r.spans(16, 1)
	guilty := records[5*otlptest.SpansPerRun].Trace
	var failed []int
	liveAfter := -1
	r.addStage(0, func(_ context.Context, batch *Batch) error {
		if holds(batch, live[0].Trace) {
			liveAfter = len(failed)
		}
		if !holds(batch, guilty) {
			return nil
		}
		if failed = append(failed, len(batch.Rows)); len(failed) == 2 {
			r.commit(live, 0)
		}
		return errors.New("the name is too long")
	})
	r.commit(records, 0)
	r.expectSetAside(r.settle(), 17, guilty, "testing failed: the name is too long")
	if !slices.Equal(failed, []int{16, 8, 4, 2, 1, 1, 1}) || liveAfter != 2 {
		t.Errorf("batches of %v failed, and the live run came after %d of them", failed, liveAfter)
	}
}

func TestARunOnWhichAStagePanicsIsSetAside(t *testing.T) {
	r := newRig(t)
	records := r.spans(0, 2)
	r.addStage(len(r.Stages), func(_ context.Context, batch *Batch) error {
		if holds(batch, records[0].Trace) {
			panic("nil map")
		}
		return nil
	})
	r.commit(records, 0)
	r.expectSetAside(r.settle(), 2, records[0].Trace, "testing failed: nil map")
}

func TestARunWhoseAuditNeverEndsIsSetAsideAndNotBegunAgain(t *testing.T) {
	r := newRig(t)
	records := r.spans(0, 3)
	guilty, begun := records[otlptest.SpansPerRun].Trace, make(chan struct{}, 10)
	r.Audit = func(trace []evidence.Record, s audit.Settings) *run.Run {
		if trace[0].Trace == guilty {
			begun <- struct{}{}
			<-t.Context().Done()
		}
		return audit.Run(trace, s)
	}
	// The stages wait for the database, which can be slow on a busy machine.
	r.patience = time.Second
	stages := r.Stages
	r.Stages = nil
	r.commit(records, 0)
	r.settle()
	r.patience, r.Stages = time.Minute, stages
	r.commit(records, 0)
	r.expectSetAside(r.settle(), 3, guilty, "its audit failed: it did not end within "+format.Duration(time.Second))
	if len(begun) != 1 {
		t.Errorf("its audit was begun %d times", len(begun))
	}
}

func TestAStageThatFailsEveryRunSetsNoneAsideAndIsReported(t *testing.T) {
	r := newRig(t)
	broken := errors.New("the settings are unreadable")
	r.addStage(0, func(context.Context, *Batch) error { return broken })
	r.commit(r.spans(0, 1), 2*time.Minute)
	for range errorsToSetAside {
		_, err := r.Pass(t.Context(), store.Live)
		r.must(err)
	}
	if health := r.Health(t.Context()); health.Behind < 2*time.Minute || health.Failure != "testing failed: the settings are unreadable" {
		t.Errorf("the audit's health is %+v", health)
	}
	broken = nil
	r.expectSetAside(r.settle(), 1, evidence.TraceID{}, "")
	if health := r.Health(t.Context()); health != (Health{}) {
		t.Errorf("%+v is still reported", health)
	}
}

func TestTouchesMadeInOneMillisecondAllWait(t *testing.T) {
	r, now := newRig(t), time.Now()
	touches := make([]store.Touch, 20_000)
	for i := range touches {
		touches[i] = store.NewTouch(store.Live, now, make([]evidence.TraceID, 1))
	}
	r.must(r.store.WriteTouches(t.Context(), touches...))
	// Another process happens on the first one's id.
	r.must(r.store.Conn.Exec(t.Context(), `INSERT INTO touches (id, writer, cause, records) SELECT ?, 1, 1, [0]`, touches[0].ID))
	r.must(r.store.FinishTouches(t.Context(), touches[:1]))
	if backlog, err := r.store.Backlog(t.Context(), store.Live); err != nil || backlog != 20_000 {
		t.Errorf("%d traces wait (%v)", backlog, err)
	}
}

package auditor

import (
	"context"
	"encoding/binary"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/otlp"
	"github.com/retrylens/retrylens/internal/otlp/otlptest"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

type rig struct {
	*Auditor
	t *testing.T
}

func newRig(t *testing.T) *rig {
	t.Helper()
	s, err := store.Open(t.Context(), enginetest.DSN(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return &rig{newProcess(s), t}
}

// newProcess returns an auditor that has just started, and that does not rest after an error.
func newProcess(s *store.Store) *Auditor {
	a := New(s, slog.New(slog.DiscardHandler))
	a.pause = 0
	for _, process := range []StageFunc{a.CheckAcrossRuns, a.WriteRuns, a.FileSummaries, a.RecheckAmongReplicas} {
		a.Stages = append(a.Stages, NamedStage{"a stage", process})
	}
	return a
}

func (r *rig) addStage(at int, process StageFunc) {
	r.Stages = slices.Insert(r.Stages, at, NamedStage{"testing", process})
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// spans returns healthy runs, each with its root first.
func (r *rig) spans(first, count int) []evidence.Record {
	var export otlp.Export
	r.must(export.DecodeProto(otlp.Traces, otlptest.Proto(otlptest.Runs(first, count))))
	return export.Records
}

func (r *rig) commit(records []evidence.Record, ago time.Duration) store.Touch {
	r.t.Helper()
	touch, _ := r.commitParcels(records, ago)
	return touch
}

func (r *rig) commitParcels(records []evidence.Record, ago time.Duration) (store.Touch, []parcel.Parcel) {
	r.t.Helper()
	parcels := parcel.Pack(records)
	touch, err := r.store.Commit(r.t.Context(), parcels, store.Live, time.Now().Add(-ago))
	r.must(err)
	return touch, parcels
}

// settle audits all that is due, and returns the rows.
func (r *rig) settle() []store.Row {
	r.t.Helper()
	for traces := 1; traces > 0; {
		var err error
		traces, err = r.Pass(r.t.Context(), store.Live)
		r.must(err)
	}
	rows, err := r.store.Runs(r.t.Context(), "true")
	r.must(err)
	return rows
}

func TestLateRepeatedAndShuffledBatchesGiveTheSameRuns(t *testing.T) {
	r := newRig(t)
	records := r.spans(0, 3)
	// The late root moves its run's start into another month.
	records[0].Start -= int64(40 * 24 * time.Hour)
	want := audit.All(records, audit.Settings{})
	random := rand.New(rand.NewPCG(1, 2))
	late, rest := records[:1], slices.Concat(records[1:], records[5:25])
	random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	for i, batch := range append(slices.Collect(slices.Chunk(rest, 15)), late) {
		if touch, parcels := r.commitParcels(batch, time.Duration(10-i)*time.Minute); i%3 != 2 {
			r.Committed(touch, parcels)
		}
		if i%2 == 1 {
			r.settle()
		}
	}
	var got []*run.Run
	for _, row := range r.settle() {
		got = append(got, row.Run)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheTouchesThatWereReadAreDone(t *testing.T) {
	r := newRig(t)
	r.commit(r.spans(0, 1), 0)
	var seen []int
	r.addStage(len(r.Stages), func(_ context.Context, batch *Batch) error {
		if seen = append(seen, len(batch.Rows)); len(seen) == 1 {
			return io.EOF
		} else if len(seen) == 2 {
			// A slow insert lands in the middle of a pass, with an older time.
			r.commit(r.spans(1, 2), time.Hour)
		}
		return nil
	})
	if _, err := r.Pass(t.Context(), store.Live); err == nil {
		t.Error("the stage's error was lost")
	}
	if rows := r.settle(); len(rows) != 3 || !slices.Equal(seen, []int{1, 1, 2}) {
		t.Errorf("%d rows, from batches of %v", len(rows), seen)
	}
}

func TestSettingsThatChangeDuringAPassWin(t *testing.T) {
	r := newRig(t)
	r.commit(r.spans(0, 1), 0)
	name := "old"
	r.Settings = func(context.Context, store.Revision) (audit.Settings, error) {
		return audit.Settings{Tools: run.ToolTable{"": {Reference: name}}}, nil
	}
	r.addStage(0, func(ctx context.Context, batch *Batch) (err error) {
		batch.Rows[0].Run.Name = batch.Settings.Tools[""].Reference
		if name == "old" {
			name = "new"
			_, err = r.Reaudit(ctx, "true")
		}
		return err
	})
	if rows := r.settle(); len(rows) != 1 || rows[0].Run.Name != "new" {
		t.Errorf("%+v", rows[0].Run)
	}
}

func TestARunWhoseEvidenceBeginsToExpireIsFrozen(t *testing.T) {
	r := newRig(t)
	records := r.spans(0, 1)
	r.commit(records[:5], 40*24*time.Hour)
	r.commit(records[5:7], 0)
	r.settle()
	r.must(r.store.SetRetention(t.Context(), store.Retention{EvidenceDays: 30, RunDays: 400}))
	r.must(r.store.Conn.Exec(t.Context(), "ALTER TABLE evidence DELETE WHERE arrived < now() - INTERVAL 30 DAY SETTINGS mutations_sync = 1"))
	r.commit(records[7:], 0)
	_, err := r.Reaudit(t.Context(), "true")
	r.must(err)
	if rows := r.settle(); len(rows) != 1 || rows[0].Run.ModelCalls != 3 {
		t.Errorf("%d rows, %+v", len(rows), rows[0].Run.Totals)
	}
}

func TestATraceThatIsNoRunHasARowOnlyToReplaceOne(t *testing.T) {
	r := newRig(t)
	r.commit(slices.Concat(r.spans(0, 1), r.spans(1, 1)[:1]), 0)
	if rows := r.settle(); len(rows) != 1 {
		t.Fatalf("%d rows", len(rows))
	}
	r.Audit = func(records []evidence.Record, s audit.Settings) *run.Run { return audit.Run(records[:1], s) }
	_, err := r.Reaudit(t.Context(), "true")
	r.must(err)
	if rows := r.settle(); len(rows) != 1 || rows[0].Run.IsRun() {
		t.Errorf("%+v", rows)
	}
}

func TestATwinRowIsEmptiedByTheNextAudit(t *testing.T) {
	r := newRig(t)
	records := r.spans(0, 1)
	records[0].Start -= int64(time.Hour)
	r.commit(records[1:], 0)
	twin := r.settle()[0]
	twin.Anchor = r.commit(records[:1], 0).Pieces[0].Anchor
	r.must(r.store.WriteRuns(t.Context(), []store.Row{twin}))
	counted := slices.DeleteFunc(r.settle(), func(row store.Row) bool { return !row.Run.IsRun() })
	if len(counted) != 1 || counted[0].Run.Evidence != len(records) {
		t.Errorf("%+v", counted)
	}
}

func TestAHugeRunIsCutAndThenRests(t *testing.T) {
	r := newRig(t)
	records := r.spans(0, 1)
	for i := len(records); i < parcel.MaxRunRecords+10; i++ {
		filler := records[0]
		filler.Parent = filler.ID
		binary.BigEndian.PutUint64(filler.ID[:], uint64(i))
		records = append(records, filler)
	}
	audits := 0
	r.Audit = func(trace []evidence.Record, s audit.Settings) *run.Run {
		audits++
		return audit.Run(trace[:otlptest.SpansPerRun], s)
	}
	r.commit(records[:100], time.Minute)
	r.commit(records[100:], 0)
	if rows := r.settle(); !rows[0].Run.Cut || rows[0].Evidence() != parcel.MaxRunRecords || rows[0].Run.ModelCalls != 10 {
		t.Errorf("cut %v after %d records", rows[0].Run.Cut, rows[0].Evidence())
	}
	r.prolongRest(records[0].Trace)
	for range 2 {
		r.commit(slices.Concat(records[:1], r.spans(1, 1)), 0)
		r.settle()
	}
	if backlog, err := r.store.Backlog(t.Context(), store.Live); err != nil || backlog != 1 || audits != 3 {
		t.Errorf("%d audits and %d traces waiting (%v); want the small run audited twice and the huge one waiting", audits, backlog, err)
	}
}

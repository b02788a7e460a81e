package auditor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

// traces makes one of each letter, five seconds apart: a failure, a success, a rejection, a retry
// after one second, a write that times out, and the same write again.
func traces(script string) (all []evidence.Record) {
	const stock, emails = "http://shop.test/stock", "http://shop.test/emails"
	for i, letter := range script {
		at := 5000 * i
		root := audittest.Root(at + 4000)
		root.Trace, root.Start = evidence.TraceID{1, byte(i), byte(i >> 8)}, root.Start+int64(at)*1e6
		switch letter {
		case 'f', 'r':
			root.Tool("get_stock", "{}", at, at+10).Fails(map[rune]string{'f': "HTTP 503", 'r': "Breaker is open"}[letter])
		case 's':
			root.Tool("get_stock", "{}", at, at+10)
		case 'j':
			tool := root.Tool("get_price", "{}", at, at+2000)
			tool.HTTP("GET", stock, 503, at, at+10)
			tool.HTTP("GET", stock, 200, at+1010, at+1020)
		case 'w':
			root.With("session.id", "it's").Tool("send_email", "{}", at, at+10).Fails("timeout").HTTP("POST", emails, 0, at, at+9)
		case 'W':
			root.With("session.id", "it's").Tool("send_email", "{}", at, at+10).HTTP("POST", emails, 201, at, at+9)
		}
		all = append(all, root.Records()...)
	}
	return all
}

func conclusions(runs []*run.Run) (lines []string) {
	for i, r := range runs {
		if r.BreakerTrips > 0 {
			lines = append(lines, fmt.Sprint(i, " trip"))
		}
		for _, found := range r.Findings {
			lines = append(lines, fmt.Sprint(i, " ", found.Rule))
		}
		for _, write := range r.Cases {
			lines = append(lines, fmt.Sprint(i, " ", write.Step, write.AtMost))
		}
	}
	return lines
}

func traceOf(records []evidence.Record, i int) []evidence.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r evidence.Record) bool { return r.Trace != evidence.TraceID{1, byte(i), byte(i >> 8)} })
}

func (r *rig) expectAsAtOnce(records []evidence.Record) (want []string) {
	r.t.Helper()
	atOnce := audit.All(records, audit.Settings{})
	crossrun.Amend(atOnce)
	want = conclusions(atOnce)
	if diff := cmp.Diff(want, conclusions((&Batch{Rows: r.settle()}).Runs())); diff != "" {
		r.t.Error(diff)
	}
	return want
}

func (r *rig) empty() {
	for _, table := range []string{"runs", "summaries", "marks", "pieces", "cases"} {
		r.must(r.store.Conn.Exec(r.t.Context(), "TRUNCATE TABLE "+table))
	}
}

func TestRunsThatArriveOneByOneConcludeAsAllAtOnce(t *testing.T) {
	r := newRig(t)
	// The runs in order come late, one by one.
	for _, c := range []struct {
		script   string
		order    []int
		findings int
	}{
		{"frrsfr", []int{5, 2, 1, 3}, 2}, {"ffffffsff", []int{0, 6}, 1}, {"ffffffr", []int{6}, 1}, {"jjjjjj", []int{0}, 2}, {"wsW", []int{0}, 3}, {"wsW", []int{2}, 3},
	} {
		t.Run(c.script, func(t *testing.T) {
			r.t = t
			r.empty()
			records := traces(c.script)
			r.commit(slices.DeleteFunc(slices.Clone(records), func(r evidence.Record) bool { return slices.Contains(c.order, int(r.Trace[1])) }), 0)
			for _, i := range c.order {
				r.settle()
				r.commit(traceOf(records, i), 0)
			}
			if want := r.expectAsAtOnce(records); len(want) != c.findings {
				t.Errorf("it concludes %q", want)
			}
		})
	}
}

func TestWhatARunNoLongerSaysIsWithdrawn(t *testing.T) {
	r := newRig(t)
	r.commit(traces("rr"), 0)
	r.settle()
	r.Audit = func(records []evidence.Record, s audit.Settings) *run.Run {
		audited := audit.Run(records, s)
		if records[0].Trace[1] == 0 {
			audited.BreakerEvents = nil
		}
		return audited
	}
	_, err := r.Reaudit(t.Context(), "breaker_trips > 0")
	r.must(err)
	if got := conclusions((&Batch{Rows: r.settle()}).Runs()); !slices.Equal(got, []string{"1 trip"}) {
		t.Errorf("%q", got)
	}
}

func TestWhatIsRememberedOfAnUnfinishedRunIsWithdrawnAsWhatIsStored(t *testing.T) {
	r := newRig(t)
	records := traces("wrr")
	// With its root, the first run has no case after all, and the second saw no breaker.
	r.Audit = func(trace []evidence.Record, s audit.Settings) *run.Run {
		audited := audit.Run(trace, s)
		if audited.Outcome != run.Unfinished && trace[0].Trace[1] < 2 {
			audited.Cases, audited.Findings, audited.BreakerEvents = nil, nil, nil
		}
		return audited
	}
	isRoot := func(r evidence.Record) bool { return r.Parent == evidence.SpanID{} }
	r.Committed(r.commitParcels(slices.DeleteFunc(slices.Clone(records), isRoot), 0))
	before := r.settle()
	if len(r.smallLane.lastAudits) != 3 || before[1].Run.BreakerTrips != 1 {
		t.Fatalf("%d runs are remembered: %q", len(r.smallLane.lastAudits), conclusions((&Batch{Rows: before}).Runs()))
	}
	r.Committed(r.commitParcels(slices.DeleteFunc(records, func(r evidence.Record) bool { return !isRoot(r) }), 0))
	r.settle()
	_, err := r.Reaudit(t.Context(), "true")
	r.must(err)
	after := r.settle()
	var withdrawn bool
	r.must(r.store.Conn.QueryRow(t.Context(), "SELECT withdrawn FROM cases FINAL").Scan(&withdrawn))
	if got := conclusions((&Batch{Rows: after}).Runs()); !slices.Equal(got, []string{"2 trip"}) || !withdrawn || !after[0].Found.Equal(before[0].Found) {
		t.Errorf("%q, withdrawn: %v, found at %s and then at %s", got, withdrawn, before[0].Found, after[0].Found)
	}
}

func TestRunsStoredWithoutSummariesStillBearOnNewOnes(t *testing.T) {
	r := newRig(t)
	records := traces("rwrW")
	old := audit.All(slices.Concat(traceOf(records, 0), traceOf(records, 1)), audit.Settings{})
	crossrun.Amend(old)
	storetest.Write(t, r.store, old...)
	storetest.WriteFormat1(t, r.store, old...)
	r.must(r.store.UpgradeRuns(t.Context(), store.Upgrade{
		Amend: func(context.Context, []store.Row) error { return nil }, Progress: func(_, _, _ uint64) {},
	}))
	r.commit(slices.Concat(traceOf(records, 2), traceOf(records, 3)), 0)
	got := conclusions((&Batch{Rows: r.settle()}).Runs())
	if !slices.Contains(got, "3 blind-write-retry") || slices.Contains(got, "2 trip") {
		t.Errorf("%q", got)
	}
}

func TestANewRunReadsAsMuchBesideFewRunsAsBesideMany(t *testing.T) {
	r := newRig(t)
	var read int
	r.addStage(1, func(_ context.Context, batch *Batch) error {
		read = batch.review.reader.Count()
		return nil
	})
	// One task, in which a tool is down and every write times out.
	const many = 2400
	records := traces(strings.Repeat("fw", many/2+2))
	var counts []int
	from := 0
	for _, stored := range []int{many / 2, many} {
		among := func(from, to int) []evidence.Record {
			return slices.DeleteFunc(slices.Clone(records), func(r evidence.Record) bool {
				i := int(r.Trace[1]) + int(r.Trace[2])<<8
				return i < from || i >= to
			})
		}
		r.commit(among(from, stored), 0)
		r.settle()
		r.commit(among(stored, stored+2), 0)
		_, err := r.Pass(t.Context(), store.Live)
		r.must(err)
		counts, from = append(counts, read), stored+2
	}
	if counts[0] == 0 || counts[1] > counts[0] {
		t.Errorf("two new runs read %v summaries", counts)
	}
	r.expectAsAtOnce(slices.DeleteFunc(records, func(r evidence.Record) bool { return int(r.Trace[1])+int(r.Trace[2])<<8 >= from }))
}

func TestRunsThatTwoReplicasAuditAtOnceAreAuditedAgain(t *testing.T) {
	r := newRig(t)
	records := traces("rr")
	other := &rig{newProcess(r.store), t}
	// While this replica is between its checks and its write, the other audits a run. Each counts the trip.
	r.Share = func() store.Share { return store.Share{Of: 2} }
	jobOf := func(a *Auditor, i int) []job {
		jobs, err := a.index(t.Context(), []store.Touch{r.commit(traceOf(records, i), 0)})
		r.must(err)
		return jobs
	}
	r.addStage(1, func(ctx context.Context, _ *Batch) error { return other.smallLane.work(ctx, jobOf(other.Auditor, 1)) })
	r.must(r.smallLane.work(t.Context(), jobOf(r.Auditor, 0)))
	pending, err := r.store.PendingTouches(t.Context(), store.Queue{From: store.Reaudit, MostTraces: 1000})
	r.must(err)
	if touches := pending.Touches; len(touches) != 1 || len(touches[0].Pieces) != 1 || touches[0].Pieces[0].Trace[1] != 1 {
		t.Errorf("only the later run must be audited again, not %+v", touches)
	}
}

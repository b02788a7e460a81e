package neighbour_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/auditor/neighbour"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

// traces makes one of each letter, five seconds apart: a failure, a success, a rejection, a retry
// after one second, a write that times out, and the same write again.
func traces(script string) (all []evidence.Record) {
	const stock, emails = "http://shop.test/stock", "http://shop.test/emails"
	for i, letter := range script {
		at := 5000 * i
		root := audittest.Root(at + 4000)
		root.Trace, root.Start = evidence.TraceID{1, byte(i)}, root.Start+int64(at)*1e6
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

// serve audits the traces one at a time in the given order, and then what that asks for, as the auditor does.
func serve(t *testing.T, records []evidence.Record, order []int) []*run.Run {
	s := storetest.Open(t)
	checker := neighbour.New(s)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	process := func(spread bool, include func(evidence.TraceID) bool) {
		fresh := audit.All(slices.DeleteFunc(slices.Clone(records), func(r evidence.Record) bool { return !include(r.Trace) }), audit.Settings{})
		check(checker.Amend(t.Context(), fresh, spread))
		for _, r := range fresh {
			check(s.WriteRuns(t.Context(), []store.Row{{RowHeader: store.RowHeader{Anchor: 1, Version: 1, Arrived: time.Now()}, Run: r}}))
		}
	}
	for _, i := range order {
		process(true, func(id evidence.TraceID) bool { return id[1] == byte(i) })
		touches, err := s.PendingTouches(t.Context(), store.Reaudit, store.Share{}, 1000)
		check(err)
		for _, touch := range touches {
			process(false, func(id evidence.TraceID) bool {
				return slices.ContainsFunc(touch.Pieces, func(p store.Piece) bool { return p.Trace == id })
			})
		}
		if len(touches) > 0 {
			check(s.FinishTouches(t.Context(), touches))
		}
	}
	rows, err := s.Runs(t.Context(), "true")
	check(err)
	var runs []*run.Run
	for _, row := range rows {
		runs = append(runs, row.Run)
	}
	return runs
}

func TestRunsThatArriveOneByOneConcludeAsAllAtOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for script, findings := range map[string]int{"frrsfr": 2, "ffffffsff": 1, "ffffffr": 1, "jjjjjj": 2, "wsW": 3} {
		records := traces(script)
		atOnce := audit.All(records, audit.Settings{})
		crossrun.Amend(atOnce)
		want := conclusions(atOnce)
		if len(want) != findings {
			t.Errorf("%s concludes %q", script, want)
		}
		shuffled := random.Perm(len(script))
		for _, order := range [][]int{slices.Sorted(slices.Values(shuffled)), shuffled} {
			if diff := cmp.Diff(want, conclusions(serve(t, records, order))); diff != "" {
				t.Errorf("%s in the order %v:\n%s", script, order, diff)
			}
		}
	}
}

func TestRunsThatTwoReplicasAuditAtOnceAreTouchedAgain(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	// Each replica sees one rejection, and counts the trip.
	runs := audit.All(traces("rr"), audit.Settings{})
	var errs []error
	for _, r := range runs {
		errs = append(errs, neighbour.New(s).Amend(ctx, []*run.Run{r}, true))
	}
	for _, r := range runs {
		storetest.Write(t, s, r)
		errs = append(errs, neighbour.New(s).Recheck(ctx, []*run.Run{r}))
	}
	touches, err := s.PendingTouches(ctx, store.Reaudit, store.Share{}, 1000)
	if err := errors.Join(append(errs, err)...); err != nil || runs[0].BreakerTrips+runs[1].BreakerTrips != 2 {
		t.Fatalf("%q (%v)", conclusions(runs), err)
	}
	if len(touches) != 1 || len(touches[0].Pieces) != 1 || touches[0].Pieces[0].Trace.String() != runs[1].ID {
		t.Errorf("only the later run must be audited again, not %+v", touches)
	}
}

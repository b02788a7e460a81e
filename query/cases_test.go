package query_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/cases"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

// docket is a database with one case, of a write that was sent twice.
type docket struct {
	*testing.T
	reader *query.Reader
	store  *store.Store
	audits uint64
}

func newDocket(t *testing.T) *docket {
	reader, s := stored(t, storetest.Doubtful(1, noon, 2))
	return &docket{t, reader, s, 1}
}

func (d *docket) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// audit stores a newer audit of the run, as change leaves it.
func (d *docket) audit(change func(*store.Row)) {
	d.Helper()
	row := storetest.Row(storetest.Doubtful(1, noon, 2))
	d.audits++
	row.Version = d.audits
	change(&row)
	d.must(d.store.WriteRuns(d.Context(), []store.Row{row}))
}

func unchanged(*store.Row)        {}
func withoutCase(row *store.Row)  { row.Run.Cases = nil }
func deduplicated(row *store.Row) { row.Run.Cases[0].Deduplicated = true }
func sentOnceMore(row *store.Row) { row.Run.Cases[0].AtMost = 3 }

func (d *docket) decide(state cases.State) {
	d.Helper()
	d.must(d.store.Decide(d.Context(), []cases.Seen{{ID: "case1"}}, cases.Decision{State: state, Note: "checked", By: "ana"}))
}

func (d *docket) declare(effect run.Effect) {
	d.Helper()
	_, err := d.store.Declare(d.Context(), "pay", run.Tool{Effect: effect}, "")
	d.must(err)
}

func (d *docket) want(state cases.State) *query.CaseDetail {
	d.Helper()
	found, err := d.reader.Case(d.Context(), "case1")
	d.must(err)
	if found.State != state {
		d.Fatalf("the case is %s, want %s", found.State, state)
	}
	return found
}

func TestCaseClosesByItselfAndComesBack(t *testing.T) {
	d := newDocket(t)
	opened := d.want(cases.Open).Opened
	for state, change := range map[cases.State]func(*store.Row){cases.Withdrawn: withoutCase, cases.Happened: deduplicated} {
		d.audit(change)
		if d.want(state).ByPerson {
			t.Errorf("%s counts as a person's decision", state)
		}
		d.audit(unchanged)
		d.want(cases.Open)
	}
	for _, disprovesNothing := range []func(*store.Row){
		func(row *store.Row) { row.Run.Cut = true },
		func(row *store.Row) { row.SetAside = "panic" },
		func(row *store.Row) { row.Version = 1 },
	} {
		d.audit(func(row *store.Row) { withoutCase(row); disprovesNothing(row) })
		d.want(cases.Open)
	}
	if now := d.want(cases.Open).Opened; !now.Equal(opened) {
		t.Errorf("opened moved from %v to %v", opened, now)
	}
}

func TestCaseOutlivesItsRunAndStillFollowsOnlyReads(t *testing.T) {
	d := newDocket(t)
	d.declare(run.Read)
	d.want(cases.NotAWrite)
	d.audit(withoutCase)
	d.want(cases.NotAWrite)
	d.must(d.store.Conn.Exec(t.Context(), "TRUNCATE TABLE runs"))
	d.declare(run.Write)
	if found := d.want(cases.Open); found.Reference != "INV-1" || found.Service != "shop" {
		t.Errorf("kept %+v", found)
	}
}

func TestNothingOverridesAVerdict(t *testing.T) {
	d := newDocket(t)
	d.decide(cases.Duplicated)
	for _, change := range []func(*store.Row){withoutCase, deduplicated, unchanged} {
		d.audit(change)
		if d.want(cases.Duplicated).Grown {
			t.Error("marked as grown with the same count")
		}
	}
	d.declare(run.Read)
	d.audit(sentOnceMore)
	if !d.want(cases.Duplicated).Grown {
		t.Error("a further send is not marked")
	}
}

func TestReopeningOverrulesOnlyWhatWasSeen(t *testing.T) {
	d := newDocket(t)
	d.audit(deduplicated)
	d.decide(cases.Open)
	d.audit(deduplicated)
	d.want(cases.Open)
	d.decide(cases.NotHappened)
	d.decide(cases.Open)
	d.declare(run.Read)
	var history []string
	for _, decision := range d.want(cases.NotAWrite).History {
		history = append(history, fmt.Sprint(decision.State, " ", decision.Note, " ", decision.By))
	}
	if got := strings.Join(history, "; "); got != "open checked ana; not_happened checked ana; open checked ana" {
		t.Error(got)
	}
}

func TestStaleDecisionIsRefusedWhole(t *testing.T) {
	d := newDocket(t)
	storetest.Write(t, d.store, storetest.Doubtful(2, noon, 1))
	seen := []cases.Seen{{ID: "case2"}, {ID: "case1", Version: d.want(cases.Open).Version}}
	d.audit(unchanged)
	if d.want(cases.Open).Version != seen[1].Version {
		t.Error("an audit that changed nothing made the page stale")
	}
	d.audit(sentOnceMore)
	verdict := cases.Decision{State: cases.Happened}
	if stale, ok := errors.AsType[*store.StaleError](d.store.Decide(t.Context(), seen, verdict)); !ok || fmt.Sprint(stale.IDs) != "[case1]" {
		t.Errorf("got %v", stale)
	}
	if err := d.store.Decide(t.Context(), []cases.Seen{{ID: "case2"}, {ID: "nope"}}, verdict); !errors.Is(err, store.NoCaseError("nope")) {
		t.Errorf("got %v", err)
	}
	if tally, err := d.reader.CaseTally(t.Context()); err != nil || tally.Open != 2 || tally.MaybeRepeated != 1 {
		t.Errorf("got %+v, %v", tally, err)
	}
}

// decideAtOnce lets four servers, which share no lock, decide together. It returns the notes that were accepted.
func (d *docket) decideAtOnce(version string) (accepted []string) {
	var group sync.WaitGroup
	results := make([]error, 4)
	for i := range results {
		group.Go(func() {
			server := &store.Store{Conn: d.store.Conn}
			results[i] = server.Decide(d.Context(), []cases.Seen{{ID: "case1", Version: version}}, cases.Decision{State: cases.Happened, Note: fmt.Sprint(i)})
		})
	}
	group.Wait()
	for i, err := range results {
		if _, stale := errors.AsType[*store.StaleError](err); !stale {
			d.must(err)
			accepted = append(accepted, fmt.Sprint(i))
		}
	}
	return accepted
}

func TestOfDecisionsAtOnceExactlyOneWins(t *testing.T) {
	d := newDocket(t)
	const rounds = 5
	found := d.want(cases.Open)
	for range rounds {
		accepted := d.decideAtOnce(found.Version)
		if found = d.want(cases.Happened); len(accepted) != 1 || found.Decision.Note != accepted[0] {
			t.Fatalf("accepted %v, and the case holds %q", accepted, found.Decision.Note)
		}
	}
	d.must(d.store.Conn.Exec(t.Context(), "OPTIMIZE TABLE case_decisions FINAL"))
	if merged := d.want(cases.Happened); fmt.Sprint(merged.History) != fmt.Sprint(found.History) {
		t.Errorf("a merge changed the history from %v to %v", found.History, merged.History)
	}
	if accepted, history := d.decideAtOnce(""), d.want(cases.Happened).History; len(accepted) != 4 || len(history) != rounds+4 {
		t.Errorf("with no version %d were accepted, and the history has %d", len(accepted), len(history))
	}
}

func TestCaseFiltersAndPaging(t *testing.T) {
	var runs []*run.Run
	for i := range 5 {
		runs = append(runs, storetest.Doubtful(i, noon.Add(time.Duration(i/2)), 2))
	}
	runs[0].Service, runs[1].Drill, runs[2].Outcome = "bank", "drop", run.Parked
	runs[3].Cases[0].Step, runs[3].Cases[0].Deduplicated = run.SameKey, true
	runs[4].Cases[0].Kind, runs[4].Cases[0].Tool = run.FailedCompensationCase, "it's?"
	reader, _ := stored(t, runs...)
	for _, c := range []struct {
		filter      query.CaseFilter
		order, want string
	}{
		{query.CaseFilter{}, "", "43210"},
		{query.CaseFilter{}, "asc", "01234"},
		{query.CaseFilter{State: "open"}, "", "4210"},
		{query.CaseFilter{State: "closed"}, "", "3"},
		{query.CaseFilter{Service: "bank"}, "", "0"},
		{query.CaseFilter{Drills: "only"}, "", "1"},
		{query.CaseFilter{Drills: "none"}, "", "4320"},
		{query.CaseFilter{Outcome: "parked"}, "", "2"},
		{query.CaseFilter{Step: "same_key"}, "", "3"},
		{query.CaseFilter{Kind: "failed_compensation", Tool: "it's?"}, "", "4"},
		{query.CaseFilter{Search: "nv-2"}, "", "2"},
		{query.CaseFilter{Search: "CASE3"}, "", "3"},
		{query.CaseFilter{Search: runs[1].ID, Run: runs[1].ID}, "", "1"},
		{query.CaseFilter{At: query.Range{To: noon.Add(1)}}, "", "10"},
		{query.CaseFilter{Opened: query.Range{From: time.Now()}}, "", ""},
	} {
		got := ""
		for p, more := (query.Paging{Order: c.order, Limit: 3}), true; more; more = p.Cursor != "" {
			list, err := reader.Cases(t.Context(), c.filter, p)
			if err != nil {
				t.Fatal(err)
			}
			for _, found := range list.Cases {
				got += strings.TrimPrefix(found.ID, "case")
			}
			p.Cursor = list.Next
		}
		if got != c.want {
			t.Errorf("%+v: got %s, want %s", c.filter, got, c.want)
		}
	}
}

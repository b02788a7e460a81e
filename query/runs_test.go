package query_test

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

var noon = time.Date(2025, 3, 4, 12, 0, 0, 500, time.UTC)

func stored(t *testing.T, runs ...*run.Run) (*query.Reader, *store.Store) {
	s := storetest.Open(t)
	storetest.Write(t, s, runs...)
	return query.New(s.Conn), s
}

func listed(t *testing.T, r *query.Reader, f query.RunFilter, p query.Paging) (ids []string) {
	t.Helper()
	if err := r.EachRun(t.Context(), f, p, func(e *query.RunEntry) error { ids = append(ids, e.ID); return nil }); err != nil {
		t.Fatal(err)
	}
	return ids
}

func idsOf(runs ...*run.Run) (ids []string) {
	for _, r := range runs {
		ids = append(ids, r.ID)
	}
	return ids
}

func TestPagingGivesEachRunOnceUnderEverySort(t *testing.T) {
	var runs []*run.Run
	for i := range 14 {
		// Starts a nanosecond apart, thirds and ties are what a cursor can get wrong.
		start := noon.Add(time.Duration(i % 4))
		r := storetest.Run(i+1, storetest.Call(storetest.Model, start, 1+i%3), storetest.Call(storetest.Tool, start), storetest.Call(storetest.Tool, start, 1+i%2))
		r.CostUSD, r.InputTokens = r.CostUSD.Add(decimal.New(int64(i%2), -18)), int64(i%5)
		runs = append(runs, r)
	}
	reader, _ := stored(t, runs...)
	for sort, compare := range map[string]func(a, b *run.Run) int{
		"start":          func(a, b *run.Run) int { return a.Start.Compare(b.Start) },
		"calls":          func(a, b *run.Run) int { return cmp.Compare(a.CallCount(), b.CallCount()) },
		"attempts":       func(a, b *run.Run) int { return cmp.Compare(a.AttemptCount(), b.AttemptCount()) },
		"retries":        func(a, b *run.Run) int { return cmp.Compare(a.Retries, b.Retries) },
		"tokens":         func(a, b *run.Run) int { return cmp.Compare(a.InputTokens, b.InputTokens) },
		"duration":       func(a, b *run.Run) int { return cmp.Compare(a.End.Sub(a.Start), b.End.Sub(b.Start)) },
		"time_lost":      func(a, b *run.Run) int { return cmp.Compare(a.TimeLost, b.TimeLost) },
		"cost":           func(a, b *run.Run) int { return a.CostUSD.Cmp(b.CostUSD) },
		"retry_cost":     func(a, b *run.Run) int { return a.RetryCostUSD.Cmp(b.RetryCostUSD) },
		"multiplication": func(a, b *run.Run) int { return cmp.Compare(a.Multiplication, b.Multiplication) },
	} {
		want := idsOf(slices.SortedFunc(slices.Values(runs), func(a, b *run.Run) int {
			return cmp.Or(compare(a, b), a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID))
		})...)
		for _, order := range []string{"asc", "desc"} {
			if diff := gocmp.Diff(want, listed(t, reader, query.RunFilter{}, query.Paging{Sort: sort, Order: order, Limit: 3})); diff != "" {
				t.Errorf("%s %s (-want +got):\n%s", sort, order, diff)
			}
			slices.Reverse(want)
		}
	}
}

func TestEachFilterPicksItsRun(t *testing.T) {
	const odd = "it's ?\\ $1 @a {b:String}\t\n\x00日本 \\"
	plain := storetest.Run(1, storetest.Call(storetest.Tool, noon))
	picked := storetest.Run(2, storetest.Call(run.Target{Kind: run.ModelTarget, Name: odd}, noon.Add(1), 3),
		storetest.Call(run.Target{Kind: run.ToolTarget, Name: odd}, noon.Add(1)))
	picked.ID = "abcdef0123456789abcdef0123456789"
	picked.Service, picked.User, picked.Task, picked.Outcome = odd, odd, odd, run.Failed
	picked.Calls[0].Attempts[0].ResponseID = "chatcmpl-Ab1"
	picked.Findings = []run.Finding{{Rule: "no-backoff", Target: picked.Calls[0].Target}, {Rule: "unknown-write", Target: storetest.Tool}}
	reader, _ := stored(t, plain, picked)

	for _, f := range []query.RunFilter{
		{Service: odd}, {Model: odd}, {Tool: odd}, {User: odd}, {Task: odd}, {Class: "transient"}, {Rule: "no-backoff"},
		{Target: odd}, {Rule: "no-backoff", Target: odd}, {Outcome: "failed"}, {Has: "retries"}, {Has: "findings"}, {MinMultiplication: 2},
		{Search: "ABCDEF0123456789abcdef0123456789"}, {Search: "abcdef01"}, {Search: "chatcmpl-Ab1"},
		{Range: query.Range{From: picked.Start, To: noon.AddDate(7000, 0, 0)}},
	} {
		totals, err := reader.Totals(t.Context(), f)
		if got := listed(t, reader, f, query.Paging{Limit: 5}); !slices.Equal(got, idsOf(picked)) || err != nil || totals.Runs != 1 {
			t.Errorf("%+v lists %v and counts %d, %v", f, got, totals.Runs, err)
		}
	}
	if got := listed(t, reader, query.RunFilter{Rule: "unknown-write", Target: odd}, query.Paging{Limit: 5}); got != nil {
		t.Errorf("rule and target must meet in one finding, got %v", got)
	}
	before := query.RunFilter{Range: query.Range{From: noon.AddDate(-2000, 0, 0), To: picked.Start}}
	if got := listed(t, reader, before, query.Paging{Limit: 5}); !slices.Equal(got, idsOf(plain)) {
		t.Errorf("a range must leave out its end, got %v", got)
	}
	for _, has := range query.Traits {
		if got := listed(t, reader, query.RunFilter{Has: has}, query.Paging{Limit: 5}); slices.Contains(got, plain.ID) {
			t.Errorf("has=%s lists a run with nothing to show", has)
		}
	}
}

func TestOnlyTheNewestAuditCounts(t *testing.T) {
	first := storetest.Run(1, storetest.Call(storetest.Model, noon, 2))
	gone := storetest.Run(2, storetest.Call(storetest.Model, noon))
	reader, s := stored(t, first, gone)
	// A late parent moves the run to another day and service.
	moved, emptied := storetest.Row(first), storetest.Row(gone)
	moved.Version, moved.Run = 2, storetest.Run(1, storetest.Call(storetest.Model, noon.AddDate(0, 0, -2), 3))
	moved.Run.Service = "gateway"
	emptied.Version, emptied.Run = 2, &run.Run{ID: gone.ID, Start: noon, Totals: run.Totals{BreakerTrips: 1}}
	if err := s.WriteRuns(t.Context(), []store.Row{moved, emptied}); err != nil {
		t.Fatal(err)
	}
	for _, stale := range []query.RunFilter{{Service: "shop"}, {Range: query.Range{From: noon}}} {
		if got := listed(t, reader, stale, query.Paging{Limit: 5}); got != nil {
			t.Errorf("%+v finds the replaced audit: %v", stale, got)
		}
	}
	if totals, err := reader.Totals(t.Context(), query.RunFilter{}); err != nil || totals.Runs != 1 || totals.ModelAttempts != 3 || totals.BreakerTrips != 1 || totals.SetAsideRuns != 0 {
		t.Errorf("totals = %+v, %v", totals, err)
	}
	if r, err := reader.Run(t.Context(), first.ID); err != nil || r.Service != "gateway" {
		t.Errorf("run = %+v, %v", r, err)
	}
	if _, err := reader.Run(t.Context(), gone.ID); !errors.Is(err, query.ErrNotFound) {
		t.Errorf("a trace that is no longer a run: %v", err)
	}
}

func TestTotalsTrendAndTargetsAgree(t *testing.T) {
	a := storetest.Run(1, storetest.Call(storetest.Model, noon, 3, 3), storetest.Call(storetest.Tool, noon, 2))
	b := storetest.Run(2, storetest.Call(storetest.Model, noon.Add(time.Hour)))
	b.Service, b.Visibility.Blind, b.Calls[0].Blind = "mail", []run.BlindSpot{{Layer: run.SDKLayer}}, true
	reader, _ := stored(t, a, b)

	want := run.Summary{Runs: 2, Totals: a.Totals}
	want.Add(&b.Totals)
	totals, err := reader.Totals(t.Context(), query.RunFilter{})
	if diff := gocmp.Diff(want, totals.Summary); diff != "" || err != nil {
		t.Fatalf("totals (-want +got): %s %v", diff, err)
	}
	if !slices.Equal(totals.BlindServices(), []string{"mail"}) || !totals.First.Equal(a.Start) || !totals.Last.Equal(b.Start) {
		t.Errorf("totals = %+v", totals)
	}
	trend, err := reader.Trend(t.Context(), query.RunFilter{}, query.NewBuckets(totals.First, totals.Last, time.UTC))
	if err != nil || len(trend.Points) != 61 || trend.Points[0].Retries != 9 || trend.Points[60].Calls != 1 {
		t.Errorf("trend = %+v, %v", trend, err)
	}
	targets, err := reader.Targets(t.Context(), query.RunFilter{}, 5)
	if diff := gocmp.Diff([]query.TargetTally{
		{Kind: run.ModelTarget, Name: "gpt-4o", Blind: true, TimeLost: 1200 * time.Millisecond, Totals: run.Totals{
			ModelCalls: 2, ModelAttempts: 10, Retries: 8, CostUSD: decimal.New(10, -2), RetryCostUSD: decimal.New(8, -2),
		}},
		{Kind: run.ToolTarget, Name: "lookup", TimeLost: 150 * time.Millisecond, Totals: run.Totals{ToolCalls: 1, ToolAttempts: 2, Retries: 1}},
	}, targets); diff != "" || err != nil {
		t.Errorf("targets (-want +got): %s %v", diff, err)
	}
	names, err := reader.Names(t.Context(), query.Range{})
	if diff := gocmp.Diff(query.Names{Services: []string{"mail", "shop"}, Models: []string{"gpt-4o"}, Tools: []string{"lookup"}}, names); diff != "" || err != nil {
		t.Errorf("names (-want +got): %s %v", diff, err)
	}
}

func TestBucketsHoldBothEnds(t *testing.T) {
	kolkata := time.FixedZone("IST", 19800)
	for length := time.Duration(0); length < 150*365*24*time.Hour; length = length/2*3 + 333*time.Millisecond {
		b := query.NewBuckets(noon, noon.Add(length), kolkata)
		if b.Start.After(noon) || !b.Range(b.Count-1).To.After(noon.Add(length)) || b.Count > 74 {
			t.Errorf("%v: %+v", length, b)
		}
		if hour, minute, _ := b.Start.In(kolkata).Clock(); b.Step >= time.Hour && minute != 0 || b.Step >= 24*time.Hour && hour != 0 {
			t.Errorf("%v: %+v is not on the zone's clock", length, b)
		}
	}
}

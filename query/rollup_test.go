package query_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

// busyMidnight is three days back. busyRuns lie in the hour on either side, and some have attempts on both days.
var busyMidnight = time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -3)

func busyRuns() (runs []*run.Run) {
	random := rand.New(rand.NewPCG(3, 4))
	for number := range 1000 {
		start := busyMidnight.Add(time.Duration(random.Int64N(int64(2*time.Hour))) - time.Hour)
		model, tool := storetest.Call(storetest.Model, start, 1+random.IntN(3)), storetest.Call(storetest.Tool, start.Add(time.Second), 1+random.IntN(2))
		tool.Effect = []run.Effect{run.Read, run.Write}[random.IntN(2)]
		r := storetest.Run(number, model, tool, storetest.Call(storetest.Model, start.Add(5*time.Minute)))
		switch number % 50 {
		case 0:
			r = storetest.Looping(number, start, 6)
		case 1:
			r = storetest.Doubtful(number, start, 2)
		case 2:
			r.Drill = "outage"
		case 3:
			r = &run.Run{ID: r.ID, Start: start, End: start, Totals: run.Totals{BreakerTrips: int64(number % 100 / 50)}}
		}
		r.Service, r.Version, r.User = []string{"shop", "desk"}[random.IntN(2)], fmt.Sprint("v", random.IntN(2)), fmt.Sprint("user", random.IntN(3))
		runs = append(runs, r)
	}
	return runs
}

// everyAnswer asks a reader that remembers nothing.
func everyAnswer(t *testing.T, s *store.Store, within scope.Scope, f query.RunFilter, zone *time.Location) map[string]any {
	t.Helper()
	r, ctx, answers := query.New(s.Conn), query.Together(scope.Within(t.Context(), within)), map[string]any{}
	keep := func(name string) func(any, error) {
		return func(answer any, err error) {
			if answers[name] = answer; err != nil {
				t.Fatal(name, err)
			}
		}
	}
	buckets := query.NewBuckets(busyMidnight.Add(-30*time.Hour), busyMidnight.Add(30*time.Hour), zone)
	keep("totals")(r.Totals(ctx, f))
	keep("trend")(r.Trend(ctx, f, buckets))
	keep("targets")(r.Targets(ctx, f, 5))
	keep("tools")(r.Tools(ctx, f.Range, ""))
	keep("releases")(r.Releases(ctx))
	keep("bills")(r.BillRows(ctx, f.Range))
	for _, by := range []string{"version", "user", "model", "tool"} {
		keep("by " + by)(r.Breakdown(ctx, query.BreakdownQuestion{Filter: f, By: by, Limit: 5, Buckets: buckets}))
	}
	return answers
}

// Shards ask most of the SQL, and the tests below have a single server.
func TestTheRollupChangesNoAnswer(t *testing.T) {
	s, err := store.Open(t.Context(), enginetest.Cluster(t, 2)[0])
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	storetest.Write(t, s, busyRuns()...)
	r := query.New(s.Conn)
	questions := []struct {
		scope  scope.Scope
		filter query.RunFilter
		zone   *time.Location
	}{
		{zone: time.FixedZone("India", 19800)},
		{filter: query.RunFilter{Service: "desk"}, scope: scope.Scope{Tags: scope.Tags{Version: "v1"}}, zone: time.FixedZone("Nepal", 20700)},
		{filter: query.RunFilter{Has: "retries", Range: query.Range{From: busyMidnight.Add(-17 * time.Minute)}}, zone: time.UTC},
		{scope: scope.Scope{User: "user1"}, zone: time.UTC},
	}
	var before []map[string]any
	for _, q := range questions {
		before = append(before, everyAnswer(t, s, q.scope, q.filter, q.zone))
	}
	if err := r.RollUp(t.Context()); err != nil {
		t.Fatal(err)
	}
	var useful uint64
	if err := s.Conn.QueryRow(t.Context(), "SELECT countIf(useful) FROM rollups").Scan(&useful); err != nil || useful != 6 {
		t.Fatalf("%d useful rollups of three kinds of facts on two days: %v", useful, err)
	}
	for i, q := range questions {
		if diff := cmp.Diff(before[i], everyAnswer(t, s, q.scope, q.filter, q.zone), cmpopts.IgnoreUnexported(query.Buckets{})); diff != "" {
			t.Errorf("%+v:\n%s", q, diff)
		}
	}
}

func TestTheRollupAnswersOnlyUntilItsRunsChange(t *testing.T) {
	runs := busyRuns()
	r, s := stored(t, runs...)
	step := func(what string, change func(context.Context) error, retried func(int64) bool) {
		t.Helper()
		if err := change(t.Context()); err != nil {
			t.Fatal(what, err)
		}
		if totals, err := query.New(s.Conn).Totals(t.Context(), query.RunFilter{}); err != nil || !retried(totals.Retries) {
			t.Fatalf("%s: %d retries, %v", what, totals.Retries, err)
		}
	}
	step("rolled up", r.RollUp, func(retries int64) bool { return retries > 1000 })
	// This leaves the stamps as they are, which no write of retrylens does.
	step("changed unseen", func(ctx context.Context) error {
		return s.Conn.Exec(ctx, "ALTER TABLE runs UPDATE retries = 0 WHERE true SETTINGS mutations_sync = 1")
	}, func(retries int64) bool { return retries > 1000 })
	step("a run added on each day", func(context.Context) error {
		storetest.Write(t, s, storetest.Run(2000, storetest.Call(storetest.Model, busyMidnight.Add(-time.Hour), 3)), storetest.Run(2001, storetest.Call(storetest.Model, busyMidnight, 4)))
		return nil
	}, func(retries int64) bool { return retries == 5 })
	step("rolled up again", r.RollUp, func(retries int64) bool { return retries == 5 })
}

func TestErasingAUserTakesTheirLabelsOutOfTheRollup(t *testing.T) {
	runs := busyRuns()
	runs[10].Tags, runs[10].User = scope.Scope{}.With("label.tenant", "acme").Tags, "ada"
	r, s := stored(t, runs...)
	expectMentions := func(want uint64) {
		t.Helper()
		var got uint64
		err := s.Conn.QueryRow(t.Context(), "SELECT count() FROM rollups WHERE arrayExists(values -> has(values, 'acme'), groups.tag_values)").Scan(&got)
		if err != nil || got != want {
			t.Fatalf("%d rows hold the label, want %d: %v", got, want, err)
		}
	}
	plan, err := s.PlanErasure(t.Context(), "ada")
	if err := errors.Join(err, r.RollUp(t.Context())); err != nil {
		t.Fatal(err)
	}
	expectMentions(3)
	if _, err := s.Erase(t.Context(), plan); err != nil {
		t.Fatal(err)
	}
	expectMentions(0)
}

func TestRunsThatEachHaveALabelOfTheirOwnAreNotRolledUp(t *testing.T) {
	var runs []*run.Run
	for number := range 300 {
		r := storetest.Run(number, storetest.Call(storetest.Tool, busyMidnight, 2))
		r.Tags = scope.Scope{}.With("label.ticket", r.ID).Tags
		runs = append(runs, r)
	}
	r, s := stored(t, runs...)
	for range 2 {
		if err := r.RollUp(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	var rows, groups uint64
	if err := s.Conn.QueryRow(t.Context(), "SELECT count(), sum(length(groups)) FROM rollups").Scan(&rows, &groups); err != nil || rows != 3 || groups != 0 {
		t.Errorf("%d rows with %d groups, want one empty row for each kind of facts: %v", rows, groups, err)
	}
	if totals, err := r.Totals(t.Context(), query.RunFilter{}); err != nil || totals.Retries != 300 {
		t.Errorf("%d retries, want 300: %v", totals.Retries, err)
	}
}

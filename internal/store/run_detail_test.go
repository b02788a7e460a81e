package store_test

import (
	"context"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

// anyRuns fills every field, so a new one is covered as soon as it is declared.
func anyRuns(count int) (runs []*run.Run) {
	moment := rapid.Custom(func(t *rapid.T) time.Time {
		seconds := rapid.SampledFrom([]int64{time.Time{}.Unix(), 0, 1_800_000_000, 1_800_000_007}).Draw(t, "seconds")
		return time.Unix(seconds, rapid.Int64Range(0, 2).Draw(t, "nanoseconds")).UTC()
	})
	generator := rapid.MakeCustom[run.Run](rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{
		reflect.TypeFor[string]():          rapid.SampledFrom([]string{"", "é", "input", "00f067aa0ba902b7", "00F067AA0BA902B7", "0000000000000000"}).AsAny(),
		reflect.TypeFor[run.TargetKind]():  rapid.SampledFrom([]run.TargetKind{run.ModelTarget, run.ToolTarget}).AsAny(),
		reflect.TypeFor[time.Time]():       moment.AsAny(),
		reflect.TypeFor[decimal.Decimal](): rapid.Map(rapid.StringMatching(`0|1|-?[0-9]{1,12}\.[0-9]{1,20}`), decimal.RequireFromString).AsAny(),
		reflect.TypeFor[float64]():         rapid.Float64Range(0, 1e9).AsAny(),
		reflect.TypeFor[int64]():           rapid.Int64Range(-1, 3).AsAny(),
	}})
	for seed := range count {
		r := generator.Example(seed)
		r.ID, r.Cases, r.Loops = fmt.Sprintf("%032x", seed), nil, nil
		for i := range r.Calls {
			// The columns for budgets follow these positions.
			call := &r.Calls[i]
			if call.Within, call.Loop, call.LoopCostUSD = 0, 0, decimal.Zero; len(call.Attempts) == 0 {
				call.Attempts = make([]run.Attempt, 1)
			}
			for j := range call.Attempts {
				if a := &call.Attempts[j]; a.Usage == nil {
					a.Price = nil
				}
			}
		}
		runs = append(runs, &r)
	}
	return runs
}

func TestARunIsStoredOnceAndComesBackWhole(t *testing.T) {
	s := storetest.Open(t)
	expect := func(t *testing.T, want ...*run.Run) {
		t.Helper()
		for _, r := range want {
			rows, err := s.Runs(t.Context(), "id = ?", r.ID)
			if err != nil || len(rows) != 1 {
				t.Fatalf("%d rows (%v)", len(rows), err)
			}
			if diff := cmp.Diff(r, rows[0].Run, cmpopts.EquateEmpty()); diff != "" {
				t.Fatal(diff)
			}
		}
	}
	t.Run("whatever it holds", func(t *testing.T) {
		runs := anyRuns(12)
		rows := make([]store.Row, len(runs))
		for i, r := range runs {
			rows[i] = store.Row{Run: r, RowHeader: store.RowHeader{Arrived: time.Now()}}
		}
		if err := s.WriteRuns(t.Context(), rows); err != nil {
			t.Fatal(err)
		}
		expect(t, runs...)
	})

	retried := storetest.Run(100, storetest.Call(storetest.Model, time.Unix(1_800_000_000, 0), 2))
	first, second := &retried.Calls[0].Attempts[0], &retried.Calls[0].Attempts[1]
	first.Status, first.SpanIDs, second.Layer, second.ResponseID = 503, []string{"00f067aa0ba902b7"}, run.SDKLayer, "chatcmpl-1"
	expectColumns := func(t *testing.T) {
		t.Helper()
		var got string
		err := s.Conn.QueryRow(t.Context(), `SELECT toString((model_tries.call, model_tries.layer, model_tries.status, model_tries.class, model_tries.wait_ns,
			arrayMap(id -> lower(hex(id)), model_tries.span_id), multiSearchAny(detail, ['chatcmpl', 'shop', 'gpt-4o', unhex('00f067aa0ba902b7')]), audited))
			FROM runs FINAL WHERE id = ?`, retried.ID).Scan(&got)
		const want = `([1,1],['','sdk'],[503,0],['transient',''],[-1,50000000],['00f067aa0ba902b7','0000000000000000'],0,'2026-01-02 03:04:05')`
		if err != nil || got != want {
			t.Errorf("got  %s (%v)\nwant %s", got, err, want)
		}
	}
	t.Run("from format 1, with no evidence", func(t *testing.T) {
		storetest.Write(t, s, retried)
		storetest.WriteFormat1(t, s, retried)
		for _, change := range []string{"toDateTime('2026-01-02 03:04:05', 'UTC') AS audited", "'damaged' AS detail, 'other' AS id"} {
			if err := s.Conn.Exec(t.Context(), "INSERT INTO runs SELECT * REPLACE ("+change+") FROM (SELECT * FROM runs FINAL WHERE format = 1)"); err != nil {
				t.Fatal(err)
			}
		}
		expect(t, retried)
		var reports string
		upgrade := store.Upgrade{
			Amend:    func(context.Context, []store.Row) error { return context.Canceled },
			Progress: func(done, all, damaged uint64) { reports += fmt.Sprintf("%d/%d-%d ", done, all, damaged) },
		}
		if err := s.UpgradeRuns(t.Context(), upgrade); err == nil {
			t.Error("the interruption was lost")
		}
		upgrade.Amend = func(context.Context, []store.Row) error { return nil }
		if err := s.UpgradeRuns(t.Context(), upgrade); err != nil || reports != "0/2-0 0/2-0 2/2-1 " {
			t.Errorf("it reported %s (%v)", reports, err)
		}
		expect(t, retried)
		expectColumns(t)
	})
}

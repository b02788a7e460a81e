// Package storetest gives tests of reads a database and audited runs to put in it.
package storetest

import (
	"encoding/hex"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/compact"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

// Open returns an empty, migrated database. The package's TestMain must call enginetest.Run.
func Open(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), enginetest.DSN(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// Row is the first audit of r.
func Row(r *run.Run) store.Row {
	return store.Row{Run: r, RowHeader: store.RowHeader{Anchor: uint32(r.Start.Truncate(time.Minute).Unix()), Version: 1, Arrived: time.Now()}}
}

// Write stores the first audit of each run.
func Write(t testing.TB, s *store.Store, runs ...*run.Run) {
	t.Helper()
	rows := make([]store.Row, len(runs))
	for i, r := range runs {
		rows[i] = Row(r)
	}
	if err := s.WriteRuns(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
}

// WriteFormat1 turns stored runs into rows as release 1 wrote them: whole in their detail, and with no scope.
func WriteFormat1(t testing.TB, s *store.Store, runs ...*run.Run) {
	t.Helper()
	for _, r := range runs {
		unscoped := *r
		unscoped.Tags = scope.Tags{}
		detail, err := compact.For[run.Run]().Append(nil, &unscoped)
		if err == nil {
			err = s.Conn.Exec(t.Context(), "INSERT INTO runs SELECT * REPLACE (1 AS format, unhex(?) AS detail, [] AS `tags.key`, [] AS `tags.value`) FROM runs FINAL WHERE id = ?",
				hex.EncodeToString(detail), r.ID)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// Run makes a run of the service "shop" from calls that are in order. Its id is number in hex.
func Run(number int, calls ...run.Call) *run.Run {
	r := &run.Run{
		ID: fmt.Sprintf("%032x", number), Service: "shop", Name: "checkout", Outcome: run.Succeeded,
		Start: calls[0].Start, End: calls[len(calls)-1].End, Calls: calls,
	}
	for i := range calls {
		call := &calls[i]
		totals := run.Totals{Retries: int64(call.Retries()), CostUSD: call.CostUSD, RetryCostUSD: call.RetryCostUSD, LoopCostUSD: call.LoopCostUSD}
		if call.Target.Kind == run.ModelTarget {
			totals.ModelCalls, totals.ModelAttempts = 1, int64(len(call.Attempts))
		} else {
			totals.ToolCalls, totals.ToolAttempts = 1, int64(len(call.Attempts))
		}
		for j := range call.Attempts {
			totals.CountCostGaps(&call.Attempts[j])
		}
		r.Add(&totals)
		r.LoggedAttempts += call.LoggedAttempts()
		r.TimeLost += call.TimeLost
	}
	r.CountUncosted()
	r.Multiplication = r.AttemptsPerCall()
	return r
}

// Targets for Call.
var (
	Model = run.Target{Kind: run.ModelTarget, Provider: "openai", Name: "gpt-4o"}
	Tool  = run.Target{Kind: run.ToolTarget, Name: "lookup"}
)

// Call makes a call that up to five layers retried by the given factors, outermost first.
// Each attempt takes 100 ms, after a wait of 50 ms. All but the last get a 503, and a model's cost a cent each.
func Call(target run.Target, start time.Time, factors ...int) run.Call {
	const took, wait = 100 * time.Millisecond, 50 * time.Millisecond
	call := run.Call{Target: target, Start: start}
	names := []run.LayerName{run.ModelLayer, run.AppLayer, run.FrameworkLayer, run.SDKLayer, run.HTTPLayer}
	paths := [][]int{nil}
	for depth, factor := range factors {
		var longer [][]int
		for _, path := range paths {
			for try := range factor {
				longer = append(longer, append(slices.Clone(path), try+1))
			}
		}
		call.Layers = append(call.Layers, run.Layer{Name: names[len(names)-len(factors)+depth], TriesIn: len(paths), TriesOut: len(longer), Factor: float64(factor)})
		paths = longer
	}
	for i, path := range paths {
		a := run.Attempt{Target: target, Path: path, Start: start.Add(time.Duration(i) * (took + wait)), Failure: run.Transient, Cause: "503"}
		a.End = a.Start.Add(took)
		if i > 0 {
			a.Wait, a.Silent = new(wait), true
		}
		if target.Kind == run.ModelTarget {
			a.Usage = &run.Usage{Input: 4000}
			a.Price = &run.Price{USD: decimal.New(1, -2), Terms: []run.PriceTerm{{Label: "input", Tokens: 4000, PerMillion: decimal.New(25, -1)}}}
		}
		call.RetryCostUSD, call.CostUSD = call.CostUSD, call.CostUSD.Add(a.Cost())
		call.Attempts = append(call.Attempts, a)
	}
	last := call.Last()
	last.Failure, last.Cause = "", ""
	call.End, call.TimeLost = last.End, last.Start.Sub(start)
	return call
}
